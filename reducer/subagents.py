"""Subagents that have a session of their own, and background tasks."""

from typing import Any

from acp_timeline.events import Diagnostic, Event, Json, RpcError, StateUpdate, SubagentUpdate, TaskUpdate
from acp_timeline.events.copying import changed
from acp_timeline.events.json_values import dig, dig_text, optional

from .family import lineage, put_session
from .items import Subagent, Task, ToolCall
from .logs import note_fault
from .patching import patch_of
from .placing import add_item, ensure_item, find_item, parent_of, put_item, target
from .prompts import update_state
from .sessions import from_the_start
from .state import WORKING, Session, State
from .turns import change_turn, with_cursors

_POINTER_FIELDS = ("title", "description", "state", "cwd", "capabilities", "additional_directories")
_TASK_FIELDS = ("name", "task_type", "description", "tool_call_id", "state", "summary")


def update_subagent(state: State, event: SubagentUpdate) -> State:
    """Link the subagent to its parent, update its state, and update the parent's `Subagent` item."""
    parent = state.session(event.session_id) or Session(
        event.session_id, agent=state._agent, _origin=state._origin
    )
    child = state.session(event.child_id) or Session(event.child_id)
    parent = with_cursors(changed(parent, _children=parent._children.set(child.id, True)), joining=False)
    parent, *_ = ensure_item(parent, child.id, Subagent(child.id), event, event.parent_tool_call_id)
    state = put_session(state, parent)
    if child.parent_id is None and any(each.id == child.id for each in lineage(state, parent.id)):
        state = note_fault(state, cycle(event))
    elif child.parent_id in (None, parent.id):  # A subagent keeps its first parent.
        start = 0 if child.parent_id is None else len(child.turns)
        state = adopt_turns(put_session(state, _linked(child, parent, event)), child.id, start, event)
    parent = state.session(parent.id) or parent
    parent, place, index, pointer = ensure_item(parent, child.id, Subagent(child.id), event, None)
    fields = patch_of(event, pointer.meta, *_POINTER_FIELDS)
    if dig(pointer.state, "stopReason") and dig(event.state, "state") not in WORKING:
        fields.pop("state", None)  # Keep a known outcome until the subagent runs again.
    patched = changed(pointer, **fields)
    return state if patched == pointer else put_session(state, put_item(parent, place, index, patched))


def cycle(event: SubagentUpdate) -> Diagnostic:
    doubt = f"session {event.child_id[:80]} cannot work for itself or its own subagent, so it is not linked"
    return Diagnostic("subagent-cycle", doubt, line=event.line)


def _linked(child: Session, parent: Session, event: SubagentUpdate) -> Session:
    if child.parent_id is None and not (child.turns or child.generation):
        child = from_the_start(child)
    cwd = event.cwd if isinstance(event.cwd, str) else child.cwd or parent.cwd
    child = changed(child, parent_id=parent.id, cwd=cwd, agent=parent.agent, _origin=parent._origin)
    return update_state(child, _state_update(event, event.state)) if isinstance(event.state, Json) else child


def adopt_turns(state: State, child_id: str, start: int, event: Event) -> State:
    """Set `parent_turn_id` on a subagent's new turns, and give that parent turn a `Subagent` item.

    The first run belongs to the turn that announced the subagent. A later run belongs to the running turn.
    """
    child = state.session(child_id)
    parent = state.session(child.parent_id) if child and child.parent_id is not None else None
    found = parent and find_item(parent, Subagent, child_id)
    if not (child and parent and found) or start >= len(child.turns):
        return state
    (home, _, pointer), running = found, parent._cursors.running
    if start and running is not None and running != home:
        home, pointer = running, changed(pointer, state=None)
        state = put_session(state, add_item(parent, home, pointer, event, (Subagent, child_id)))
    for place in range(start, len(child.turns)):
        child = change_turn(child, place, parent_turn_id=parent.turns[home].id)
    return put_session(state, child)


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
    fields: dict[str, Any] = {
        name: value for name in _TASK_FIELDS if (value := getattr(event, name)) is not None
    }
    if found := find_item(session, Task, event.task_id):
        return put_item(session, found[0], found[1], changed(found[2], **fields))
    # A task goes in the turn of the call that started it.
    call = find_item(session, ToolCall, event.tool_call_id)
    session, place = (session, call[0]) if call else target(session, event)
    task, parent = changed(Task(event.task_id), **fields), parent_of(session, event.tool_call_id)
    return add_item(session, place, task, event, (Task, event.task_id), parent)
