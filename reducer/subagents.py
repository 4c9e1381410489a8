"""Work that is handed off: a subagent, whose work is a session of its own, and a background task."""

from acp_timeline.events import Json, RpcError, StateUpdate, SubagentUpdate, TaskUpdate
from acp_timeline.events.internals import dig, dig_text, optional

from .containers.copying import changed, patch_of
from .items import Subagent, Task, ToolCall
from .placing import add_item, ensure_item, find_item, parent_of, put_item, target
from .prompts import update_state
from .state import Session, State
from .turns import moved

_POINTER_FIELDS = ("title", "description", "state", "cwd", "capabilities", "additional_directories")
_TASK_FIELDS = ("name", "task_type", "description", "tool_call_id", "state", "summary")


def update_pointer(session: Session, event: SubagentUpdate) -> Session:
    blank, parent = Subagent(event.child_id), event.parent_tool_call_id
    if not session._cursors.children.find(event.child_id):
        session = moved(session, children=session._cursors.children.set(event.child_id, True))
    session, place, index, item = ensure_item(session, event.child_id, blank, event, parent)
    return put_item(session, place, index, changed(item, **patch_of(event, item.meta, *_POINTER_FIELDS)))


def closes_cycle(state: State, event: SubagentUpdate) -> bool:
    child, ancestor = state.session(event.child_id), state.session(event.session_id)
    if child is None or child.parent_id is not None:
        return False
    while ancestor is not None and ancestor is not child:
        ancestor = None if ancestor.parent_id is None else state.session(ancestor.parent_id)
    return ancestor is child


def descendants(state: State, session_id: str) -> list[str]:
    family = [state.session(session_id) or Session(session_id)]
    for parent in family:
        named = map(state.session, parent._cursors.children)
        family += [child for child in named if child and child.parent_id == parent.id]
    return [each.id for each in family[1:]]


def link_child(child: Session, event: SubagentUpdate, parent_cwd: str | None) -> Session:
    """The first link stands. A load that is under way must not lose it, and takes the state."""
    if child.parent_id not in (None, event.session_id):
        return child
    cwd = event.cwd if isinstance(event.cwd, str) else child.cwd or parent_cwd
    child = changed(child, parent_id=event.session_id, cwd=cwd)
    if child.loading:
        return changed(child, loading=link_child(child.loading, event, cwd))
    return update_state(child, _state_update(event, event.state)) if isinstance(event.state, Json) else child


def _state_update(event: SubagentUpdate, state: Json) -> StateUpdate:
    fields = state.value
    message, code = dig_text(fields, "error", "message"), dig(fields, "error", "code")
    error = RpcError(
        code if type(code) is int else None, message or "", optional(dig(fields, "error", "data"))
    )
    return StateUpdate(
        event.child_id,
        dig_text(fields, "state") or "unknown",
        dig_text(fields, "stopReason"),
        error if message else None,
        optional(dig(fields, "usage")),
        optional(dig(fields, "background")),
        line=event.line,
        time=event.time,
    )


def update_task(session: Session, event: TaskUpdate) -> Session:
    fields = {name: value for name in _TASK_FIELDS if (value := getattr(event, name)) is not None}
    if found := find_item(session, Task, event.task_id):
        return put_item(session, found[0], found[1], changed(found[2], **fields))
    # It stands in the turn of the call that started it.
    call = find_item(session, ToolCall, event.tool_call_id)
    session, place = (session, call[0]) if call else target(session, event)
    task, parent = changed(Task(event.task_id), **fields), parent_of(session, event.tool_call_id)
    return add_item(session, place, task, event, (Task, event.task_id), parent)
