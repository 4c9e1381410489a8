"""A turn's items in the document."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from acp_timeline.events import TextBlock
from acp_timeline.events.copying import changed
from acp_timeline.reducer import (
    Compaction,
    Elicitation,
    Item,
    Message,
    Permission,
    Plan,
    Subagent,
    Supplement,
    Task,
    ToolCall,
    Turn,
)
from acp_timeline.reducer.items import is_blank

from .derived import changed_paths, duration, outcome_of, restates
from .file_context import FileContext
from .lazy import Lazy, Rearranged, Rows, fields_of, opened
from .types import Data, MessageKind

_MESSAGE_KINDS: dict[str, MessageKind] = {
    "agent": "message",
    "thought": "thought",
    "user": "user_message",
    "session": "session_message",
}
_MESSAGE_KEYS = ("message_id", "parent_tool_call_id", "line", "time", "late", "meta")
_AS_SENT = FileContext(None)
_message_fields = attrgetter(*_MESSAGE_KEYS)
# The items whose fields are exported under their own names.
PLAIN_KINDS = {
    Permission: "permission",
    Elicitation: "elicitation",
    Compaction: "compaction",
    Subagent: "subagent",
    Task: "task",
}


def items(turn: Turn, files: FileContext) -> Rows | Rearranged:
    """The turn's items and its supplements, in order. Blank messages are left out."""
    rows = Rows(item_row, turn.items, (turn.replayed, files), False, True, files.affects_item)
    return (
        Rearranged(rows, turn.recovered, partial(_from, turn, rows))
        if turn._blanks or turn.recovered
        else rows
    )


def _from(turn: Turn, rows: Rows, first: int) -> tuple[tuple[Any, ...], list[Lazy]]:
    after: dict[int | None, list[Lazy]] = {}
    for each in turn.supplements:
        call = _last_call(turn, each.after_tool) if each.after_tool else None
        after.setdefault(call, []).append(Lazy(supplement_item, (each,), id=each.id))
    shown, blanks_before = [], turn._blanks
    for place in range(first, len(turn.items)):
        if isinstance(item := turn.items[place], Message) and is_blank(item):
            blanks_before -= 1
        else:
            shown += [rows.at(place), *after.pop(place, ())]
    shown += after.pop(None, ())
    earlier = [(place, each.id) for place in after for each in after[place]]
    return (first - blanks_before + len(earlier), *earlier), shown


def _last_call(turn: Turn, tool_call_id: str) -> int | None:
    """The index of the last call with this id, or of a wrapper's inner call, whose id contains this id."""
    for place in reversed(range(len(turn.items))):
        if (
            isinstance(item := turn.items[place], ToolCall)
            and f":{tool_call_id}:" in f":{item.tool_call_id}:"
        ):
            return place
    return None


def supplement_item(supplement: Supplement) -> Data:
    return {"kind": "supplement", "id": supplement.id, "parent_tool_call_id": None, **opened(supplement)}


def item_row(every: Sequence[Item], place: int, replayed: bool, files: FileContext) -> Lazy:
    item = every[place]
    if isinstance(item, Message):
        restated = restates(every[place - 1] if place else None, item)
        return Lazy(_message, (item,), (restated, replayed, files), id=item.id)
    return Lazy(_item, (item,), id=item.id)


def _item(item: Item) -> Data:
    fields = fields_of(item)
    if isinstance(item, ToolCall):
        derived = {
            "duration": duration(item.time, item.ended_at),
            "permission": item.permission,
            "waits": item.waits,
        }
        return {**fields, "kind": "tool", "tool_kind": item.kind, **derived, "changed": changed_paths(item)}
    if isinstance(item, Plan):
        kind = "removed_plan" if fields.pop("removed") else "plan"
        return {"id": item.id, "kind": kind, **opened(fields.pop("plan")), **fields}
    if isinstance(item, Permission):
        fields["verdict"] = item.verdict
    elif isinstance(item, Subagent):
        fields["outcome"] = outcome_of(item)
    return {"id": item.id, "kind": PLAIN_KINDS[type(item)], **fields}


def _message(message: Message, restated: bool, replayed: bool, files: FileContext) -> Data:
    has_blocks = bool(message.blocks or message.tail_extra)
    files = files if message.role == "agent" else _AS_SENT
    data: Data = {"id": message.id, "kind": _MESSAGE_KINDS[message.role]}
    if has_blocks:
        sent = message.text
        data["text"] = files.shown(sent, replayed)
        data |= {"sent_text": sent} if data["text"] != sent else {}
    else:
        data |= files.text_keys(message.tail, replayed)
    if restated or not data["text"]:
        # Change the kind, so that joining the text of every `message` gives what a reader should see.
        data |= {"kind": "restated" if restated else "content", "role": data["kind"]}
    data.update(zip(_MESSAGE_KEYS, _message_fields(message), strict=False))
    if message.route:
        data["route"] = message.route
    if has_blocks:
        data["content"] = [
            changed(block, text=files.shown(block.text, replayed)) if isinstance(block, TextBlock) else block
            for block in message.content
        ]
    return data
