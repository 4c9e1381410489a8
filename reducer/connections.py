"""Connections that begin, end or alternate. When one ends, the work that it left open is cut off."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from acp_timeline import events as ev
from acp_timeline.events.copying import changed

from .containers.index import Index
from .containers.vector import changed_places
from .cursors import Retries
from .history.reloads import advance
from .origin import Agent, Origin, Suspended
from .spending import note_exit
from .state import NO_RELOADS, WORKING, Session, State
from .turns import close_the_past, end_turn, settle, with_turns


def restart(state: State, *, is_one_sided: bool = False, exit_code: int | None = None) -> State:
    """End the current connection. Only sessions that changed since the last restart can have open work."""
    for name in () if state._reloading is NO_RELOADS else state._reloads:
        if state._reloads[name].state._origin.connection == state._origin.connection:
            state = advance(state, name, "disconnect")
    sessions = state.sessions
    for place in changed_places(state._at_restart, sessions):
        if sessions[place]._origin.connection == state._origin.connection:
            session = _disconnected(sessions[place], is_one_sided=is_one_sided)
            sessions = sessions.set(place, note_exit(session, exit_code))
    return changed(state, sessions=sessions, _at_restart=sessions)


def _disconnected(session: Session, *, is_one_sided: bool) -> Session:
    had_background = bool(session.background and session.background.value)
    requests, questions = session._cursors.requests, session._positions.questions
    session = changed(
        session,
        background=None,
        _cursors=replace(session._cursors, requests=Index()),
        _retries=Retries(session._retries.keys),
        _positions=replace(session._positions, questions=Index()),
        # If only the agent's side is recorded, a load would not be seen, so expect history.
        _history=replace(session._history, phase="expecting" if is_one_sided else "idle"),
    )
    while session._cursors.running is not None:
        session = _cut_off(session, session._cursors.running)
    for turn_id in requests.unordered().values():
        if (place := session.place_of(turn_id)) is not None and not session.turns[place].ended:
            session = _cut_off(session, place)
    if session.state in WORKING:
        session = changed(session, state=None)
    turns = session.turns
    for place in (
        range(len(turns)) if had_background else {each for each, _ in questions.unordered().values()}
    ):
        turns = turns.set(place, settle(session, turns[place], disconnected=True))
    return close_the_past(with_turns(session, turns))


def _cut_off(session: Session, place: int) -> Session:
    return end_turn(session, place, changed(session.turns[place], ended=True, cut_off=True))


def take_over(state: State, session: Session) -> Session:
    """Move the session to the current origin. Work that another connection left open is cut off."""
    if session._origin.connection != state._origin.connection:
        session = _disconnected(session, is_one_sided=_is_one_sided(state) and bool(session.turns))
    return changed(session, agent=state._agent, _origin=state._origin)


def _handshake(state: State, event: ev.Handshake) -> State:
    if event.sender == "client":
        return changed(restart(state), client=event)
    # If only the agent's side is recorded, its `initialize` response is the only sign of a new connection.
    state = state if state.client else restart(state, is_one_sided=True)
    # A new origin object makes each session take the agent's name with its next event.
    return changed(
        state, agent=event, _agent=Agent(event.name, event.version), _origin=changed(state._origin)
    )


def _disconnect(state: State, event: ev.Disconnected) -> State:
    return restart(state, is_one_sided=_is_one_sided(state), exit_code=event.exit_code)


def _is_one_sided(state: State) -> bool:
    return state.client is None and state.agent is not None


def _change_connection(state: State, event: ev.ConnectionChanged) -> State:
    left = Suspended(state.client, state.agent, state._listed, state._at_restart)
    others = state._others.set(state._origin.connection, left)
    entered = others.find(event.connection) or Suspended(None, None, state._listed, state.sessions)
    return changed(
        state,
        client=entered.client,
        agent=entered.agent,
        _agent=Agent(entered.agent.name, entered.agent.version) if entered.agent else Agent(),
        _listed=entered.listed,
        _at_restart=entered._at_restart,
        _origin=Origin(event.connection, event.file),
        _others=others,
    )


ROUTES: dict[type, Callable[[State, Any], State]] = {
    ev.Handshake: _handshake,
    ev.Disconnected: _disconnect,
    ev.ConnectionChanged: _change_connection,
}
