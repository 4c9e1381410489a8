"""One `session/update` into events. The differences between v1 and v2 end here."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from attrs import evolve

from .. import _updates as up
from .._base import Diagnostic, Event
from .._connection import Connection
from .._content import Block, UnknownContent
from .._dialects import read_extension, read_meta
from .._json import Json
from .structure import Hook, structure_own, update_hook, wire_names

_Update: TypeAlias = dict[str, Any]

_ROLES: dict[str, up.Role] = {
    "user_message": "user",
    "agent_message": "agent",
    "agent_thought": "thought",
    "session_message": "session",
}
UPDATE_KINDS: dict[str, type[up.Update]] = {
    **{f"{kind}_chunk": up.MessageChunk for kind in _ROLES},
    **dict.fromkeys(_ROLES, up.MessageUpdate),
    "tool_call": up.ToolUpdate,
    "tool_call_update": up.ToolUpdate,
    "tool_call_content_chunk": up.ToolContentChunk,
    "terminal_update": up.TerminalUpdate,
    "terminal_output_chunk": up.TerminalOutputChunk,
    "plan": up.PlanUpdate,
    "plan_update": up.PlanUpdate,
    "plan_removed": up.PlanRemoved,
    "state_update": up.StateUpdate,
    "available_commands_update": up.CommandsUpdate,
    "config_option_update": up.ConfigOptionsUpdate,
    "current_mode_update": up.ModeUpdate,
    "session_info_update": up.SessionInfoUpdate,
    "usage_update": up.UsageUpdate,
    "notice": up.Notice,
    "compaction_update": up.CompactionUpdate,
    "compaction_summary_chunk": up.CompactionSummaryChunk,
    "subagent_update": up.SubagentUpdate,
    "replay_complete": up.ReplayComplete,
}
_ROUTE = ("senderSessionId", "recipientSessionId", "senderMessageId", "recipientMessageId")
_TOOL_KINDS = frozenset("read edit delete move search execute think fetch switch_mode other".split())


class _Form(NamedTuple):
    """How one kind is read in one version. `rewrite` mends the update first, and `finish` the event."""

    build: Hook
    keys: frozenset[str]
    rewrite: Callable[[_Update], _Update] | None
    finish: Callable[[Any, _Update], Any] | None


def decode_update(
    session_id: str, update: _Update, connection: Connection, own: Mapping[str, type]
) -> list[Event]:
    kind = update["sessionUpdate"]
    if kind not in UPDATE_KINDS:
        extension = decode_extension(session_id, update, own)
        return [extension, *read_extension(session_id, update, connection)]
    build, keys, rewrite, finish = _form(kind, connection.v2)
    if rewrite:
        update = rewrite(update)
    event = build(update)
    event.__dict__["session_id"] = session_id
    events = [finish(event, update) if finish else event]
    if "_meta" in update:
        events += read_meta(events[0], update["_meta"], connection)
    if type(event) is up.MessageChunk and type(event.content) is UnknownContent and not connection.v2:
        events += unknown_blocks([event.content])
    if not keys.issuperset(update):
        extra = {key: value for key, value in update.items() if key not in keys and value is not None}
        events += [up.ExtraFields(session_id, kind, Json.of(extra))] if extra else []
    return events


def decode_extension(session_id: str, update: _Update, own: Mapping[str, type]) -> up.ExtensionUpdate:
    kind = update["sessionUpdate"]
    if not isinstance(kind, str):
        raise TypeError("expected a string")
    value = structure_own(update, own[kind]) if kind in own else None
    return up.ExtensionUpdate(session_id, kind, Json.of(update), value)


def unknown_blocks(blocks: Iterable[Block]) -> list[Event]:
    """v1's set of blocks is closed, so one outside it may be text that no view would show."""
    for block in blocks:
        if isinstance(block, UnknownContent) and not block.type.startswith("_"):
            doubt = "a block of the unknown type {!r} is kept, but only the JSON export shows what it holds"
            return [Diagnostic("unknown-content", doubt.format(block.type[:80]))]
    return []


@functools.cache
def _form(kind: str, v2: bool) -> _Form:
    cls = UPDATE_KINDS[kind]
    is_v1_tool = cls is up.ToolUpdate and not v2
    build = update_hook(
        cls,
        null_keeps=is_v1_tool,
        session_id="",
        role=_ROLES.get(kind.removesuffix("_chunk")),
        splits=not v2,
        merges_meta=v2,
        announced=kind == "tool_call",
        keyed=kind != "plan",
    )
    keys = frozenset({"sessionUpdate", *wire_names(cls).values()})
    if cls is up.MessageUpdate:
        return _Form(build, keys.union(_ROUTE), None, _with_route)
    rewrite = (
        _known_tool_kind if is_v1_tool else {"plan": _keyed_plan, "current_mode_update": _mode}.get(kind)
    )
    return _Form(build, keys, rewrite, _with_null_cost if cls is up.UsageUpdate and v2 else None)


def _known_tool_kind(update: _Update) -> _Update:
    kind = update.get("kind")
    if isinstance(kind, str) and kind not in _TOOL_KINDS:
        return {**update, "kind": "other", "unknownKind": kind}
    return update


def _keyed_plan(update: _Update) -> _Update:
    rest = {key: value for key, value in update.items() if key != "entries"}
    return {**rest, "plan": {"planId": "main", "entries": update.get("entries")}}


def _mode(update: _Update) -> _Update:
    """The spec's own example says `modeId`."""
    return {"currentModeId" if key == "modeId" else key: value for key, value in update.items()}


def _with_route(event: up.MessageUpdate, update: _Update) -> up.MessageUpdate:
    route = {key: update[key] for key in _ROUTE if update.get(key) is not None}
    return evolve(event, route=Json.of(route)) if route else event


def _with_null_cost(event: up.UsageUpdate, update: _Update) -> up.UsageUpdate:
    return evolve(event, clears_cost=True) if update.get("cost", ...) is None else event
