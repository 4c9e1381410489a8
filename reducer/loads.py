"""Loads. History is rebuilt in `Session.loading`, and takes the place of the turns only on success."""

import functools

from acp_timeline.events import Event

from .containers.copying import changed
from .containers.index import Index
from .containers.vector import EMPTY, Vector, appended, vector
from .cursors import Cursors
from .state import Session, Turn
from .turn_ids import generation_and_place
from .turns import end_turn, moved


def start_load(session: Session, _: Event) -> Session:
    session = finish_load(session)
    session = changed(session, generation=session.generation + 1)
    blank = changed(session, turns=EMPTY, plans=Index(), updated_at=None, state=None, _cursors=Cursors())
    return changed(session, loading=blank)


def fail_load(session: Session, _: Event) -> Session:
    return changed(session, loading=None)


def complete_replay(session: Session, _: Event) -> Session:
    return moved(finish_load(session), replay_due=False)


def finish_load(session: Session) -> Session:
    loaded = session.loading
    if loaded is None:
        return session
    loaded = changed(loaded, updated_at=loaded.updated_at or session.updated_at)
    # Of a subagent, the agent may remember no more than that it ran.
    is_hollow = not any(turn.prompt or turn.items or turn.terminals for turn in loaded.turns)
    if not loaded.turns or (is_hollow and session.turns):
        cursors = changed(session._cursors, replay_due=True, attempts=Index())
        return changed(loaded, turns=session.turns, plans=session.plans, _cursors=cursors)
    cursors = loaded._cursors
    if cursors.running is not None and loaded.state in (None, "idle"):
        loaded = moved(end_turn(loaded, cursors.running), joining=cursors.joining)
    # A replay does not tell which model wrote it.
    turns = vector(changed(turn, replayed=True, model=None) for turn in loaded.turns)
    cursors = _lasting(session._cursors, loaded._cursors)
    return changed(loaded, turns=turns, superseded=_retired(session), _cursors=cursors)


def start_late_replay(session: Session) -> Session:
    """Some agents answer a load first, and replay afterwards."""
    if not session._cursors.replay_due:
        return session
    # A turn that came in between has used an id of this generation.
    is_used = bool(session.turns) and generation_and_place(session.turns[-1].id)[0] == session.generation
    return changed(
        session,
        turns=EMPTY,
        plans=Index(),
        superseded=_retired(session),
        generation=session.generation + is_used,
        _cursors=_lasting(session._cursors, Cursors()),
    )


def _lasting(old: Cursors, new: Cursors) -> Cursors:
    """`new`, with what outlives the turns that `old` was for."""
    return changed(
        new,
        requests=old.requests,
        prompt_keys=old.prompt_keys,
        retries=old.retries,
        recovered=old.recovered,
        doubts=functools.reduce(appended, new.doubts, old.doubts),
    )


def _retired(session: Session) -> Vector[Turn]:
    return functools.reduce(appended, session.turns, session.superseded)
