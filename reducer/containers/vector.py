"""Sequences in state: a pyrsistent vector, or a vector of such pages once there are over 256 elements.

With pages, a patch can skip what two states share, and a checkpoint can open without loading old turns. Pages
also save time in the garbage collector, which walks every element of each version of a vector.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, compress, count
from operator import is_not
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from pyrsistent import pvector

if TYPE_CHECKING:
    from pyrsistent.typing import PVector

T = TypeVar("T")

PAGE = 256


class Vector(Sequence[T]):
    """A paged vector. In annotations it also stands for a plain `PVector`, which has the same methods."""

    __slots__ = ("_pages", "_start", "_tail")

    _pages: "PVector[PVector[T]]"
    _tail: "PVector[T]"
    _start: int

    def append(self, element: T) -> "Vector[T]":
        if len(self._tail) < PAGE:
            return _paged(self._pages, self._tail.append(element), self._start)
        return _paged(self._pages.append(self._tail), pvector([element]), self._start + PAGE)

    def set(self, place: int, element: T) -> "Vector[T]":
        start = self._start
        if place >= start:
            return _paged(self._pages, self._tail.set(place - start, element), start)
        number, offset = divmod(place, PAGE)
        return _paged(self._pages.set(number, self._pages[number].set(offset, element)), self._tail, start)

    @overload
    def __getitem__(self, place: int) -> T: ...
    @overload
    def __getitem__(self, place: slice) -> "Vector[T]": ...
    def __getitem__(self, place: int | slice) -> "T | Vector[T]":
        if isinstance(place, slice):
            return vector(self[each] for each in range(len(self))[place])
        if place >= self._start:
            return self._tail[place - self._start]
        return self[range(len(self))[place]] if place < 0 else self._pages[place // PAGE][place % PAGE]

    def __len__(self) -> int:
        return self._start + len(self._tail)

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(pages_of(self))

    def __add__(self, other: Iterable[T]) -> "Vector[T]":
        return vector([*self, *other])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vector | list) and list(self) == list(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return vector, (list(self),)

    def __repr__(self) -> str:
        return f"Vector({list(self)!r})"


def _paged(pages: "PVector[PVector[T]]", tail: "PVector[T]", start: int) -> Vector[T]:
    new: Vector[T] = Vector()
    new._pages, new._tail, new._start = pages, tail, start
    return new


class Deferred(Sequence[T]):
    """A page that is built when it is first read, so that a checkpoint opens without its old turns."""

    __slots__ = ("_built", "_size", "_source")

    def __init__(self, size: int, source: Callable[[], Iterable[T]]) -> None:
        self._size, self._source = size, source
        self._built: Any = None

    def _page(self) -> Any:
        if self._built is None:
            self._built = pvector(self._source())
        return self._built

    def append(self, element: T) -> Any:
        return self._page().append(element)

    def set(self, place: int, element: T) -> Any:
        return self._page().set(place, element)

    def __getitem__(self, place: Any) -> Any:
        return self._page()[place]

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[T]:
        yield from self._page()

    def __add__(self, other: Iterable[T]) -> Vector[T]:
        return vector([*self, *other])

    def __eq__(self, other: object) -> bool:
        return bool(self._page() == other)

    def __hash__(self) -> int:
        return hash(self._page())

    def __reduce__(self) -> tuple[Any, ...]:
        return vector, (list(self),)

    def __repr__(self) -> str:
        return repr(self._page())


def vector(elements: Iterable[T] = ()) -> Vector[T]:
    if type(elements) is Vector:
        return elements
    every = list(elements)
    if len(every) <= PAGE:
        return cast("Vector[T]", pvector(every))
    return from_pages([pvector(every[start : start + PAGE]) for start in range(0, len(every), PAGE)])


def from_pages(pages: list[Any]) -> Vector[Any]:
    *full, tail = pages
    return _paged(pvector(full), tail, len(full) * PAGE) if full else tail


def pages_of(elements: Vector[T]) -> list[Sequence[T]]:
    return [*elements._pages, elements._tail] if type(elements) is Vector else [elements]


EMPTY: Vector[Any] = vector()
VECTOR_TYPES = (type(EMPTY), Vector, Deferred)


def appended(elements: Vector[T], element: T) -> Vector[T]:
    return vector([*elements, element]) if len(elements) == PAGE else elements.append(element)


def changed_places(old: Sequence[Any], new: Sequence[Any]) -> list[int]:
    """The indexes at which `new` has a different object from `old`, including those past the end of `old`."""
    if old is new:
        return []
    if type(old) is not Vector or type(new) is not Vector:
        return [*compress(count(), map(is_not, old, new)), *range(len(old), len(new))]
    shared = min(len(old._pages), len(new._pages))
    numbers = [] if old._pages is new._pages else changed_places(old._pages, new._pages[:shared])
    places = [
        number * PAGE + offset
        for number in (*numbers, shared)
        for offset in changed_places(_page(old, number), _page(new, number))
    ]
    return [*places, *range((shared + 1) * PAGE, len(new))]


def _page(paged: Vector[T], number: int) -> Sequence[T]:
    return paged._pages[number] if number < len(paged._pages) else paged._tail
