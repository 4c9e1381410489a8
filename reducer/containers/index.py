"""An immutable map for ids.

Setting a key in a growing `PMap` costs more than parsing three messages, and its order follows string hashes.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")

_SMALLEST = 16
_GROWTH = 8
_new = object.__new__


class Index(Mapping[K, V]):
    """A stack of dicts of increasing size, which are never mutated. `set` copies only the smallest one.

    A dict that is full is merged into the next, so each entry is copied only a few times in all.
    Iteration is sorted, so the order in which keys came never shows. Setting None removes a key.
    """

    __slots__ = ("_newest", "_older")

    def __init__(self, pairs: Iterable[tuple[K, V]] = ()) -> None:
        self._newest: dict[K, V | None] = {}
        every: dict[K, V | None] = dict(pairs)
        self._older: tuple[dict[K, V | None], ...] = (every,) if every else ()

    def set(self, key: K, value: V | None) -> "Index[K, V]":
        index: Index[K, V] = _new(Index)
        index._newest = newest = self._newest.copy()
        if value is None and not self._older:
            newest.pop(key, None)
        else:
            newest[key] = value
        index._older = self._older
        if len(newest) > _SMALLEST:
            index._newest, index._older = {}, _spilled(newest, self._older, _SMALLEST * _GROWTH)
        return index

    def find(self, key: K) -> V | None:
        if key in self._newest:
            return self._newest[key]
        for level in self._older:
            if key in level:
                return level[key]
        return None

    def __contains__(self, key: Any) -> bool:
        return self.find(key) is not None

    def __getitem__(self, key: K) -> V:
        if (value := self.find(key)) is None:
            raise KeyError(key)
        return value

    def unordered(self) -> dict[K, V]:
        """All entries, in an order that must not reach any output."""
        every: dict[K, V | None] = {}
        for level in (*reversed(self._older), self._newest):
            every |= level
        return {key: value for key, value in every.items() if value is not None}

    def __iter__(self) -> Iterator[K]:
        return iter(sorted(self.unordered(), key=repr))

    def __len__(self) -> int:
        return len(self.unordered())

    def __bool__(self) -> bool:
        return any(self.find(key) is not None for level in (self._newest, *self._older) for key in level)

    def __hash__(self) -> int:
        return hash(tuple(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (list(self.items()),)

    def __repr__(self) -> str:
        return f"Index({list(self.items())!r})"


class DeferredIndex(Index[K, V]):
    """An index that is built when it is first used, so that a checkpoint opens quickly."""

    __slots__ = ("_source",)

    def __init__(self, source: Callable[[], Iterable[tuple[K, V]]]) -> None:
        self._source = source

    def __getattr__(self, name: str) -> Any:
        """Python calls this only while a slot is still empty."""
        if name in Index.__slots__:
            built = Index(self._source())
            self._newest, self._older = built._newest, built._older
        return object.__getattribute__(self, name)


def _spilled(full: dict[K, V], older: tuple[dict[K, V], ...], limit: int) -> tuple[dict[K, V], ...]:
    merged = older[0] | full if older else full
    if len(merged) <= limit:
        return (merged, *older[1:])
    return ({}, *_spilled(merged, older[1:], limit * _GROWTH))
