"""The sessions that the agent says it has."""

from acp_timeline.events import ListedSession, SessionsListed
from acp_timeline.events.internals import changed

from .family import put_session
from .state import State


def note_listed(state: State, event: SessionsListed) -> State:
    kept = (each for each in state._listed if not event.is_first_page or event.cwd not in (None, each.cwd))
    by_id = {each.session_id: each for each in (*kept, *event.sessions)}
    return changed(state, _listed=tuple(by_id.values()))


def with_listed_details(state: State, session_id: str) -> State:
    """Most agents send neither the title nor the date again in a load."""
    session = state.session(session_id)
    listed = next((each for each in state._listed if each.session_id == session_id), None)
    if session is None or listed is None:
        return state
    title, date = session.title or listed.title, session.updated_at or listed.updated_at
    return put_session(state, changed(session, title=title, updated_at=date))


def unlisted(state: State, session_id: str) -> State:
    return changed(state, _listed=tuple(each for each in state._listed if each.session_id != session_id))


def listed_sessions(state: State) -> list[ListedSession]:
    """What `session/list` gave, in the agent's order. One that we hold has its latest title and date."""
    return [_with_news(state, each) for each in state._listed]


def _with_news(state: State, listed: ListedSession) -> ListedSession:
    held = state.session(listed.session_id)
    if held is None or (held.updated_at and listed.updated_at and held.updated_at < listed.updated_at):
        return listed
    return changed(listed, title=held.title or listed.title, updated_at=held.updated_at or listed.updated_at)
