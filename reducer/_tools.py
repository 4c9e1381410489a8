"""Tool calls."""

from acp_timeline.events import ToolContentChunk, ToolUpdate

from ._items import OPEN_STATUSES, ToolCall
from ._log import appended
from ._record import changed, copier, patch_of
from ._state import Session, Turn
from ._turns import add_item, find_item, put_item, target

_BLANK = ToolCall("")
_FIELDS = (
    "title",
    "name",
    "kind",
    "status",
    "content",
    "locations",
    "raw_input",
    "raw_output",
    "capabilities",
)


def find_tool(session: Session, tool_call_id: str) -> tuple[int, int, ToolCall] | None:
    return find_item(session, f"tool:{tool_call_id}", ToolCall)


def update_tool(session: Session, event: ToolUpdate) -> Session:
    found = _just_added(session, event.tool_call_id) or find_tool(session, event.tool_call_id)
    if found is None or event.announced:
        session, place = target(session, event)
        if found is None or found[0] != place:
            tool = _patched(changed(_BLANK, tool_call_id=event.tool_call_id), event, session.turns[place])
            return add_item(session, place, tool, event, f"tool:{event.tool_call_id}", seals=True)
    place, index, tool = found
    return put_item(session, place, index, _patched(tool, event, session.turns[place]))


def append_content(session: Session, event: ToolContentChunk) -> Session:
    found = find_tool(session, event.tool_call_id)
    if found is None:
        first = ToolUpdate(
            event.session_id, event.tool_call_id, content=(event.content,), line=event.line, time=event.time
        )
        return update_tool(session, first)
    place, index, tool = found
    return put_item(session, place, index, changed(tool, content=appended(tool.content, event.content)))


def _just_added(session: Session, tool_call_id: str) -> tuple[int, int, ToolCall] | None:
    """Most updates are for the newest item, which needs no look-up."""
    turn = session.turns.last
    item = turn and turn.items.last
    if (
        type(item) is ToolCall
        and item.tool_call_id == tool_call_id
        and session.running == session.turns.size - 1
    ):
        return session.running, turn.items.size - 1, item
    return None


def _patched(tool: ToolCall, event: ToolUpdate, turn: Turn) -> ToolCall:
    fields = patch_of(event, tool.meta, *_FIELDS)
    for name, value in fields.items():
        if value is None:
            fields[name] = getattr(_BLANK, name)
    if fields.get("status", tool.status) in OPEN_STATUSES:
        # Progress does not reopen what a cancel or the turn's end has settled.
        if turn.cancelled or turn.ended:
            settled = "cancelled" if turn.cancelled or turn.stop_reason == "cancelled" else "unfinished"
            fields["status"] = settled if tool.status in OPEN_STATUSES else tool.status
        else:
            fields["ended_at"] = None
    elif "status" in fields and tool.ended_at is None:
        fields["ended_at"] = event.time
    # `changed` gives the same, but would pack the fields again at every tool update.
    return copier(ToolCall, *fields)(tool, *fields.values())
