"""Turn ids, such as `g1-t4`: the generation in which the turn was first seen, and a number.

Each load begins a generation. The number is usually the turn's place, so most turns need no index.
Applications store these ids in their journals, so the same traffic must always give the same ids.
"""

import functools
import re

from msgspec import Struct

from .containers.index import Index

_PARTS = re.compile(r"g([0-9]{1,18})-t([0-9]{1,18})b*")


class Numbering(Struct, frozen=True, gc=False):
    # The next turn's number is the count of turns plus `offset`, and at least `least`.
    offset: int = 0
    least: int = 0
    # The place of each turn whose number is not its place.
    shifted: Index[str, int] = Index()
    # The last generation from which a reload added turns.
    used_generation: int | None = None


@functools.lru_cache(maxsize=1024)
def turn_id(generation: int, number: int) -> str:
    return f"g{generation}-t{number}"


def is_variant(turn_id: str) -> bool:
    return turn_id.endswith("b")


def variant_id(turn_id: str) -> str:
    """The id of a retried or edited form of an existing turn. Later turns' numbers do not count it."""
    return f"{turn_id}b"


@functools.lru_cache(maxsize=1024)
def generation_and_number(turn_id: str) -> tuple[int, int]:
    """Both are -1 for text that is not a turn id."""
    parts = _PARTS.fullmatch(turn_id)
    return (int(parts[1]), int(parts[2])) if parts else (-1, -1)
