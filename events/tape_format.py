"""Constants for writing and reading our own recordings. It imports nothing, so that `record` starts fast."""

from typing import Any

MAX_LINE = 64 * 2**20
# The largest time in seconds. A larger number is read as milliseconds or a smaller unit.
TIME_LIMIT = 1e11

# Our own notifications are stored among the wire's messages. Neither side sent them, so their `dir` is null.
NOTE_PREFIX = "_acp_timeline/"
LEFT_OUT, DISCONNECTED, OWN_EVENT = (
    f"{NOTE_PREFIX}left_out",
    f"{NOTE_PREFIX}disconnected",
    f"{NOTE_PREFIX}event",
)
# In a cut from several windows: the messages that follow passed on the connection with this number.
CONNECTION = f"{NOTE_PREFIX}connection"
# In a cut: the current turn was later undone, by a rewind that the cut cannot include.
UNDONE = f"{NOTE_PREFIX}undone"


def note(method: str, **params: Any) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "method": method, "params": params}
