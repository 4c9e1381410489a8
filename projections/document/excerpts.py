"""A part of a timeline, to be shown on its own."""

from acp_timeline.reducer import Session, State, Subagent
from acp_timeline.reducer.internals import EMPTY, Index, changed, vector

from .rules import shown


def one_session(state: State, session_id: str) -> State:
    """The session, and those that work for it."""
    children: dict[str | None, list[str]] = {}
    for session in state.sessions:
        children.setdefault(session.parent_id, []).append(session.id)
    kept = [session_id]
    for name in kept:
        kept += children.get(name, [])
    wanted = set(kept)
    return _with_sessions(state, [session for session in state.sessions if session.id in wanted])


def last_turns(state: State, count: int) -> State:
    """The newest turns of the sessions that work for no other, with their subagents' sessions."""
    sessions = {session.id: shown(session) for session in state.sessions}
    roots = [session for session in sessions.values() if session.parent_id not in sessions]
    starts = [
        (turn.line or 0, number, root.id) for number, root in enumerate(roots) for turn in root.turns[-count:]
    ]
    kept: dict[str, Session] = {}
    newest = [name for *_, name in sorted(starts)[-count:]]
    for name in set(newest):
        root = sessions[name]
        kept[name] = changed(root, turns=vector(root.turns[-newest.count(name) :]), superseded=EMPTY)
    waiting = list(kept.values())
    for session in waiting:
        for item in (item for turn in session.turns for item in turn.items):
            if isinstance(item, Subagent) and item.session_id in sessions and item.session_id not in kept:
                kept[item.session_id] = sessions[item.session_id]
                waiting.append(kept[item.session_id])
    return _with_sessions(state, [kept[name] for name in sessions if name in kept])


def _with_sessions(state: State, sessions: list[Session]) -> State:
    places = Index((session.id, place) for place, session in enumerate(sessions))
    return changed(state, sessions=vector(sessions), _places=places)
