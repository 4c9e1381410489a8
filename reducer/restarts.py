"""A new connection: nothing that was open on the last one will be answered."""

from .containers.copying import changed
from .containers.index import Index
from .containers.vector import changed_places
from .state import Session, State
from .turns import end_turn, moved, settle, with_turns


def restart(state: State) -> State:
    """Only a session that has changed since the last restart can have anything open."""
    sessions = state.sessions
    for place in changed_places(state._at_restart, sessions):
        sessions = sessions.set(place, _disconnected(sessions[place]))
    return changed(state, sessions=sessions, _at_restart=sessions)


def _disconnected(session: Session) -> Session:
    cursors, had_background = session._cursors, bool(session.background and session.background.value)
    session = moved(changed(session, background=None), requests=Index(), retries=Index(), questions=Index())
    while session._cursors.running is not None:
        session = end_turn(session, session._cursors.running)
    for turn_id in cursors.requests._merged().values():
        if (place := session.place_of(turn_id)) is not None:
            session = end_turn(session, place)
    turns = session.turns
    for place in range(len(turns)) if had_background else {each for each, _ in cursors.questions.values()}:
        turns = turns.set(place, settle(session, turns[place], disconnected=True))
    return with_turns(session, turns)
