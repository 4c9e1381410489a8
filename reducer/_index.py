"""An immutable map for ids. Setting a key in a growing PMap costs more than parsing four messages."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from ._log import Log

K = TypeVar("K")
V = TypeVar("V")

_LOAD = 16


class Index(Mapping[K, V]):
    """Small dicts, never changed once built, picked by hash. Iteration is sorted, so hashes never show."""

    __slots__ = ("_buckets", "_size")

    def __init__(self, pairs: Iterable[tuple[K, V]] = ()) -> None:
        every = dict(pairs)
        buckets: list[dict[K, V]] = [{} for _ in range(len(every) * 4 // _LOAD + 1)]
        for key, value in every.items():
            buckets[hash(key) % len(buckets)][key] = value
        self._buckets, self._size = Log(buckets), len(every)

    def set(self, key: K, value: V) -> "Index[K, V]":
        count = self._buckets._size
        if self._size >= count * _LOAD:
            return Index([*(pair for bucket in self._buckets for pair in bucket.items()), (key, value)])
        place = hash(key) % count
        old = self._buckets[place]
        new = {**old, key: value}
        index: Index[K, V] = object.__new__(Index)
        index._buckets, index._size = self._buckets.set(place, new), self._size + len(new) - len(old)
        return index

    def find(self, key: K) -> V | None:
        return self._buckets[hash(key) % self._buckets._size].get(key)

    def __getitem__(self, key: K) -> V:
        return self._buckets[hash(key) % self._buckets._size][key]

    def __iter__(self) -> Iterator[K]:
        return iter(sorted((key for bucket in self._buckets for key in bucket), key=repr))

    def __len__(self) -> int:
        return self._size

    def __hash__(self) -> int:
        return hash(tuple(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (list(self.items()),)

    def __repr__(self) -> str:
        return f"Index({list(self.items())!r})"
