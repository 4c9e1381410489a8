"""A turn's tokens, in the terms that other tools use."""

from typing import Any

from attrs import frozen

from acp_timeline.events.internals import dig

from ..document.types import Turn


@frozen
class Tokens:
    """`input` includes the cache's reads and writes, and `output` includes reasoning."""

    total: int | None
    input: int | None
    output: int | None
    cache_read: int | None
    cache_write: int | None


def tokens_of(turn: Turn) -> Tokens:
    """Agents differ on whether cache and reasoning are counted apart. The total tells."""
    names = ("total", "input", "output", "cachedRead", "cachedWrite", "thought")
    total, sent, written, read, stored, thought = (token_count(turn["usage"], name) for name in names)
    cached = (read or 0) + (stored or 0)
    spare = cached if total is None else total - (sent or 0) - (written or 0)
    if sent is not None and cached <= spare:
        sent, spare = sent + cached, spare - cached
    if written is not None and thought and thought <= spare:
        written += thought
    return Tokens(total, sent, written, read, stored)


def token_count(usage: Any, name: str) -> int | None:
    value = dig(usage, f"{name}Tokens")
    return value if type(value) is int and 0 <= value < 2**53 else None
