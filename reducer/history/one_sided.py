"""Finds reloads in a recording of the agent's side alone, which shows no request for them."""

from acp_timeline import events as ev
from acp_timeline.events.copying import changed

from ..containers.vector import vector
from ..items import Prompt, ToolCall
from ..placing import find_message
from ..running_totals import Spending
from ..state import WORKING, Session, Turn
from ..turns import end_turn, with_cursors


def looks_resent(session: Session, message: ev.MessageChunk | ev.MessageUpdate) -> bool:
    """Whether a user message seems to start a reload.

    It does if the agent did not echo the last turn's prompt, or if it repeats an earlier prompt's id.
    """
    if session.loading or session.state or not (session.turns and session.turns[-1].stop_reason):
        return False
    found = find_message(session, (Prompt, message.message_id))
    echoed = session.turns[found[0]].prompt if found else None
    return session.turns[-1].prompt is None or bool(echoed and not echoed.sent)


def as_history(session: Session) -> Session:
    """Mark all turns as replayed, unless one of them was live.

    Called for a response that ends no turn, which shows that the recording began with a reload.
    """
    turns = session.turns
    if not session.running_turn or session._history.has_start or session.state:
        return session
    if any(map(_is_explained, turns)) or not any(turn.prompt for turn in turns):
        return session
    session = at_rest(changed(session, turns=vector(map(_undated, turns))))
    return with_cursors(changed(session, _spending=Spending()), unprompted=True)


def at_rest(session: Session) -> Session:
    """End the last resent turn, unless the agent says that it is still at work."""
    turn, place = session.running_turn, session._cursors.running
    if turn is None or place is None or not turn.replayed or session.state in WORKING:
        return session
    return end_turn(session, place)


def _is_explained(turn: Turn) -> bool:
    return bool(turn.stop_reason or turn.error or turn.replayed or (turn.prompt and turn.prompt.sent))


def _undated(turn: Turn) -> Turn:
    items = (
        changed(each, time=None, ended_at=None) if isinstance(each, ToolCall) else changed(each, time=None)
        for each in turn.items
    )
    return changed(turn, items=vector(items), replayed=True, started_at=None, model=None)
