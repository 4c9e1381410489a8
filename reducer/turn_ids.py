"""A turn's id tells its generation, which each load raises, and its place among that one's turns."""

import re

_PARTS = re.compile(r"g([0-9]{1,18})-t([0-9]{1,18})")


def turn_id(generation: int, place: int) -> str:
    return f"g{generation}-t{place}"


def generation_and_place(turn_id: str) -> tuple[int, int]:
    """Both are -1 for text that is no turn's id."""
    parts = _PARTS.fullmatch(turn_id)
    return (int(parts[1]), int(parts[2])) if parts else (-1, -1)
