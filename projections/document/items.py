"""A turn's items in the document."""

from collections.abc import Sequence

from acp_timeline.events import TextBlock
from acp_timeline.events.internals import changed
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
from acp_timeline.reducer.internals import is_blank

from .lazy import Growing, Lazy, Rows, fields_of, opened
from .rules import Directives, changed_paths, duration, outcome_of, restates
from .types import Data, MessageKind

_MESSAGE_KINDS: dict[str, MessageKind] = {
    "agent": "message",
    "thought": "thought",
    "user": "user_message",
    "session": "session_message",
}
# The items whose fields are their keys.
PLAIN_KINDS = {
    Permission: "permission",
    Elicitation: "elicitation",
    Compaction: "compaction",
    Subagent: "subagent",
    Task: "task",
}


def items(turn: Turn, directives: Directives) -> Rows | Lazy:
    """The native items, less blank messages, with the supplements among them."""
    rows = Rows(item_row, turn.items, (turn.replayed, directives))
    return Lazy(_rearranged, (turn, rows)) if turn._blanks or turn.recovered else rows


def _rearranged(turn: Turn, rows: Rows) -> list[Lazy]:
    after: dict[int | None, list[Lazy]] = {}
    for each in turn.supplements:
        call = _last_call(turn, each.after_tool) if each.after_tool else None
        after.setdefault(call, []).append(Lazy(supplement_item, (each,), id=each.id))
    shown = []
    for place, item in enumerate(turn.items):
        if not (isinstance(item, Message) and is_blank(item)):
            shown += [rows.at(place), *after.get(place, ())]
    return shown + after.get(None, [])


def _last_call(turn: Turn, tool_call_id: str) -> int | None:
    """The place of the call itself or, if it only wraps another whose id holds its own, of that one."""
    calls = ((place, item) for place, item in enumerate(turn.items) if isinstance(item, ToolCall))
    return max(
        (place for place, call in calls if f":{tool_call_id}:" in f":{call.tool_call_id}:"), default=None
    )


def supplement_item(supplement: Supplement) -> Data:
    return {"kind": "supplement", "id": supplement.id, "parent_tool_call_id": None, **opened(supplement)}


def item_row(every: Sequence[Item], place: int, replayed: bool, directives: Directives) -> Lazy:
    item = every[place]
    if isinstance(item, Message):
        restated = restates(every[place - 1] if place else None, item)
        return Lazy(_message, (item,), (restated, replayed, directives), id=item.id)
    return Lazy(_item, (item,), id=item.id)


def _item(item: Item) -> Data:
    fields = fields_of(item)
    if isinstance(item, ToolCall):
        derived = {"duration": duration(item.time, item.ended_at), "permission": item.permission}
        return {**fields, "kind": "tool", "tool_kind": item.kind, **derived, "changed": changed_paths(item)}
    if isinstance(item, Plan):
        kind = "removed_plan" if fields.pop("removed") else "plan"
        return {"id": item.id, "kind": kind, **opened(fields.pop("plan")), **fields}
    if isinstance(item, Permission):
        fields["verdict"] = item.verdict
    elif isinstance(item, Subagent):
        fields["outcome"] = outcome_of(item)
    return {"id": item.id, "kind": PLAIN_KINDS[type(item)], **fields}


def _message(message: Message, restated: bool, replayed: bool, directives: Directives) -> Data:
    hides, has_blocks = directives.may_hide(message), bool(message.blocks or message.tail_extra)
    data: Data = {"id": message.id, "kind": _MESSAGE_KINDS[message.role], "text": ""}
    if hides or has_blocks:
        sent = message.text
        data["text"] = directives.hide(sent, replayed) if hides else sent
        data |= {"sent_text": sent} if data["text"] != sent else {}
    elif message.tail:
        data["text"] = Growing(message.tail)
    if restated or not data["text"]:
        # So that joining the text of every `message` gives what a reader should see.
        data |= {"kind": "restated" if restated else "content", "role": data["kind"]}
    for key in ("message_id", "parent_tool_call_id", "line", "time", "late", "meta"):
        data[key] = getattr(message, key)
    if message.route:
        data["route"] = message.route
    if has_blocks:
        data["content"] = [
            changed(block, text=directives.hide(block.text, replayed))
            if hides and isinstance(block, TextBlock)
            else block
            for block in message.content
        ]
    return data
