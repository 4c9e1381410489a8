"""An immutable map for ids. Setting a key in a growing PMap costs more than parsing four messages."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")

_SMALLEST = 16
_GROWTH = 8


class Index(Mapping[K, V]):
    """A few dicts of growing size, never changed once built. A set copies the smallest, which comes first.

    A dict that is full is merged into the next, so each entry is copied only a few times in all.
    Iteration is sorted, so the order in which keys came never shows.
    """

    __slots__ = ("_levels",)

    def __init__(self, pairs: Iterable[tuple[K, V]] = ()) -> None:
        every = dict(pairs)
        self._levels: tuple[dict[K, V], ...] = ({}, every) if every else ({},)

    def set(self, key: K, value: V) -> "Index[K, V]":
        newest = self._levels[0].copy()
        newest[key] = value
        levels, limit, depth = [newest, *self._levels[1:]], _SMALLEST, 0
        while len(levels[depth]) > limit:
            older = levels[depth + 1] if depth + 1 < len(levels) else {}
            levels[depth : depth + 2] = {}, older | levels[depth]
            limit, depth = limit * _GROWTH, depth + 1
        index: Index[K, V] = object.__new__(Index)
        index._levels = tuple(levels)
        return index

    def find(self, key: K) -> V | None:
        for level in self._levels:
            if key in level:
                return level[key]
        return None

    def __getitem__(self, key: K) -> V:
        for level in self._levels:
            if key in level:
                return level[key]
        raise KeyError(key)

    def __iter__(self) -> Iterator[K]:
        return iter(sorted(set().union(*self._levels), key=repr))

    def __len__(self) -> int:
        return len(set().union(*self._levels))

    def __bool__(self) -> bool:
        return any(self._levels)

    def __hash__(self) -> int:
        return hash(tuple(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (list(self.items()),)

    def __repr__(self) -> str:
        return f"Index({list(self.items())!r})"
