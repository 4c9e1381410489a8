"""The results of `session/list`."""

from acp_timeline.events import ListedSession, SessionsListed
from acp_timeline.events.copying import changed

from .family import put_session
from .state import State


def note_listed(state: State, event: SessionsListed) -> State:
    kept = (each for each in state._listed if not event.is_first_page or event.cwd not in (None, each.cwd))
    by_id = {each.session_id: each for each in (*kept, *event.sessions)}
    return changed(state, _listed=tuple(by_id.values()))


def with_listed_details(state: State, session_id: str) -> State:
    """Fill in the title and date from `session/list`, because most agents do not resend them in a load."""
    session = state.session(session_id)
    listed = next((each for each in state._listed if each.session_id == session_id), None)
    if session is None or listed is None:
        return state
    title, date = session.title or listed.title, session.updated_at or listed.updated_at
    return put_session(state, changed(session, title=title, updated_at=date))


def unlisted(state: State, session_id: str) -> State:
    return changed(state, _listed=tuple(each for each in state._listed if each.session_id != session_id))


def listed_sessions(state: State) -> list[ListedSession]:
    """The listed sessions in the agent's order. One that the timeline has gets its latest title and date."""
    return [_updated(state, each) for each in state._listed]


def _updated(state: State, listed: ListedSession) -> ListedSession:
    session = state.session(listed.session_id)
    if session is None or (
        session.updated_at and listed.updated_at and session.updated_at < listed.updated_at
    ):
        return listed
    return changed(
        listed, title=session.title or listed.title, updated_at=session.updated_at or listed.updated_at
    )
