"""Everyday questions about a turn."""

from collections.abc import Iterator
from typing import Any

from acp_timeline.events import ChangeSet, Cost, TextDiff
from acp_timeline.reducer import Item, Message, Session, ToolCall, Turn


def restates(earlier: Item | None, item: Item) -> bool:
    """Some agents stream a reply without an id, then send all of it again with one."""
    return (
        isinstance(item, Message)
        and isinstance(earlier, Message)
        and earlier.message_id is None
        and item.message_id is not None
        and earlier.role == item.role
        and earlier.content == item.content
    )


def with_restated(turn: Turn) -> Iterator[tuple[Item, bool]]:
    """Each item, and whether it only restates the one before."""
    earlier = None
    for item in turn.items:
        yield item, restates(earlier, item)
        earlier = item


def final_answer(turn: Turn) -> str:
    """What the agent said after its last tool call. Empty if it said nothing then."""
    texts: list[str] = []
    for item, restated in with_restated(turn):
        if isinstance(item, ToolCall):
            texts = []
        elif isinstance(item, Message) and item.role == "agent" and item.text and not restated:
            texts.append(item.text)
    return "\n\n".join(texts)


def tool_calls(turn: Turn) -> list[ToolCall]:
    return [item for item in turn.items if isinstance(item, ToolCall)]


def changed_files(turn: Turn) -> list[str]:
    """The paths that completed tool calls say they changed, each once. Shell commands do not say."""
    paths: list[str | None] = []
    for tool in tool_calls(turn):
        if tool.status != "completed":
            continue
        named: list[str | None] = []
        for content in tool.content:
            if isinstance(content, TextDiff):
                named.append(content.path)
            elif isinstance(content, ChangeSet):
                for change in content.changes:
                    named += [change.old_path if change.operation == "move" else None, change.path]
        edits = tool.kind in ("edit", "delete", "move")
        paths += named or [location.path for location in tool.locations if edits]
    return [path for path in dict.fromkeys(paths) if path]


def usage(turn: Turn) -> dict[str, Any]:
    """The token counts that ended the turn, as sent. Some agents count the turn, others the session."""
    value = turn.usage.value if turn.usage else None
    return value if isinstance(value, dict) else {}


def cost(session: Session, turn: Turn) -> Cost | None:
    """How much the session's cumulative cost rose in a turn, if the agent told."""
    total = turn.context.cost if turn.context else None
    if total is None:
        return None
    contexts = (session.turns[place].context for place in reversed(range(session.place_of(turn.id) or 0)))
    before = next((context.cost for context in contexts if context and context.cost), None)
    return (
        Cost(total.amount - before.amount, total.currency)
        if before and before.currency == total.currency
        else total
    )


def duration(started: float | None, ended: float | None) -> float | None:
    return None if started is None or ended is None or ended < started else round(ended - started, 6)
