"""Text that grows by chunks without being copied."""

import re
from typing import Any, TypeAlias

_Pieces: TypeAlias = "tuple[_Pieces, str] | None"
Text: TypeAlias = "str | LongText"

_PIECE = 1024
_SPLIT_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


def mend_pairs(text: str) -> str:
    """Make one character of a surrogate pair whose halves came in two chunks."""
    if text.isascii() or not _SPLIT_PAIR.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def extend(text: Text, chunk: str) -> Text:
    """Short text stays a string: copying it is cheap, and the garbage collector skips it."""
    if isinstance(text, str):
        if len(text) >= _PIECE:
            return LongText((None, text), chunk)
        return mend_pairs(text + chunk) if "\udc00" <= chunk < "\ue000" else text + chunk
    if len(text._tail) < _PIECE:
        return LongText(text._earlier, text._tail + chunk)
    return LongText((text._earlier, text._tail), chunk)


class LongText:
    """Joins its pieces once. It compares, hashes and pickles as the joined string, however it was cut."""

    __slots__ = ("_earlier", "_joined", "_tail")

    def __init__(self, earlier: _Pieces, tail: str) -> None:
        self._earlier = earlier
        self._tail = tail
        self._joined: str | None = None

    def __str__(self) -> str:
        if self._joined is None:
            pieces, link = [self._tail], self._earlier
            while link:
                link, piece = link
                pieces.append(piece)
            self._joined = mend_pairs("".join(reversed(pieces)))
        return self._joined

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str | LongText) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)

    def __repr__(self) -> str:
        return repr(str(self))
