"""Tool calls."""

from collections.abc import Callable

from acp_timeline.events import KEEP, ToolContentChunk, ToolUpdate
from acp_timeline.events.copying import changed, copier

from .containers.vector import appended, vector
from .items import OPEN_STATUSES, Permission, ToolCall
from .patching import patched_meta
from .placing import add_item, find_item, put_item, target
from .state import Session
from .turns import is_in_background, settled_status

_BLANK = ToolCall("")
# Python passes more than 14 keyword arguments in a dict, which is slow, so other fields are copied.
_updated: Callable[..., ToolCall] = copier(
    ToolCall,
    *("tool_call_id", "title", "name", "kind", "status", "content", "locations", "raw_input", "raw_output"),
    *("capabilities", "meta", "parent_tool_call_id", "ended_at", "subagent_type", "_announced"),
)


def update_tool(session: Session, event: ToolUpdate) -> Session:
    found, parent = find_item(session, ToolCall, event.tool_call_id), event.parent_tool_call_id
    if found is None or event.announced or _is_reissued(session, found[0], found[2]):
        # Not every update of a subagent's call names the parent, and its work may outlive the turn.
        goes_on = found and found[2].status in (*OPEN_STATUSES, "unfinished")
        session, place = target(
            session, event, parent or (found[2].parent_tool_call_id if found and goes_on else None)
        )
        if found and found[0] == place and _is_announced_late(found[2], event):
            event = changed(event, status=KEEP)
        elif found is None or found[0] != place or _starts_again(found[2], event):
            tool = _patched(_new_call(session, event.tool_call_id, place), event, session, place)
            return add_item(session, place, tool, event, (ToolCall, event.tool_call_id), parent, seals=True)
    place, index, tool = found
    return put_item(session, place, index, _patched(tool, event, session, place))


def _is_reissued(session: Session, place: int, tool: ToolCall) -> bool:
    """Whether this is a new call with an old id. A restarted agent may number its calls from the start."""
    cursors = session._cursors
    return place < cursors.past and cursors.running is not None and tool.status in ("completed", "failed")


def _is_announced_late(tool: ToolCall, event: ToolUpdate) -> bool:
    """Whether the event announces a call that has already failed. Some agents do so for a refused call."""
    is_same = tool.title in (None, event.title) and tool.raw_input in (None, event.raw_input)
    return event.announced and not tool._announced and tool.status == "failed" and is_same


def _starts_again(tool: ToolCall, event: ToolUpdate) -> bool:
    """Whether the event starts a new call with a finished call's id. Some agents reuse ids in a turn."""
    is_open = event.status in OPEN_STATUSES or (
        event.status is KEEP and event.title not in (KEEP, tool.title)
    )
    return event.announced and is_open and tool.status in ("completed", "failed")


def _new_call(session: Session, tool_call_id: str, place: int) -> ToolCall:
    """The starting point of a new call. An earlier permission request may be its only description."""
    early = find_item(session, Permission, tool_call_id)
    if (
        early is None
        or early[0] != place
        or (find_item(session, ToolCall, tool_call_id) or (-1,))[0] == place
    ):
        return _BLANK
    return changed(session._positions.described.find(tool_call_id) or _BLANK, _permissions=(early[2],))


def described_call(session: Session, event: ToolUpdate, place: int) -> ToolCall:
    return _patched(_BLANK, event, session, place)


def append_content(session: Session, event: ToolContentChunk) -> Session:
    found = find_item(session, ToolCall, event.tool_call_id)
    if found is None:
        first = ToolUpdate(event.session_id, event.tool_call_id, content=(event.content,))
        parent = event.parent_tool_call_id
        return update_tool(
            session, changed(first, line=event.line, time=event.time, parent_tool_call_id=parent)
        )
    place, index, tool = found
    return put_item(
        session, place, index, changed(tool, content=appended(vector(tool.content), event.content))
    )


def _patched(tool: ToolCall, event: ToolUpdate, session: Session, place: int) -> ToolCall:
    """Apply an update. A field that is left out keeps its value, and one that is null gets its default."""
    status = tool.status if event.status is KEEP else "pending" if event.status is None else event.status
    content = tool.content if event.content is KEEP else event.content or ()
    name = tool.name if event.name is KEEP else event.name
    ended_at = event.time if tool.ended_at is None and event.status is not KEEP else tool.ended_at
    if status in OPEN_STATUSES:
        turn, ended_at = session.turns[place], None
        # A progress update must not reopen a call in a turn that was cancelled or has ended.
        if (turn.cancelled or turn.ended) and not is_in_background(session, changed(tool, content=content)):
            status, ended_at = (
                settled_status(turn) if tool.status in OPEN_STATUSES else tool.status,
                tool.ended_at,
            )
    return _updated(
        tool,
        event.tool_call_id,
        title=tool.title if event.title is KEEP else event.title,
        name=event.known_as if name is None else name,
        kind=tool.kind if event.kind is KEEP else "other" if event.kind is None else event.kind,
        status=status,
        content=content,
        locations=tool.locations if event.locations is KEEP else event.locations or (),
        raw_input=tool.raw_input if event.raw_input is KEEP else event.raw_input,
        raw_output=tool.raw_output if event.raw_output is KEEP else event.raw_output,
        capabilities=tool.capabilities if event.capabilities is KEEP else event.capabilities,
        meta=tool.meta if event.meta is KEEP else patched_meta(tool.meta, event),
        parent_tool_call_id=tool.parent_tool_call_id or event.parent_tool_call_id,
        ended_at=ended_at,
        subagent_type=tool.subagent_type
        if event.subagent_type is None
        else event.subagent_type or tool.subagent_type or "",
        _announced=tool._announced or event.announced,
    )
