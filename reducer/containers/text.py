"""Text that grows by chunks without being copied."""

import re
from typing import Any, TypeAlias

from .vector import Vector, appended, changed_places, vector

_PIECE = 1024
_SPLIT_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")
_SECOND_HALF = re.compile("[\udc00-\udfff]")


class LongText:
    """It compares, hashes and pickles as the joined string, however it was cut."""

    __slots__ = ("_pieces", "_tail")

    def __init__(self, pieces: Vector[str], tail: str) -> None:
        self._pieces, self._tail = pieces, tail

    def __str__(self) -> str:
        return "".join([*self._pieces, self._tail])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str | LongText) or last_character(self) != last_character(other):
            return False
        return str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)

    def __repr__(self) -> str:
        return repr(str(self))


Text: TypeAlias = str | LongText


def mend_pairs(text: str) -> str:
    """Make one character of a surrogate pair whose halves came in two chunks."""
    if text.isascii() or not _SPLIT_PAIR.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def extend(text: Text, chunk: str) -> Text:
    """Short text stays a string: copying it is cheap, and the garbage collector skips it."""
    tail = text if isinstance(text, str) else text._tail
    if not chunk.isascii() and _SECOND_HALF.search(chunk):
        tail, chunk = tail[:-1], mend_pairs(tail[-1:] + chunk)
    if len(tail) < _PIECE or not chunk:
        return tail + chunk if isinstance(text, str) else LongText(text._pieces, tail + chunk)
    return LongText(vector([tail]) if isinstance(text, str) else appended(text._pieces, tail), chunk)


def growth(old: Text, new: Text) -> str | None:
    """What `new` has past `old`, if it begins with it. The pieces that they share are not read."""
    if isinstance(old, LongText) and isinstance(new, LongText):
        shared = min([*changed_places(old._pieces, new._pieces), len(new._pieces)])
        before, after = ("".join([*text._pieces[shared:], text._tail]) for text in (old, new))
    else:
        before, after = str(old), str(new)
    return after[len(before) :] if after.startswith(before) else None


def last_character(text: Text) -> str:
    return (text if isinstance(text, str) else text._tail)[-1:]
