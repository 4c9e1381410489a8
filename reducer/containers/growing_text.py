"""Text that grows by chunks without being copied."""

import re
from typing import Any, TypeAlias

from .vector import Vector, appended, changed_places, vector

_PIECE = 1024
_SECOND_HALF = re.compile("[\udc00-\udfff]")


class LongText:
    """Text stored as pieces. It compares, hashes and pickles as the joined string."""

    __slots__ = ("_pieces", "_searched", "_tail")

    def __init__(self, pieces: Vector[str], tail: str, searched: tuple[str, int, int] = ("", 0, -1)) -> None:
        # A longer text starts with the same pieces, so it reuses the search results of `_last_piece_with`.
        self._pieces, self._tail, self._searched = pieces, tail, searched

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
    """Join the halves of any surrogate pair that was split across two chunks."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    return text


def extend(text: Text, chunk: str) -> Text:
    """Append `chunk`. Short text stays a `str`, which is cheap to copy and which the GC does not track."""
    tail = text if isinstance(text, str) else text._tail
    if not chunk.isascii() and _SECOND_HALF.search(chunk):
        tail, chunk = tail[:-1], mend_pairs(tail[-1:] + chunk)
    if len(tail) < _PIECE or not chunk:
        return tail + chunk if isinstance(text, str) else LongText(text._pieces, tail + chunk, text._searched)
    if isinstance(text, str):
        return LongText(vector([tail]), chunk)
    return LongText(appended(text._pieces, tail), chunk, text._searched)


def growth(old: Text, new: Text) -> str | None:
    """The text that `new` adds to `old`, if it starts with `old`. Shared pieces are not read."""
    if isinstance(old, LongText) and isinstance(new, LongText):
        if old._pieces is new._pieces:
            return growth(old._tail, new._tail)
        shared = min([*changed_places(old._pieces, new._pieces), len(new._pieces)])
        before, after = ("".join([*text._pieces[shared:], text._tail]) for text in (old, new))
    else:
        before, after = str(old), str(new)
    return after[len(before) :] if after.startswith(before) else None


def last_character(text: Text) -> str:
    return (text if isinstance(text, str) else text._tail)[-1:]


def ending(text: Text) -> str:
    """At least the last thousand characters, or the whole text if it is shorter."""
    return text if isinstance(text, str) else text._pieces[-1] + text._tail


def start_through(text: Text, word: str) -> Text:
    """A prefix of `text` that covers every line containing `word`, in any case. Empty if there is none.

    The result is `text` itself, unless at least an `ending`'s worth of text follows the prefix.
    """
    if word in ending(text).lower():
        return text
    if isinstance(text, str) or (last := _last_piece_with(text, word)) < 0:
        return ""
    start = "".join(text._pieces[: last + 2])
    return start if last + 2 < len(text._pieces) and "\n" in start.lower().rpartition(word)[2] else text


def _last_piece_with(text: LongText, word: str) -> int:
    pieces, (searched_for, count, last) = text._pieces, text._searched
    if searched_for != word:
        count, last = 0, -1
    for place in range(count, len(pieces)):
        if word in ((pieces[place - 1][-len(word) :] if place else "") + pieces[place]).lower():
            last = place
    text._searched = word, len(pieces), last
    return last
