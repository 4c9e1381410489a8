"""The `Dialect` record, and helpers that the vendors' modules share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import attrs
from attrs import Factory, frozen

from ..base import Event
from ..connection import Connection
from ..content import RpcError, UsageScope
from ..copying import changed
from ..json_values import Json, dig_text
from ..requests import Request
from ..updates import ToolUpdate, Update

Fields: TypeAlias = dict[str, Any]
Updates: TypeAlias = tuple[Update, *tuple[Event, ...]]
Correction: TypeAlias = Callable[[Update, Fields, Connection], Updates]

# Marks a call that was rebuilt from another tool's log, so that `check` does not validate it.
REBUILT = {"rebuiltFrom": "a callback record"}
# The prefixes of the ids that are given to calls that were logged without one.
MADE_UP_IDS = ("prompt of ", "unnumbered ")


@frozen
class Dialect:
    """Tables of functions that turn a vendor's additions into common events. Their input is unvalidated."""

    # By a key of an update's `_meta`. Takes the event and that key's object. Returns the corrected event
    # and any events to add. If the value is not an object, it gets all of `_meta`, with the value as "value".
    meta: Mapping[str, Correction] = Factory(dict)
    # The same, by a key of a tool call's `rawInput` or `rawOutput`.
    inputs: Mapping[str, Correction] = Factory(dict)
    outputs: Mapping[str, Correction] = Factory(dict)
    # By method. From the params, returns the session and the ordinary update that they wrap, or None.
    wrappers: Mapping[str, Callable[[Fields], tuple[str, Fields] | None]] = Factory(dict)
    # By an update's kind. Takes its session and its fields, and returns the events that it stands for.
    updates: Mapping[str, Callable[[str, Fields, Connection], Iterable[Event]]] = Factory(dict)
    # By method. Takes the call and its params, or its result, and returns the events that follow it.
    requests: Mapping[str, Callable[[Request, Fields, Connection], Iterable[Event]]] = Factory(dict)
    results: Mapping[str, Callable[[Request, Fields, Connection], Iterable[Event]]] = Factory(dict)
    # By a prefix of a user message. Takes the session id and the text. If the agent wrote that text as a
    # marker, returns the event that replaces the message, and otherwise None.
    marks: Mapping[str, Callable[[str, str], Update | None]] = Factory(dict)
    # By a key of the `_meta` that ends a turn. Takes that key's object, with the turn's own "usage" added,
    # and returns all the tokens that the turn used, shaped like ACP's `usage`.
    counts: Mapping[str, Callable[[Fields], Json | None]] = Factory(dict)
    # By a key of the same `_meta`. Takes that key's object, and returns the error if the turn failed.
    failures: Mapping[str, Callable[[Fields], RpcError | None]] = Factory(dict)
    # By an agent's name in lower case, or its name and major version ("name 2"): what its `usage` counts.
    scopes: Mapping[str, UsageScope] = Factory(dict)
    # By an agent's name in lower case: True if `session/load` was measured to change nothing.
    harmless_loads: Mapping[str, bool] = Factory(dict)
    # Change this when your dialect changes. A journal reuses its checkpoint only while this is the same.
    version: int | str | None = None


def combined(dialects: Iterable[Dialect]) -> Dialect:
    """Merge the tables. Where two dialects have the same key, the later one wins."""
    every = list(dialects)
    tables: dict[str, Any] = {
        table: {key: read for each in every for key, read in getattr(each, table).items()}
        for table in attrs.fields_dict(Dialect).keys() - {"version"}
    }
    return Dialect(**tables)


def completed(event: Update, *, parent: str | None = None, name: str | None = None) -> Update:
    """Add the parent tool call to an event, and the tool's name to a tool update."""
    if name and isinstance(event, ToolUpdate):
        event = changed(event, known_as=name)
    return changed(event, parent_tool_call_id=parent) if parent else event


def tool_name(event: Update, fields: Fields, _: Connection) -> Updates:
    """The correction for a `_meta` key whose value is the tool's name."""
    return (completed(event, name=dig_text(fields, "value")),)


def rebuilt(method: str, params: Fields, result: Any = None) -> list[Fields]:
    """The JSON-RPC messages for a logged call. Without a `result`, it becomes a notification."""
    call = {"method": method, "params": {**params, "_meta": REBUILT}}
    return [call] if result is None else [{"id": method, **call}, {"id": method, "result": result}]


def prompt(session: Any, blocks: Any) -> Fields:
    params = {"sessionId": session, "prompt": blocks}
    return {"id": f"prompt of {session}", "method": "session/prompt", "params": params}


def prompt_answer(session: Any, **answer: Any) -> Fields:
    return {"id": f"prompt of {session}", **answer}
