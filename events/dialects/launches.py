"""Finds the call that started a subagent, for agents whose updates name only the subagent."""

from ..connection import Connection, Launch
from ..copying import changed
from ..json_values import dig_text
from ..updates import MessageChunk, ToolUpdate, Update
from .dialect import Fields, completed

_ENDED = ("completed", "failed", "cancelled")
# The parent id of text that may come from any of several subagents.
_ANY_SUBAGENT = "subagents"


def note_launch(event: Update, given: Fields, connection: Connection, *, is_blocking: bool = False) -> Update:
    """Remember a call whose input has a task for a subagent. `given["value"]` is the subagent's type."""
    if not (isinstance(event, ToolUpdate) and dig_text(given, "prompt") and dig_text(given, "description")):
        return event
    launches = connection.launches.setdefault(event.session_id, {})
    launches.setdefault(event.tool_call_id, Launch(given["description"], is_blocking))
    return changed(event, subagent_type=dig_text(given, "value") or "")


def of_child(event: Update, child_id: str | None, title: str | None, connection: Connection) -> Update:
    """Set the event's parent to the call that started the child or, if that is unclear, to `child_id`."""
    if child_id is None:
        return event
    launches = connection.launches.get(event.session_id, {})
    found = [name for name, launch in launches.items() if launch.child_id == child_id]
    if not found:
        free = [name for name, launch in launches.items() if launch.child_id is None]
        found = [name for name in free if launches[name].description == title] or free
    if len(found) != 1:
        return completed(event, parent=child_id)
    launches[found[0]].child_id = child_id
    return completed(event, parent=found[0])


def during_launch(event: Update, connection: Connection) -> Update:
    """Forget launches that have ended, and attribute text to the subagent while its parent is blocked."""
    launches = connection.launches.get(event.session_id, {})
    if isinstance(event, ToolUpdate) and event.status in _ENDED:
        launches.pop(event.tool_call_id, None)
    elif isinstance(event, MessageChunk) and event.parent_tool_call_id is None:
        if event.role == "user":
            launches.clear()
        elif blocking := [name for name, launch in launches.items() if launch.is_blocking]:
            event = completed(event, parent=blocking[0] if len(blocking) == 1 else _ANY_SUBAGENT)
    if not launches:
        connection.launches.pop(event.session_id, None)
    return event
