"""Synthetic upserts: recovered files and answers about them. Staleness is decided here."""

from acp_timeline.events import AccessResolved, MediaSupplement, ReadStarted, ReadToken

from ._index import Index
from ._items import Supplement
from ._record import changed
from ._state import Session
from ._turns import change_turn


def is_current(session: Session, token: ReadToken) -> bool:
    """Whether the read is its operation's latest, with no load or session switch since it began."""
    return token.generation == session.generation and session.attempts.find(token.operation) == token.attempt


def start_read(session: Session, event: ReadStarted) -> Session:
    token = event.token
    if token.generation != session.generation or token.attempt < (
        session.attempts.find(token.operation) or 0
    ):
        return session
    return changed(session, attempts=session.attempts.set(token.operation, token.attempt))


def void_reads(session: Session) -> Session:
    return changed(session, attempts=Index()) if session.attempts else session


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
    return (
        session
        if new == old
        else change_turn(session, place, recovered=recovered.set(event.evidence_id, new))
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
