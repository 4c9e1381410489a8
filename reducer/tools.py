"""Tool calls."""

from acp_timeline.events import KEEP, ToolContentChunk, ToolUpdate

from .containers.copying import changed, copier, patched_meta
from .containers.vector import appended, vector
from .items import OPEN_STATUSES, ToolCall
from .placing import add_item, find_item, put_item, target
from .state import Session
from .turns import is_in_background, settled_status

_BLANK = ToolCall("")
_with_all = copier(
    ToolCall,
    *"tool_call_id title name kind status content locations raw_input raw_output capabilities meta".split(),
    *("parent_tool_call_id", "ended_at"),
)


def update_tool(session: Session, event: ToolUpdate) -> Session:
    found, parent = find_item(session, ToolCall, event.tool_call_id), event.parent_tool_call_id
    if found is None or event.announced:
        # Not every update of a subagent's call names the parent, and its work may outlive the turn.
        goes_on = found and found[2].status in (*OPEN_STATUSES, "unfinished")
        session, place = target(
            session, event, parent or (found[2].parent_tool_call_id if found and goes_on else None)
        )
        if found is None or found[0] != place:
            tool = _patched(_BLANK, event, session, place)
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
    """A field that was left out stays, and one that was cleared is as in a new call."""
    status = tool.status if event.status is KEEP else "pending" if event.status is None else event.status
    content = tool.content if event.content is KEEP else event.content or ()
    name = tool.name if event.name is KEEP else event.name
    ended_at = event.time if tool.ended_at is None and event.status is not KEEP else tool.ended_at
    if status in OPEN_STATUSES:
        turn, ended_at = session.turns[place], None
        # Progress does not reopen what a cancel or the turn's end has settled.
        if (turn.cancelled or turn.ended) and not is_in_background(session, changed(tool, content=content)):
            status, ended_at = (
                settled_status(turn) if tool.status in OPEN_STATUSES else tool.status,
                tool.ended_at,
            )
    return _with_all(
        tool,
        event.tool_call_id,
        tool.title if event.title is KEEP else event.title,
        event.known_as if name is None else name,
        tool.kind if event.kind is KEEP else "other" if event.kind is None else event.kind,
        status,
        content,
        tool.locations if event.locations is KEEP else event.locations or (),
        tool.raw_input if event.raw_input is KEEP else event.raw_input,
        tool.raw_output if event.raw_output is KEEP else event.raw_output,
        tool.capabilities if event.capabilities is KEEP else event.capabilities,
        tool.meta if event.meta is KEEP else patched_meta(tool.meta, event),
        tool.parent_tool_call_id or event.parent_tool_call_id,
        ended_at,
    )
