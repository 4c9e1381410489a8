"""Loads. History is rebuilt in `Session.loading`, and takes the place of the turns only on success."""

from acp_timeline.events import Event

from ._index import Index
from ._log import Log
from ._record import changed
from ._state import Session, Turn
from ._turns import end_turn


def start_load(session: Session, _: Event) -> Session:
    session = changed(finish_load(session), generation=session.generation + 1)
    return changed(session, loading=changed(_emptied(session), updated_at=None, state=None))


def fail_load(session: Session, _: Event) -> Session:
    return changed(session, loading=None)


def finish_load(session: Session) -> Session:
    loaded = session.loading
    if loaded is None:
        return session
    loaded = changed(loaded, updated_at=loaded.updated_at or session.updated_at, requests=session.requests)
    if not loaded.turns:
        kept = {name: getattr(session, name) for name in _TURN_FIELDS}
        return changed(loaded, **kept | {"replay_due": True})
    if loaded.running is not None and loaded.state in (None, "idle"):
        loaded = changed(end_turn(loaded, loaded.running), joining=loaded.joining)
    turns = Log(changed(turn, replayed=True) for turn in loaded.turns)
    return changed(loaded, turns=turns, superseded=_retired(session))


def start_late_replay(session: Session) -> Session:
    """Some agents answer a load first, and replay afterwards."""
    return changed(_emptied(session), superseded=_retired(session)) if session.replay_due else session


_TURN_FIELDS = (
    "turns",
    "running",
    "queued",
    "stalled_at",
    "joining",
    "replay_due",
    "places",
    "plans",
    "forgotten",
)


def _emptied(session: Session) -> Session:
    blank = Session(session.id)
    return changed(session, attempts=Index(), **{name: getattr(blank, name) for name in _TURN_FIELDS})


def _retired(session: Session) -> Log[Turn]:
    superseded = session.superseded
    for turn in session.turns:
        superseded = superseded.append(turn)
    return superseded
