"""Cursor: plans, to-do lists, questions and subagents' tasks come as requests that name no session."""

from collections.abc import Iterator

from ..base import KEEP, Event
from ..connection import Connection
from ..content import PlanContent, PlanEntry
from ..decoding.structure import structure
from ..json_values import Json, dig_list, dig_text
from ..requests import Request
from ..updates import PlanUpdate, ToolUpdate
from .dialect import Dialect, Fields
from .questions import answer, ask, ask_each

_PLAN, _QUESTION = "cursor/create_plan", "cursor/ask_question"


def _plan(call: Request, params: Fields, connection: Connection) -> Iterator[Event]:
    if (session := call.session_id or connection.session) is not None:
        todos = structure(dig_list(params, "todos"), tuple[PlanEntry, ...])
        name, text = dig_text(params, "toolCallId") or "main", dig_text(params, "plan")
        yield PlanUpdate(session, PlanContent(name, "markdown" if text else "items", todos, text))
        yield from ask(call, "Approve the plan?", connection)


def _todos(call: Request, params: Fields, connection: Connection) -> Iterator[Event]:
    """With `merge`, the request has only the entries that changed."""
    if (session := call.session_id or connection.session) is None:
        return
    lists = connection.notes.setdefault("cursor todos", {})
    todos = Json(lists.get(session, "{}")).value if params.get("merge") else {}
    for todo in dig_list(params, "todos"):
        if key := dig_text(todo, "id") or dig_text(todo, "content"):
            todos[key] = todos.get(key, {}) | todo
    lists[session] = Json.of(todos).text
    entries = structure(list(todos.values()), tuple[PlanEntry, ...])
    yield PlanUpdate(session, PlanContent("main", entries=entries), keyed=False)


def _task(call: Request, params: Fields, connection: Connection) -> Iterator[Event]:
    session, name = call.session_id or connection.session, dig_text(params, "toolCallId")
    if session is not None and name:
        task = {key: params[key] for key in ("description", "prompt") if key in params}
        title, kind = dig_text(params, "description") or KEEP, dig_text(params, "subagentType") or ""
        yield ToolUpdate(session, name, title, raw_input=Json.of(task) if task else KEEP, subagent_type=kind)


DIALECT = Dialect(
    requests={_PLAN: _plan, _QUESTION: ask_each, "cursor/update_todos": _todos, "cursor/task": _task},
    results={_PLAN: answer, _QUESTION: answer},
)
