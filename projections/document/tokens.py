"""The tokens that a turn used, in the terms that other tools use."""

from attrs import frozen

from acp_timeline.events import Counting
from acp_timeline.reducer import Turn
from acp_timeline.reducer.token_counts import counts_in, is_one_request, most_requests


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
    """The turn's tokens. None if the agent reported none, or its counts do not cover exactly this turn."""
    counting = turn.counting or Counting()
    usage = counting.better or (turn.usage if counting.scope in ("turn", "last request") else None)
    counts = counts_in(usage)
    if not counts or (turn.cancelled and not any(counts.values())):
        return None
    is_as_sent = counts.get("totalTokens") == counts_in(turn.usage).get("totalTokens")
    is_last_request = counting.scope == "last request" or (
        counting.scope == "turn" and is_as_sent and is_one_request(usage, turn)
    )
    if is_last_request and most_requests(turn) > 1:
        return None
    return _from_counts(counts, 1 if is_last_request and any(counts.values()) else None)


def _from_counts(counts: dict[str, int], requests: int | None) -> Tokens:
    """Normalizes the counts so that the input includes cached tokens and the output includes reasoning.

    Some agents already include them and others do not. Comparing with the total shows which.
    """
    names = ("total", "input", "output", "cachedRead", "cachedWrite")
    total, given, written, read, stored = (counts.get(f"{name}Tokens") for name in names)
    cached, thought = (read or 0) + (stored or 0), counts.get("thoughtTokens", 0)
    if total is None:
        given, written = _with_part(given, cached), _with_part(written, thought)
        total = None if given is None or written is None else given + written
        return Tokens(total, given, written, read, stored, requests)
    spare = total - (given or 0) - (written or 0)
    if given is not None and cached <= spare and not (spare == thought != cached):
        given, spare = given + cached, spare - cached
    if written is not None and thought <= spare:
        written += thought
    return Tokens(total, given, written, read, stored, requests)


def _with_part(count: int | None, part: int) -> int | None:
    """`count` including `part`, when there is no total. None if `count` may or may not include it already."""
    return None if count is None or 0 < part <= count else count + part
