"""An immutable map for ids.

Setting a key in a growing `PMap` costs more than parsing three messages, which would miss the bounds in
`benchmarks/`, and its order follows string hashes.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")

_SMALLEST = 16
_GROWTH = 8


class Index(Mapping[K, V]):
    """A few dicts of growing size, never changed once built. A set copies the smallest, which comes first.

    A dict that is full is merged into the next, so each entry is copied only a few times in all.
    Iteration is sorted, so the order in which keys came never shows. Setting None removes a key.
    """

    __slots__ = ("_levels",)

    def __init__(self, pairs: Iterable[tuple[K, V]] = ()) -> None:
        every: dict[K, V | None] = dict(pairs)
        self._levels: tuple[dict[K, V | None], ...] = ({}, every) if every else ({},)

    def set(self, key: K, value: V | None) -> "Index[K, V]":
        newest = self._levels[0].copy()
        newest[key] = value
        index: Index[K, V] = object.__new__(Index)
        index._levels = (newest, *self._levels[1:]) if len(newest) <= _SMALLEST else self._spilled(newest)
        return index

    def _spilled(self, newest: dict[K, V | None]) -> tuple[dict[K, V | None], ...]:
        levels, limit, depth = [newest, *self._levels[1:]], _SMALLEST, 0
        while len(levels[depth]) > limit:
            older = levels[depth + 1] if depth + 1 < len(levels) else {}
            levels[depth : depth + 2] = {}, older | levels[depth]
            limit, depth = limit * _GROWTH, depth + 1
        return tuple(levels)

    def find(self, key: K) -> V | None:
        for level in self._levels:
            if key in level:
                return level[key]
        return None

    def __getitem__(self, key: K) -> V:
        if (value := self.find(key)) is None:
            raise KeyError(key)
        return value

    def _merged(self) -> dict[K, V]:
        every: dict[K, V | None] = {}
        for level in reversed(self._levels):
            every |= level
        return {key: value for key, value in every.items() if value is not None}

    def __iter__(self) -> Iterator[K]:
        return iter(sorted(self._merged(), key=repr))

    def __len__(self) -> int:
        return len(self._merged())

    def __bool__(self) -> bool:
        return any(self._levels) and any(
            self.find(key) is not None for level in self._levels for key in level
        )

    def __hash__(self) -> int:
        return hash(tuple(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (list(self.items()),)

    def __repr__(self) -> str:
        return f"Index({list(self.items())!r})"
