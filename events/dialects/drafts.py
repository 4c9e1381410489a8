"""Draft features of Claude and Codex: subagents, background tasks, steering, and reading a session."""

from collections.abc import Iterator

from ..base import KEEP, Event
from ..connection import Connection
from ..content import Block
from ..decoding.structure import structure
from ..json_values import Json, dig_list, dig_text
from ..requests import LoadStarted, Request, SessionOpened, Steered, SteeringSent
from ..updates import SubagentUpdate, TaskUpdate
from .dialect import Dialect, Fields

READ = "_session/read"
_STOP_REASONS = {
    "completed": "end_turn",
    "failed": "error",
    "cancelled": "cancelled",
    "disconnected": "error",
}


def _subagent_spawned(session: str, update: Fields, _: Connection) -> Iterator[Event]:
    if child := dig_text(update, "subagentSessionId"):
        title, task = dig_text(update, "name") or KEEP, dig_text(update, "task") or KEEP
        yield SubagentUpdate(session, child, title, task, Json.of({"state": "running"}))


def _subagent_state(session: str, update: Fields, _: Connection) -> Iterator[Event]:
    child, word = dig_text(update, "subagentSessionId"), dig_text(update, "state")
    if child and word:
        ended = {"state": "idle", "stopReason": _STOP_REASONS.get(word), "outcome": word}
        yield SubagentUpdate(
            session, child, state=Json.of(ended if word in _STOP_REASONS else {"state": word})
        )


def _task(session: str, update: Fields, _: Connection) -> Iterator[Event]:
    if task := dig_text(update, "asyncTaskId"):
        keys = ("name", "taskType", "description", "toolCallId", "state", "summary")
        yield TaskUpdate(session, task, *(dig_text(update, key) for key in keys))


def _steering_sent(call: Request, *_: object) -> Iterator[Event]:
    if call.session_id is not None:
        yield SteeringSent(call.session_id)


def _steering(call: Request, result: Fields, _: Connection) -> Iterator[Event]:
    outcome = result.get("outcome")
    if call.session_id is not None:
        is_taken = outcome in ("injected", "startedNewTurn")
        content = structure(dig_list(call.params, "prompt"), tuple[Block, ...]) if is_taken else ()
        yield Steered(call.session_id, content, starts_turn=outcome == "startedNewTurn")


def _read_started(call: Request, *_: object) -> Iterator[Event]:
    if call.session_id is not None:
        yield LoadStarted(
            call.session_id, is_read=True, is_partial=dig_text(call.params, "replayFrom", "type") == "cursor"
        )


def _read_ended(call: Request, _: Fields, connection: Connection) -> Iterator[Event]:
    if call.session_id is not None:
        connection.enter(call.session_id)
        yield SessionOpened(call.session_id, dig_text(call.params, "cwd"))


DIALECT = Dialect(
    updates={
        "subagent_spawned": _subagent_spawned,
        "subagent_state_update": _subagent_state,
        **dict.fromkeys(("async_task_spawned", "async_task_progress", "async_task_state_update"), _task),
    },
    requests={"_session/steering": _steering_sent, READ: _read_started},
    results={"_session/steering": _steering, READ: _read_ended},
)
