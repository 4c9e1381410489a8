"""Mistral Vibe: tool names, and tokens as a running total of the session."""

from ..connection import Connection
from ..copying import changed
from ..json_values import Json
from ..updates import Update, UsageUpdate
from .dialect import Dialect, Fields, Updates, tool_name

_COUNTS = {
    "totalTokens": "totalTokens",
    "promptTokens": "inputTokens",
    "completionTokens": "outputTokens",
    "cachedTokens": "cachedReadTokens",
}


def _totals(event: Update, meta: Fields, connection: Connection) -> Updates:
    """Read the token totals from a `usage_update`. Vibe also sends them on a load and in a failed turn."""
    if not isinstance(event, UsageUpdate):
        return (event,)
    connection.usage_scope = "running total"
    totals = {ours: meta[theirs] for theirs, ours in _COUNTS.items() if theirs in meta}
    return (changed(event, tokens=Json.of(totals)),)


DIALECT = Dialect(
    meta={"lastTurnTotalTokens": _totals, "tool_name": tool_name},
    harmless_loads={"@mistralai/mistral-vibe": True},
)
