"""Applies the dialects during decoding, and the classes that the caller gave for a vendor's updates."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..base import Diagnostic
from ..connection import Connection
from ..content import Counting, RpcError, TextBlock, UsageScope
from ..copying import changed, maker
from ..dialects import BUILT_IN
from ..dialects.dialect import Dialect, combined
from ..json_values import Json
from ..requests import Handshake
from ..updates import ExtensionUpdate, MessageChunk, MessageUpdate, Update
from .structure import MALFORMED, structure_own

_new_counting = maker(Counting)


class Vendors:
    def __init__(self, dialects: Iterable[Dialect] = (), classes: Mapping[str, type] | None = None) -> None:
        self.own = tuple(dialects)
        self.tables = combined([BUILT_IN, *self.own]) if self.own else BUILT_IN
        self.classes = dict(classes or {})
        self._mark_starts = tuple(self.tables.marks)
        tables = {"rawInput": self.tables.inputs, "rawOutput": self.tables.outputs, "_meta": self.tables.meta}
        self._corrections = [
            (name, frozenset(table), table, list(table).index) for name, table in tables.items()
        ]

    def extension(self, session_id: str, update: dict[str, Any]) -> ExtensionUpdate:
        kind = update["sessionUpdate"]
        if not isinstance(kind, str):
            raise TypeError("expected a string")
        value = structure_own(update, self.classes[kind]) if kind in self.classes else None
        return ExtensionUpdate(session_id, kind, Json.of(update), value)

    def correct(self, events: list[Any], update: dict[str, Any], connection: Connection) -> None:
        """Replace the first event with what the dialects make of it, and append the events that they add."""
        for name, keys, table, rank in self._corrections:
            if name in update and isinstance(given := update[name], dict) and not keys.isdisjoint(given):
                for key in sorted(keys.intersection(given), key=rank):
                    fields = given[key] if isinstance(given[key], dict) else {**given, "value": given[key]}
                    try:
                        events[0], *more = table[key](events[0], fields, connection)
                    except MALFORMED as error:  # The standard part of the update is still good.
                        cause = f"the dialect could not read {name}.{key}: {error!r:.200}"
                        more = [Diagnostic("malformed", cause)]
                    events += more

    def as_mark(self, event: MessageChunk | MessageUpdate) -> Update:
        """If the user message is really a marker that the agent wrote, return its event, else the message."""
        blocks = event.content if isinstance(event.content, tuple) else (event.content,)
        if (
            len(blocks) == 1
            and type(block := blocks[0]) is TextBlock
            and block.text.startswith(self._mark_starts)
        ):
            for start, read in self.tables.marks.items():
                if block.text.startswith(start) and (mark := read(event.session_id, block.text)):
                    return changed(mark, sent=event.sent, parent_tool_call_id=event.parent_tool_call_id)
        return event

    def scope_of(self, agent: Handshake) -> UsageScope:
        name, major = (agent.name or "").lower(), (agent.version or "").partition(".")[0]
        return self.tables.scopes.get(f"{name} {major}") or self.tables.scopes.get(name, "turn")

    def failure(self, ending: dict[str, Any]) -> RpcError | None:
        """The error in the `_meta` of the response or state update that ends a turn, if there is one."""
        if isinstance(meta := ending.get("_meta"), dict):
            for key, read in self.tables.failures.items():
                if isinstance(meta.get(key), dict):
                    return read(meta[key])
        return None

    def counting(self, ending: dict[str, Any], connection: Connection) -> Counting | None:
        """What the dialects know about the `usage` of a turn's ending, or None if they know nothing."""
        if isinstance(meta := ending.get("_meta"), dict):
            for key, read in self.tables.counts.items():
                fields = meta.get(key)
                if isinstance(fields, dict) and (better := read({"usage": ending.get("usage"), **fields})):
                    return _new_counting("turn", better)
        return None if connection.usage_scope == "turn" else _new_counting(connection.usage_scope)
