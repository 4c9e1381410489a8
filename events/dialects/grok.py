"""Grok: the end and cost of a turn, subagents, background commands and questions, under its own methods."""

import re
from collections.abc import Iterator

from ..base import KEEP, Event
from ..connection import Connection
from ..json_values import Json, as_count, dig, dig_text, optional
from ..requests import Request, Rewound
from ..updates import SubagentUpdate, TaskUpdate, ToolUpdate, Update, WorkEnded
from .dialect import Dialect, Fields, Updates, completed
from .questions import answer, ask, ask_each

_STOP_REASONS = {"completed": "end_turn", "cancelled": "cancelled"}
_QUESTION, _PLAN = "_x.ai/ask_user_question", "_x.ai/exit_plan_mode"
_CHILD_IN_RESULT = re.compile(r"^Agent ID: (\S+)", re.MULTILINE)
_TICKS_PER_DOLLAR = 10**10
_COUNTS = {
    "inputTokens": "inputTokens",
    "outputTokens": "outputTokens",
    "totalTokens": "totalTokens",
    "cachedReadTokens": "cachedReadTokens",
    "cacheCreationTokens": "cachedWriteTokens",
    "reasoningTokens": "thoughtTokens",
}


def _counts(usage: object) -> Json | None:
    """The input includes cached tokens, and the output includes reasoning. The total may be missing."""
    counts: dict[str, float] = {
        ours: count for theirs, ours in _COUNTS.items() if (count := as_count(dig(usage, theirs))) is not None
    }
    if counts:
        counts.setdefault("totalTokens", counts.get("inputTokens", 0) + counts.get("outputTokens", 0))
    if (ticks := as_count(dig(usage, "costUsdTicks"))) is not None:
        counts["costUsd"] = ticks / _TICKS_PER_DOLLAR
    return Json.of(counts) if counts else None


def _counts_in_answer(usage: Fields) -> Json | None:
    """Other agents may have a `_meta.usage` that means something else."""
    return _counts(usage) if "costUsdTicks" in usage or "cacheCreationTokens" in usage else None


def _tool(event: Update, fields: Fields, _: Connection) -> Updates:
    return (completed(event, name=dig_text(fields, "name")),)


def _result(event: Update, output: Fields, connection: Connection) -> Updates:
    """Link a subagent to its parent. Some releases name its session only in the result of the tool call."""
    if not isinstance(event, ToolUpdate) or output.get("type") != "Text":
        return (event,)
    named = _CHILD_IN_RESULT.findall(dig_text(output, "text") or "")
    if not named or named[-1] not in connection.sessions or named[-1] in connection.opened:
        return (event,)
    state = Json.of({"state": "idle", "stopReason": "error" if event.status == "failed" else "end_turn"})
    return event, SubagentUpdate(
        event.session_id, named[-1], state=state, parent_tool_call_id=event.tool_call_id
    )


def _plan(call: Request, _: Fields, connection: Connection) -> Iterator[Event]:
    return ask(call, "Approve the plan?", connection)


def _prompt_complete(call: Request, params: Fields, _: Connection) -> Iterator[Event]:
    if call.session_id is not None:
        yield WorkEnded(call.session_id, dig_text(params, "stopReason") or "end_turn")


def _update(call: Request, params: Fields, _: Connection) -> Iterator[Event]:
    session, update = call.session_id, params.get("update")
    kind, child = dig(update, "sessionUpdate"), dig_text(update, "child_session_id")
    if session is None:
        return
    if kind == "turn_completed":
        usage = dig(update, "usage")
        yield WorkEnded(
            session, dig_text(update, "stop_reason") or "end_turn", optional(usage), _counts(usage)
        )
    elif kind == "rewind_marker":
        yield from _rewind_marker(session, update)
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


def _rewind_marker(session: str, update: object, *_: object) -> Iterator[Event]:
    if (kept := as_count(dig(update, "target_prompt_index"))) is not None:
        yield Rewound(session, prompts_kept=kept)


def _rewound(call: Request, result: Fields, _: Connection) -> Iterator[Event]:
    """Report a successful rewind. One that restores only files does not change the conversation."""
    kept, mode = as_count(dig(call.params, "targetPromptIndex")), dig_text(call.params, "mode")
    if (
        call.session_id is not None
        and kept is not None
        and result.get("success") is True
        and mode != "files_only"
    ):
        yield Rewound(call.session_id, prompts_kept=kept)


DIALECT = Dialect(
    updates={"rewind_marker": _rewind_marker},
    meta={"x.ai/tool": _tool},
    outputs={"text": _result},
    counts={"usage": _counts_in_answer},
    results={_QUESTION: answer, _PLAN: answer, "_x.ai/rewind/execute": _rewound},
    requests={
        _QUESTION: ask_each,
        _PLAN: _plan,
        "_x.ai/task_backgrounded": _update,
        "_x.ai/task_completed": _update,
        "_x.ai/session/prompt_complete": _prompt_complete,
        "_x.ai/session_notification": _update,
        "_x.ai/session/update": _update,
    },
)
