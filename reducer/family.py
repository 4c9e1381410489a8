"""Stores sessions in the state, and follows the links between parents, subagents and forks."""

from collections.abc import Iterable, Iterator

from acp_timeline.events.copying import changed

from .containers.vector import appended
from .state import Session, State, Turn


def put_session(state: State, session: Session) -> State:
    if (place := state._places.find(session.id)) is not None:
        return changed(state, sessions=state.sessions.set(place, session))
    places = state._places.set(session.id, len(state.sessions))
    return changed(state, sessions=appended(state.sessions, session), _places=places)


def lineage(state: State, session_id: str | None) -> Iterator[Session]:
    """The session, then its parent, and so on up to the main session."""
    while session_id is not None and (session := state.session(session_id)):
        yield session
        session_id = session.parent_id


def ancestors(state: State, session: Session) -> list[Session]:
    """The session that this one was forked from, then that session's own source, and so on."""
    found = {session.id: session}
    while session.forked_from is not None and (parent := state.session(session.forked_from)):
        if parent.id in found:
            break
        found[parent.id] = session = parent
    return list(found.values())[1:]


def children(state: State, session: Session) -> list[Session]:
    """The session's direct subagents, in the order that they began."""
    named = filter(None, map(state.session, session._children))
    own = (child for child in named if child.parent_id == session.id)
    return sorted(own, key=lambda child: state._places[child.id])


def family(state: State, session: Session) -> list[Session]:
    """The session and its subagents at every depth."""
    found = [session]
    for parent in found:
        found += children(state, parent)
    return found


def with_subagents(state: State, session: Session, turns: Iterable[Turn]) -> dict[str, list[Turn]]:
    """The given turns and the subagents' turns that ran for them, by session id."""
    found = {session.id: list(turns)}
    ids = {session.id: {turn.id for turn in found[session.id]}}
    for child in family(state, session)[1:]:
        if asked := ids.get(child.parent_id or ""):
            runs = [turn for turn in child.turns if turn.parent_turn_id in asked]
            found[child.id], ids[child.id] = runs, {turn.id for turn in runs}
    return {name: runs for name, runs in found.items() if runs}
