"""What a dialect is: tables of small functions that give common events, or plain messages."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import attrs
from attrs import Factory, frozen

from ..base import Event
from ..connection import Connection
from ..content import UsageScope
from ..copying import changed
from ..json_values import Json
from ..requests import Request
from ..updates import ToolUpdate, Update

Fields: TypeAlias = dict[str, Any]
Updates: TypeAlias = tuple[Update, *tuple[Event, ...]]

# Marks a call that was made up from a record of it, so that `check` does not judge its form.
REBUILT = {"rebuiltFrom": "a callback record"}
# How the ids begin that we give to calls that were logged without one.
MADE_UP_IDS = ("prompt of ", "unnumbered ")


@frozen
class Dialect:
    """What a vendor adds to ACP. It is known by its keys. Its functions get whatever was sent."""

    # By a key of an update's `_meta`: from the event and that key's object, the event as it should be and
    # then any that follow it. A value that is no object comes as `{"value": …}`.
    meta: Mapping[str, Callable[[Update, Fields, Connection], Updates]] = Factory(dict)
    # By an update's kind: from its session and its fields, the events that follow the extension.
    updates: Mapping[str, Callable[[str, Fields, Connection], Iterable[Event]]] = Factory(dict)
    # By method: from the call and its params, or its result, the events that follow it.
    requests: Mapping[str, Callable[[Request, Fields, Connection], Iterable[Event]]] = Factory(dict)
    results: Mapping[str, Callable[[Request, Fields, Connection], Iterable[Event]]] = Factory(dict)
    # By how a user's text begins: what it stands for if the agent itself wrote it, and else None.
    marks: Mapping[str, Callable[[str, str], Update | None]] = Factory(dict)
    # By a key of the `_meta` that ends a turn: all the tokens that the turn used, shaped as ACP's `usage`.
    counts: Mapping[str, Callable[[Fields], Json | None]] = Factory(dict)
    # By an agent's name in lower case: what its `usage` counts, where that is not the turn.
    scopes: Mapping[str, UsageScope] = Factory(dict)
    # By an agent's name in lower case: True if `session/load` was measured to change nothing.
    harmless_loads: Mapping[str, bool] = Factory(dict)
    # A journal that is read with a user's dialect opens from its checkpoint only while this stays the same.
    version: int | str | None = None


def combined(dialects: Iterable[Dialect]) -> Dialect:
    """A later one outranks an earlier one."""
    every = list(dialects)
    tables: dict[str, Any] = {
        table: {key: read for each in every for key, read in getattr(each, table).items()}
        for table in attrs.fields_dict(Dialect).keys() - {"version"}
    }
    return Dialect(**tables)


def completed(event: Update, *, parent: str | None = None, name: str | None = None) -> Update:
    """The event with its parent tool call, and a tool with its name."""
    if name and isinstance(event, ToolUpdate):
        event = changed(event, known_as=name)
    return changed(event, parent_tool_call_id=parent) if parent else event


def rebuilt(method: str, params: Fields, result: Any = None) -> list[Fields]:
    """The messages of a call. With no `result`, its answer was not logged, so it has no id to await one."""
    call = {"method": method, "params": {**params, "_meta": REBUILT}}
    return [call] if result is None else [{"id": method, **call}, {"id": method, "result": result}]


def prompt(session: Any, blocks: Any) -> Fields:
    params = {"sessionId": session, "prompt": blocks}
    return {"id": f"prompt of {session}", "method": "session/prompt", "params": params}


def prompt_answer(session: Any, **answer: Any) -> Fields:
    return {"id": f"prompt of {session}", **answer}
