"""Tool calls."""

from acp_timeline.events import KEEP, ToolContentChunk, ToolUpdate

from ._items import OPEN_STATUSES, ToolCall
from ._placing import add_item, find_item, put_item, target
from ._record import changed, copier, patched_meta
from ._state import Session
from ._turns import is_in_background, settled_status
from ._vector import appended, vector

_BLANK = ToolCall("")
_FIELDS = "title name kind status content locations raw_input raw_output capabilities"
_WHEN_CLEARED = [(name, getattr(_BLANK, name)) for name in _FIELDS.split()]
_named = copier(ToolCall, "tool_call_id")


def update_tool(session: Session, event: ToolUpdate) -> Session:
    found, parent = find_item(session, ToolCall, event.tool_call_id), event.parent_tool_call_id
    if found is None or event.announced:
        # Not every update of a subagent's call names the parent.
        stream = found[2].parent_tool_call_id if found and found[2].status in OPEN_STATUSES else None
        session, place = target(session, event, parent or stream)
        if found is None or found[0] != place:
            tool = _patched(_named(_BLANK, event.tool_call_id), event, session, place)
            return add_item(session, place, tool, event, (ToolCall, event.tool_call_id), parent, seals=True)
    place, index, tool = found
    return put_item(session, place, index, _patched(tool, event, session, place))


def append_content(session: Session, event: ToolContentChunk) -> Session:
    found = find_item(session, ToolCall, event.tool_call_id)
    if found is None:
        first = ToolUpdate(event.session_id, event.tool_call_id, content=(event.content,))
        where = {"line": event.line, "time": event.time, "parent_tool_call_id": event.parent_tool_call_id}
        return update_tool(session, changed(first, **where))
    place, index, tool = found
    return put_item(
        session, place, index, changed(tool, content=appended(vector(tool.content), event.content))
    )


def _patched(tool: ToolCall, event: ToolUpdate, session: Session, place: int) -> ToolCall:
    given, fields = event.__dict__, {}
    for name, cleared in _WHEN_CLEARED:
        if (value := given[name]) is not KEEP:
            fields[name] = cleared if value is None else value
    if event.meta is not KEEP:
        fields["meta"] = patched_meta(tool.meta, event)
    if event.known_as and fields.get("name", tool.name) is None:
        fields["name"] = event.known_as
    if event.parent_tool_call_id and tool.parent_tool_call_id is None:
        fields["parent_tool_call_id"] = event.parent_tool_call_id

    if fields.get("status", tool.status) in OPEN_STATUSES:
        turn = session.turns[place]
        # Progress does not reopen what a cancel or the turn's end has settled.
        if (turn.cancelled or turn.ended) and not is_in_background(session, changed(tool, **fields)):
            fields["status"] = settled_status(turn) if tool.status in OPEN_STATUSES else tool.status
        elif tool.ended_at is not None:
            fields["ended_at"] = None
    elif "status" in fields and tool.ended_at is None:
        fields["ended_at"] = event.time
    return changed(tool, **fields)
