"""Values that are derived from the state. The document and the selectors share these rules."""

from collections.abc import Iterator
from datetime import UTC, datetime

from acp_timeline.events import ChangeSet, TextDiff
from acp_timeline.events.framing.stamps import EARLIEST_DATE
from acp_timeline.events.json_values import dig, dig_text
from acp_timeline.events.tape_format import TIME_LIMIT
from acp_timeline.reducer import Item, Message, Subagent, ToolCall, Turn

_OUTCOMES = {"error": "failed", "cancelled": "cancelled", "refusal": "refused"}


def restates(earlier: Item | None, item: Item) -> bool:
    """Whether `item` repeats `earlier`. Some agents stream a reply with no id, then resend it with one."""
    return (
        isinstance(item, Message)
        and isinstance(earlier, Message)
        and earlier.message_id is None
        and item.message_id is not None
        and (earlier.role, earlier.parent_tool_call_id) == (item.role, item.parent_tool_call_id)
        and (earlier.tail, earlier.tail_extra, earlier.blocks) == (item.tail, item.tail_extra, item.blocks)
    )


def with_restated(turn: Turn) -> Iterator[tuple[Item, bool]]:
    """Each item, and whether it only repeats the previous one."""
    earlier = None
    for item in turn.items:
        yield item, restates(earlier, item)
        earlier = item


def duration(started: float | None, ended: float | None) -> float | None:
    return None if started is None or ended is None or ended < started else round(ended - started, 6)


def date_of(time: float | None) -> datetime | None:
    """The date in UTC. None for a time that is relative to the start of a log."""
    return datetime.fromtimestamp(time, UTC) if time and EARLIEST_DATE <= time < TIME_LIMIT else None


def changed_paths(tool: ToolCall) -> list[str]:
    """The files that a call says it changed. Some agents end a refused call as completed."""
    if tool.status != "completed" or tool.permission == "rejected":
        return []
    named: list[str | None] = []
    for content in tool.content:
        if isinstance(content, TextDiff):
            named.append(content.path)
        elif isinstance(content, ChangeSet):
            for change in content.changes:
                named += [change.old_path if change.operation == "move" else None, change.path]
    if not named and tool.kind in ("edit", "delete", "move"):
        named += [location.path for location in tool.locations]
    return [path for path in dict.fromkeys(named) if path]


def outcome_of(pointer: Subagent) -> str | None:
    """How a subagent's run ended: `completed`, `failed`, `cancelled` or `refused`. None if unknown."""
    state = pointer.state.value if pointer.state else None
    if dig_text(state, "error", "message"):
        return "failed"
    return (
        _OUTCOMES.get(dig_text(state, "stopReason") or "", "completed")
        if dig(state, "state") == "idle"
        else None
    )
