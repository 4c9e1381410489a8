"""Cursor: a plan and a subagent's task come as requests of its own, which name no session."""

from collections.abc import Iterator

from ..base import KEEP, Event
from ..connection import Connection
from ..content import PlanContent, PlanEntry
from ..decoding.structure import structure
from ..json_values import Json, dig_list, dig_text
from ..requests import Request
from ..updates import PlanUpdate, ToolUpdate
from .dialect import Dialect, Fields


def _plan(call: Request, params: Fields, connection: Connection) -> Iterator[Event]:
    if (session := call.session_id or connection.session) is not None:
        todos = structure(dig_list(params, "todos"), tuple[PlanEntry, ...])
        name, text = dig_text(params, "toolCallId") or "main", dig_text(params, "plan")
        yield PlanUpdate(session, PlanContent(name, "markdown" if text else "items", todos, text))


def _task(call: Request, params: Fields, connection: Connection) -> Iterator[Event]:
    session, name = call.session_id or connection.session, dig_text(params, "toolCallId")
    if session is not None and name:
        task = {key: params[key] for key in ("description", "prompt") if key in params}
        title, kind = dig_text(params, "description") or KEEP, dig_text(params, "subagentType") or ""
        yield ToolUpdate(session, name, title, raw_input=Json.of(task) if task else KEEP, subagent_type=kind)


DIALECT = Dialect(requests={"cursor/create_plan": _plan, "cursor/task": _task})
