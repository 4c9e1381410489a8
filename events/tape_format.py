"""Constants for writing and reading our own recordings. It imports nothing, so that `record` starts fast."""

from typing import Any

MAX_LINE = 64 * 2**20
# The largest time in seconds. A larger number is read as milliseconds or a smaller unit.
TIME_LIMIT = 1e11

# This library records its own notifications among the ACP messages. They have no sender, so `dir` is null.
NOTE_PREFIX = "_acp_timeline/"
LEFT_OUT, DISCONNECTED, OWN_EVENT = (
    f"{NOTE_PREFIX}left_out",
    f"{NOTE_PREFIX}disconnected",
    f"{NOTE_PREFIX}event",
)
# Written by `cut` when it mixes connections: gives the connection number of the messages that follow.
CONNECTION = f"{NOTE_PREFIX}connection"
# Written by `cut`: the current turn was later undone, by a rewind that the output cannot include.
UNDONE = f"{NOTE_PREFIX}undone"


def note(method: str, **params: Any) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "method": method, "params": params}
