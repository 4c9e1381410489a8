"""Text that grows by chunks without being copied."""

import re
from typing import Any, TypeAlias

_Pieces: TypeAlias = "tuple[_Pieces, str] | None"

_PIECE = 512
_SPLIT_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


def mend_pairs(text: str) -> str:
    """Make one character of a surrogate pair whose halves came in two chunks."""
    if text.isascii() or not _SPLIT_PAIR.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


class Text:
    """Compares, hashes and pickles as the joined string, however it was cut."""

    __slots__ = ("_earlier", "_joined", "_tail")

    def __init__(self, tail: str = "", earlier: _Pieces = None) -> None:
        self._tail = tail
        self._earlier = earlier
        self._joined: str | None = None

    def __add__(self, chunk: str) -> "Text":
        if len(self._tail) < _PIECE:
            return Text(self._tail + chunk, self._earlier)
        return Text(chunk, (self._earlier, self._tail))

    def __str__(self) -> str:
        if self._joined is None:
            pieces, link = [self._tail], self._earlier
            while link:
                link, piece = link
                pieces.append(piece)
            self._joined = mend_pairs("".join(reversed(pieces)))
        return self._joined

    def __bool__(self) -> bool:
        return bool(self._tail or self._earlier)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Text) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Text, (str(self),)

    def __repr__(self) -> str:
        return f"Text({str(self)!r})"
