"""Grok: its own end of a turn, subagents and background commands, under methods of its own."""

from collections.abc import Iterator

from ..base import KEEP, Event
from ..connection import Connection
from ..json_values import Json, dig, dig_text, optional
from ..requests import Request
from ..updates import SubagentUpdate, TaskUpdate, WorkEnded
from .dialect import Dialect, Fields

_STOP_REASONS = {"completed": "end_turn", "cancelled": "cancelled"}


def _prompt_complete(call: Request, params: Fields, _: Connection) -> Iterator[Event]:
    if call.session_id is not None:
        yield WorkEnded(call.session_id, dig_text(params, "stopReason") or "end_turn")


def _update(call: Request, params: Fields, _: Connection) -> Iterator[Event]:
    session, update = call.session_id, params.get("update")
    kind, child = dig(update, "sessionUpdate"), dig_text(update, "child_session_id")
    if session is None:
        return
    if kind == "turn_completed":
        yield WorkEnded(
            session, dig_text(update, "stop_reason") or "end_turn", optional(dig(update, "usage"))
        )
    elif kind == "subagent_spawned" and child:
        title, kind = dig_text(update, "description") or KEEP, dig_text(update, "subagent_type") or KEEP
        parent = dig_text(update, "parent_session_id") or session
        yield SubagentUpdate(parent, child, title, kind, Json.of({"state": "running"}))
    elif kind == "subagent_finished" and child:
        reason = _STOP_REASONS.get(dig_text(update, "status") or "completed", "error")
        yield SubagentUpdate(session, child, state=Json.of({"state": "idle", "stopReason": reason}))
    elif kind == "task_backgrounded" and (task := dig_text(update, "task_id")):
        yield TaskUpdate(
            session, task, dig_text(update, "command"), tool_call_id=dig_text(update, "tool_call_id")
        )
    elif kind == "task_completed" and (task := dig_text(update, "task_snapshot", "task_id")):
        code, command = (
            dig(update, "task_snapshot", "exit_code"),
            dig_text(update, "task_snapshot", "command"),
        )
        state = "failed" if code else "stopped" if dig(update, "task_snapshot", "signal") else "completed"
        yield TaskUpdate(session, task, command, state=state, summary=f"exit {code}" if code else None)


DIALECT = Dialect(
    requests={
        "_x.ai/session/prompt_complete": _prompt_complete,
        "_x.ai/session_notification": _update,
        "_x.ai/session/update": _update,
    }
)
