"""An immutable sequence that is cheap to change at its end."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar, overload

from pyrsistent import pvector
from pyrsistent.typing import PVector

T = TypeVar("T")

_PAGE = 32
_TRAIL = 8
_NO_PAGES: "PVector[Any]" = pvector()
_new = object.__new__


class Log(Sequence[T]):
    """Full pages in a PVector, then a short tail, then the last element on its own.

    Nearly every event replaces a last element, which copies nothing here. Paging keeps the PVector
    short, because the garbage collector walks all of each version of one.
    """

    __slots__ = ("_pages", "_tail", "_trail", "last", "size")
    _pages: "PVector[tuple[T, ...]]"
    _tail: tuple[T, ...]
    # Plain attributes, as `len` and `[-1]` cost a call each. `last` is None in an empty log.
    last: T
    size: int
    # How many edits went into pages, then the places of the latest. Only a hint for `changed_since`.
    _trail: tuple[int, ...]

    def __init__(self, elements: Iterable[T] = ()) -> None:
        every: tuple[Any, ...] = tuple(elements)
        paged = max(len(every) - 1, 0) // _PAGE * _PAGE
        self._pages = (
            pvector(every[start : start + _PAGE] for start in range(0, paged, _PAGE)) if paged else _NO_PAGES
        )
        self._tail, self.last = every[paged:-1], every[-1] if every else None  # type: ignore[assignment]
        self.size, self._trail = len(every), (0,)

    def append(self, element: T) -> "Log[T]":
        log: Log[T] = _new(Log)
        pages, tail = self._pages, (*self._tail, self.last) if self.size else ()
        if len(tail) == _PAGE:
            pages, tail = pages.append(tail), ()
        log._pages, log._tail, log.last, log.size, log._trail = (
            pages,
            tail,
            element,
            self.size + 1,
            self._trail,
        )
        return log

    def set(self, place: int, element: T) -> "Log[T]":
        log: Log[T] = _new(Log)
        log._pages = self._pages
        log._tail = self._tail
        log.size = self.size
        log._trail = self._trail
        if place == self.size - 1:
            log.last = element
            return log
        log.last = self.last
        number, offset = divmod(place, _PAGE)
        in_tail = number == len(self._pages)
        page = list(self._tail if in_tail else self._pages[number])
        page[offset] = element
        if in_tail:
            log._tail = tuple(page)
        else:
            log._pages = self._pages.set(number, tuple(page))
            log._trail = (self._trail[0] + 1, place, *self._trail[1:_TRAIL])
        return log

    def changed_since(self, earlier: "Log[T]") -> list[int]:
        """The places that were set or appended on the way from `earlier` to this log."""
        edits = self._trail[0] - earlier._trail[0]
        same_tail = self._tail is earlier._tail and len(self._pages) == len(earlier._pages)
        start = max(earlier.size - 1, 0) if same_tail else len(earlier._pages) * _PAGE
        edited = range(start) if edits > _TRAIL else {p for p in self._trail[1 : edits + 1] if p < start}
        places = chain(sorted(edited), range(start, self.size))
        return [place for place in places if place >= earlier.size or self[place] is not earlier[place]]

    @overload
    def __getitem__(self, place: int) -> T: ...
    @overload
    def __getitem__(self, place: slice) -> list[T]: ...
    def __getitem__(self, place: int | slice) -> T | list[T]:
        if place == self.size - 1 and self.size:
            return self.last
        if isinstance(place, slice):
            return [self[each] for each in range(self.size)[place]]
        if not 0 <= place < self.size:
            return self[range(self.size)[place]]
        number, offset = divmod(place, _PAGE)
        return (self._pages[number] if number < len(self._pages) else self._tail)[offset]

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[T]:
        return chain(chain.from_iterable(self._pages), self._tail, (self.last,) if self.size else ())

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Log) and list(self) == list(other))

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Log, (list(self),)

    def __repr__(self) -> str:
        return f"Log({list(self)!r})"


def appended(elements: Sequence[T], element: T) -> Log[T]:
    """Append to a sequence that may not be a log yet."""
    return (elements if isinstance(elements, Log) else Log(elements)).append(element)
