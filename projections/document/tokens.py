"""The tokens that a turn really used, in the terms that other tools use."""

from attrs import frozen

from acp_timeline.events.internals import as_count, dig
from acp_timeline.reducer import Compaction, Message, Plan, ToolCall, Turn


@frozen
class Tokens:
    """`input` includes the cache's reads and writes, and `output` includes reasoning.

    `requests` is how many times the model was asked, where that is known.
    """

    total: int | None
    input: int | None
    output: int | None
    cache_read: int | None
    cache_write: int | None
    requests: int | None = None


def tokens_of(turn: Turn) -> Tokens | None:
    """None where the agent gave no figure, or one that is known to count something else."""
    scope = turn.counting.scope if turn.counting else "turn"
    sent = (turn.counting and turn.counting.better) or turn.usage
    if sent is None or scope == "context" or (scope == "last request" and _asked_again(turn)):
        return None
    usage, names = sent.value, ("total", "input", "output", "cachedRead", "cachedWrite", "thought")
    total, given, written, read, stored, thought = (as_count(dig(usage, f"{name}Tokens")) for name in names)
    # Agents differ on whether cache and reasoning are counted apart. The total tells.
    cached = (read or 0) + (stored or 0)
    spare = cached if total is None else total - (given or 0) - (written or 0)
    if given is not None and cached <= spare:
        given, spare = given + cached, spare - cached
    if written is not None and thought and thought <= spare:
        written += thought
    return Tokens(total, given, written, read, stored, 1 if scope == "last request" else None)


def _asked_again(turn: Turn) -> bool:
    """After each of these, the model gets a new request."""
    return any(
        isinstance(item, ToolCall | Plan | Compaction) or (isinstance(item, Message) and item.role == "user")
        for item in turn.items
    )
