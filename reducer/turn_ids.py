"""A turn's id: the generation in which it was first seen, and a number that is most often its place."""

import functools
import re

_PARTS = re.compile(r"g([0-9]{1,18})-t([0-9]{1,18})")


def turn_id(generation: int, number: int) -> str:
    return f"g{generation}-t{number}"


@functools.lru_cache(maxsize=1024)
def generation_and_number(turn_id: str) -> tuple[int, int]:
    """Both are -1 for text that is no turn's id."""
    parts = _PARTS.fullmatch(turn_id)
    return (int(parts[1]), int(parts[2])) if parts else (-1, -1)
