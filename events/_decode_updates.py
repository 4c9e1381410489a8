"""One `session/update` into events. The differences between v1 and v2 end here."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from ._base import KEEP, Diagnostic, Event, Side
from ._content import Block, UnknownContent
from ._json import Json, dig, dig_text
from ._structure import hook_for, structure_own, wire_names
from ._updates import (
    CommandsUpdate,
    CompactionSummaryChunk,
    CompactionUpdate,
    ConfigOptionsUpdate,
    ExtensionUpdate,
    ExtraFields,
    MessageChunk,
    MessageUpdate,
    ModeUpdate,
    Notice,
    PlanRemoved,
    PlanUpdate,
    ReplayComplete,
    Role,
    SessionInfoUpdate,
    StateUpdate,
    SubagentUpdate,
    TerminalOutputChunk,
    TerminalUpdate,
    ToolContentChunk,
    ToolUpdate,
    Update,
    UsageUpdate,
)


class Place(TypedDict):
    line: int | None
    sender: Side | None
    time: float | None


_MESSAGE_ROLES: dict[str, Role] = {
    "user_message": "user",
    "agent_message": "agent",
    "agent_thought": "thought",
    "session_message": "session",
}
CHUNK_ROLES = {f"{kind}_chunk": role for kind, role in _MESSAGE_ROLES.items()}

UPDATE_KINDS: dict[str, type[Update]] = {
    **dict.fromkeys(CHUNK_ROLES, MessageChunk),
    **dict.fromkeys(_MESSAGE_ROLES, MessageUpdate),
    "tool_call": ToolUpdate,
    "tool_call_update": ToolUpdate,
    "tool_call_content_chunk": ToolContentChunk,
    "terminal_update": TerminalUpdate,
    "terminal_output_chunk": TerminalOutputChunk,
    "plan": PlanUpdate,
    "plan_update": PlanUpdate,
    "plan_removed": PlanRemoved,
    "state_update": StateUpdate,
    "available_commands_update": CommandsUpdate,
    "config_option_update": ConfigOptionsUpdate,
    "current_mode_update": ModeUpdate,
    "session_info_update": SessionInfoUpdate,
    "usage_update": UsageUpdate,
    "notice": Notice,
    "compaction_update": CompactionUpdate,
    "compaction_summary_chunk": CompactionSummaryChunk,
    "subagent_update": SubagentUpdate,
    "replay_complete": ReplayComplete,
}
_ROUTE = ("senderSessionId", "recipientSessionId", "senderMessageId", "recipientMessageId")
_TOOL_KINDS = (
    "read",
    "edit",
    "delete",
    "move",
    "search",
    "execute",
    "think",
    "fetch",
    "switch_mode",
    "other",
)


def decode_update(
    session_id: str, update: dict[str, Any], place: Place, v2: bool, own: Mapping[str, type]
) -> list[Event]:
    kind = update["sessionUpdate"]
    if not isinstance(kind, str):
        raise TypeError("expected a string")
    cls = UPDATE_KINDS.get(kind)
    if cls is None:
        value = structure_own(update, own[kind]) if kind in own else None
        return [ExtensionUpdate(session_id, kind, Json.of(update), value, **place)]

    fields, extra = _split(_in_one_vocabulary(kind, update, v2), cls)
    fields["$session_id"], fields["$merges_meta"] = session_id, v2
    fields["$line"], fields["$sender"], fields["$time"] = place["line"], place["sender"], place["time"]
    if cls is ToolUpdate:
        fields["$announced"] = kind == "tool_call"
    elif cls is MessageChunk:
        fields["$role"], fields["$splits"] = CHUNK_ROLES[kind], not v2
    elif cls is MessageUpdate:
        route = {key: extra.pop(key) for key in _ROUTE if key in extra}
        fields["$role"], fields["$route"] = _MESSAGE_ROLES[kind], Json.of(route) if route else None
    elif cls is PlanUpdate:
        fields["$keyed"] = kind != "plan"

    event = hook_for(cls)(fields)
    events: list[Event] = [event]
    if cls is ToolUpdate and "_meta" in fields:
        events += _terminal_in_meta(session_id, fields["_meta"], place)
    if cls is MessageChunk and not v2:
        events += unknown_blocks([event.content], place)
    if extra:
        events.append(ExtraFields(session_id, kind, Json.of(extra), **place))
    return events


def unknown_blocks(blocks: Iterable[Block], place: Place) -> list[Event]:
    """v1's set of blocks is closed, so one outside it may be text that no view would show."""
    types = [block.type for block in blocks if isinstance(block, UnknownContent) and block.type[:1] != "_"]
    doubt = "a block of the unknown type {!r} is kept, but only the JSON export shows what it holds"
    return [Diagnostic("unknown-content", doubt.format(each[:80]), **place) for each in types[:1]]


def _in_one_vocabulary(kind: str, update: dict[str, Any], v2: bool) -> dict[str, Any]:
    if not v2 and kind in ("tool_call", "tool_call_update"):
        if None in update.values():  # In v1, null keeps.
            update = {key: value for key, value in update.items() if value is not None}
        if update.get("kind", "other") not in _TOOL_KINDS and isinstance(update["kind"], str):
            return {**update, "kind": "other", "unknownKind": update["kind"]}
    elif kind == "plan":
        rest = {key: value for key, value in update.items() if key != "entries"}
        return {**rest, "plan": {"planId": "main", "entries": update.get("entries")}}
    elif kind == "current_mode_update" and "modeId" in update:  # The spec's own example says this.
        return {"currentModeId" if key == "modeId" else key: value for key, value in update.items()}
    return update


@functools.cache
def _keys(cls: type) -> frozenset[str]:
    return frozenset({"sessionUpdate", *(key for key in wire_names(cls).values() if key[0] != "$")})


def _split(update: dict[str, Any], cls: type) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields that `cls` has a place for, and the others."""
    keys = _keys(cls)
    if update.keys() <= keys:
        return update.copy(), {}
    fields = {key: value for key, value in update.items() if key in keys}
    return fields, {key: value for key, value in update.items() if key not in keys and value is not None}


def text_as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _terminal_in_meta(session_id: str, meta: Any, place: Place) -> list[Event]:
    """Before v2 had terminals of its own, agents came to stream them in a tool's `_meta`."""
    events: list[Event] = []
    if terminal := dig_text(meta, "terminal_info", "terminal_id"):
        cwd = dig_text(meta, "terminal_info", "cwd") or KEEP
        events.append(TerminalUpdate(session_id, terminal, cwd=cwd, announced=True, **place))
    for key in ("terminal_output", "terminal_output_delta"):
        if (terminal := dig_text(meta, key, "terminal_id")) and (data := dig_text(meta, key, "data")):
            events.append(TerminalOutputChunk(session_id, terminal, text_as_bytes(data), **place))
    if terminal := dig_text(meta, "terminal_exit", "terminal_id"):
        status = {
            "exitCode": dig(meta, "terminal_exit", "exit_code"),
            "signal": dig(meta, "terminal_exit", "signal"),
        }
        events.append(TerminalUpdate(session_id, terminal, exit_status=Json.of(status), **place))
    return events
