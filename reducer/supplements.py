"""Adds recovered files and the results of looking them up, and ignores results that are out of date."""

from acp_timeline.events import AccessResolved, MediaSupplement, ReadStarted, ReadToken
from acp_timeline.events.copying import changed

from .containers.index import Index
from .items import Supplement
from .state import Session
from .turns import change_turn


def is_current(session: Session, token: ReadToken) -> bool:
    """Whether the read is its operation's latest, with no load or session switch since it began."""
    attempt = session._attempts.find(token.operation)
    return token.generation == session.generation and attempt == token.attempt


def start_read(session: Session, event: ReadStarted) -> Session:
    token, attempts = event.token, session._attempts
    if token.generation != session.generation or token.attempt < (attempts.find(token.operation) or 0):
        return session
    return changed(session, _attempts=attempts.set(token.operation, token.attempt))


def void_reads(session: Session) -> Session:
    return changed(session, _attempts=Index()) if session._attempts else session


def upsert_supplement(session: Session, event: MediaSupplement) -> Session:
    place = _place(session, event)
    if place is None:
        return session
    recovered = session.turns[place].recovered
    old = recovered.find(event.evidence_id)
    position = old.position if old else event.position
    new = Supplement(
        event.evidence_id, position, event.attachments, event.source, event.caption, event.after_tool
    )
    if new == old:
        return session
    every = session._recovered.set((event.turn_id, event.evidence_id), event.attachments)
    return change_turn(
        changed(session, _recovered=every), place, recovered=recovered.set(event.evidence_id, new)
    )


def resolve_access(session: Session, event: AccessResolved) -> Session:
    place = _place(session, event)
    if place is None or session.turns[place].access.find(event.uri) == event.access:
        return session
    return change_turn(session, place, access=session.turns[place].access.set(event.uri, event.access))


def _place(session: Session, event: MediaSupplement | AccessResolved) -> int | None:
    token = event.token
    if token and not (is_current(session, token) and token.operation in ("load", event.turn_id)):
        return None
    return session.place_of(event.turn_id)
