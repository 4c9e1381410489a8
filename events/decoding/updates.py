"""Decodes one `session/update` into events, which are the same for v1 and v2."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from attrs import frozen

from .. import updates as up
from ..base import Diagnostic, Event
from ..connection import Connection
from ..content import Block, UnknownContent
from ..copying import changed, maker
from ..dialects.launches import during_launch
from ..framing.frame import Frame
from ..json_values import Json
from .structure import Hook, draft_hook, wire_names
from .vendors import Vendors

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
_new_extra = maker(up.ExtraFields)
_ROUTE = ("senderSessionId", "recipientSessionId", "senderMessageId", "recipientMessageId")
_TOOL_KINDS = frozenset("read edit delete move search execute think fetch switch_mode other".split())


@frozen
class _Form:
    """How to decode one kind of update in one protocol version.

    `rewrite` adjusts the JSON before decoding, and `finish` adjusts the draft event afterwards.
    """

    cls: type
    fill: Hook
    keys: frozenset[str]
    rewrite: Callable[[_Update], _Update] | None
    finish: Callable[[Any, _Update], None] | None
    is_users: bool


def decode_update(
    session_id: str,
    update: _Update,
    connection: Connection,
    vendors: Vendors,
    at: Frame | Event,
    sent: bytes | None = None,
) -> list[Event]:
    """The update's own event comes first, and has the line and time of `at`."""
    kind = update["sessionUpdate"]
    if (form := _FORMS[connection.v2][kind]) is None:
        extension, read = (
            changed(vendors.extension(session_id, update), sent=sent),
            vendors.tables.updates.get(kind),
        )
        return [extension, *(read(session_id, update, connection) if read else ())]
    if form.rewrite:
        update = form.rewrite(update)
    event = form.fill(update)
    event.session_id, event.sent = session_id, sent
    event.line, event.sender, event.time = at.line, "agent", at.time
    if form.finish:
        form.finish(event, update)
    if form.cls is up.StateUpdate and event.stop_reason:
        event.counting = vendors.counting(update, connection)
        event.error = event.error or vendors.failure(update)
    event.__class__ = form.cls
    events: list[Any] = [event]
    if "_meta" in update or "rawInput" in update or "rawOutput" in update:
        vendors.correct(events, update, connection)
    if connection.launches:
        events[0] = during_launch(events[0], connection)
    if form.is_users:
        events[0] = vendors.as_mark(events[0])
    if type(event) is up.MessageChunk and type(event.content) is UnknownContent and not connection.v2:
        events += unknown_blocks([event.content])
    if not form.keys.issuperset(update):
        extra = {key: value for key, value in update.items() if key not in form.keys and value is not None}
        if extra:
            events.append(
                _new_extra(session_id, kind, Json.of(extra), line=at.line, sender="agent", time=at.time)
            )
    return events


def unknown_blocks(blocks: Iterable[Block]) -> list[Event]:
    """Report a block type that v1 does not define, since it may hold text that no view would show."""
    for block in blocks:
        if isinstance(block, UnknownContent) and not block.type.startswith("_"):
            doubt = "a block of the unknown type {!r} is kept, but only the JSON export shows what it holds"
            return [Diagnostic("unknown-content", doubt.format(block.type[:80]))]
    return []


class _Forms(dict[str, _Form | None]):
    """One version's form for each kind, made when it is first needed. An unknown kind has none."""

    def __init__(self, v2: bool) -> None:
        self._v2 = v2

    def __missing__(self, kind: str) -> _Form | None:
        return self.setdefault(kind, _form(kind, self._v2)) if kind in UPDATE_KINDS else None


_FORMS = _Forms(v2=False), _Forms(v2=True)


def _form(kind: str, v2: bool) -> _Form:
    cls = UPDATE_KINDS[kind]
    is_v1_tool = cls is up.ToolUpdate and not v2
    fill = draft_hook(
        cls,
        null_keeps=is_v1_tool,
        role=_ROLES.get(kind.removesuffix("_chunk")),
        splits=not v2,
        merges_meta=v2,
        announced=kind == "tool_call",
        keyed=kind != "plan",
    )
    keys = frozenset({"sessionUpdate", *wire_names(cls).values()})
    if cls is up.MessageUpdate:
        return _Form(cls, fill, keys.union(_ROUTE), None, _add_route, kind == "user_message")
    rewrite = (
        _known_tool_kind if is_v1_tool else {"plan": _keyed_plan, "current_mode_update": _mode}.get(kind)
    )
    finish = _note_null_cost if v2 and cls is up.UsageUpdate else None
    return _Form(cls, fill, keys, rewrite, finish, kind == "user_message_chunk")


def _known_tool_kind(update: _Update) -> _Update:
    kind = update.get("kind")
    if isinstance(kind, str) and kind not in _TOOL_KINDS:
        return {**update, "kind": "other", "unknownKind": kind}
    return update


def _keyed_plan(update: _Update) -> _Update:
    rest = {key: value for key, value in update.items() if key != "entries"}
    return {**rest, "plan": {"planId": "main", "entries": update.get("entries")}}


def _mode(update: _Update) -> _Update:
    """Accept `modeId` for `currentModeId`, because the spec's own example uses it."""
    return {"currentModeId" if key == "modeId" else key: value for key, value in update.items()}


def _add_route(draft: Any, update: _Update) -> None:
    route = {key: update[key] for key in _ROUTE if update.get(key) is not None}
    draft.route = Json.of(route) if route else None


def _note_null_cost(draft: Any, update: _Update) -> None:
    draft.clears_cost = update.get("cost", ...) is None
