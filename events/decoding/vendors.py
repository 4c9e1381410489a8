"""Where decoding asks the dialects, and the classes that the user gave for a vendor's updates."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..base import Event
from ..connection import Connection
from ..content import Counting, TextBlock
from ..copying import changed, maker
from ..dialects import BUILT_IN
from ..dialects.dialect import Dialect, combined
from ..json_values import Json
from ..updates import ExtensionUpdate, MessageChunk, MessageUpdate, Update
from .structure import structure_own

_new_counting = maker(Counting)


class Vendors:
    def __init__(self, dialects: Iterable[Dialect] = (), classes: Mapping[str, type] | None = None) -> None:
        self.own = tuple(dialects)
        self.tables = combined([BUILT_IN, *self.own]) if self.own else BUILT_IN
        self.classes = dict(classes or {})
        self._meta_keys, self._mark_starts = frozenset(self.tables.meta), tuple(self.tables.marks)

    def extension(self, session_id: str, update: dict[str, Any]) -> ExtensionUpdate:
        kind = update["sessionUpdate"]
        if not isinstance(kind, str):
            raise TypeError("expected a string")
        value = structure_own(update, self.classes[kind]) if kind in self.classes else None
        return ExtensionUpdate(session_id, kind, Json.of(update), value)

    def with_meta(self, event: Update, meta: Any, connection: Connection) -> list[Event]:
        """The event as its `_meta` completes it, and then those that follow from that."""
        events: list[Event] = []
        if isinstance(meta, dict) and not self._meta_keys.isdisjoint(meta):
            for key, read in self.tables.meta.items():
                if key in meta:
                    fields = meta[key] if isinstance(meta[key], dict) else {"value": meta[key]}
                    event, *more = read(event, fields, connection)
                    events += more
        return [event, *events]

    def as_mark(self, event: MessageChunk | MessageUpdate) -> Update:
        """The user's words or, where the agent wrote them itself, what they stand for."""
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

    def counting(self, ending: dict[str, Any], connection: Connection) -> Counting | None:
        """None where a turn's `usage` can be taken as it is."""
        if isinstance(meta := ending.get("_meta"), dict):
            for key, read in self.tables.counts.items():
                if isinstance(meta.get(key), dict) and (better := read(meta[key])):
                    return _new_counting("turn", better)
        return None if connection.usage_scope == "turn" else _new_counting(connection.usage_scope)
