"""What the writers of our own recordings share with their readers. It is light, for `record`'s sake."""

from typing import Any

MAX_LINE = 64 * 2**20
# In seconds. A larger number counts a smaller unit.
TIME_LIMIT = 1e11

# Our own notifications stand among the wire's messages. Neither side sent them, so their `dir` is null.
NOTE_PREFIX = "_acp_timeline/"
LEFT_OUT, DISCONNECTED, OWN_EVENT = (
    f"{NOTE_PREFIX}left_out",
    f"{NOTE_PREFIX}disconnected",
    f"{NOTE_PREFIX}event",
)
# In a cut from several windows: the messages that follow passed on the connection with this number.
CONNECTION = f"{NOTE_PREFIX}connection"


def note(method: str, **params: Any) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "method": method, "params": params}
