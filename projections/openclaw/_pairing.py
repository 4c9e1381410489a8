"""The longest order-keeping pairings of two sequences, without listing them.

Let the shorter sequence leave `spare` items unpaired. `reach[p][k]` is the least place in the
longer one by which k pairs can be made while skipping at most p items of the shorter. The same
table, built from the other end, bounds each pair from above. Each row is one sweep, so the work is
about (n + m) * (spare + 1): linear where one side is a part of the other, however much repeats.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterator, Sequence

MAX_WORK = 2_000_000
_WORK_PER_ITEM = 20


class TooMuchWork(Exception):
    pass


class Pairings:
    """Items pair if their keys are equal and `fits(i, j)`. `short` must not be the longer sequence."""

    def __init__(
        self, short: Sequence[Hashable], long: Sequence[Hashable], fits: Callable[[int, int], bool]
    ) -> None:
        places: dict[Hashable, list[int]] = {}
        for j, key in enumerate(long):
            places.setdefault(key, []).append(j)
        self._candidates = [places.get(key, []) for key in short]
        self._fits, self._end = fits, len(long)
        self._work = MAX_WORK + _WORK_PER_ITEM * len(long)
        self._lower: list[list[int]] = []
        self._upper: list[list[int]] = []
        while not self._lower or len(self._lower[-1]) + len(self._lower) - 2 < len(short):
            self._lower.append(self._row(self._lower, forward=True))
        for _ in self._lower:
            self._upper.append(self._row(self._upper, forward=False))
        self.size = len(self._lower[-1]) - 1

    def options(self, k: int) -> set[tuple[int, int]]:
        """Pairs that are the kth of some longest pairing. One alone is in all of them."""
        pairs = set()
        for i, low, high in self._windows(k):
            if (first := self._scan(i, low, high, forward=True)) is not None:
                last = self._scan(i, first, high, forward=False)
                pairs |= {(i, first), (i, first if last is None else last)}
        return pairs

    def allows(self, k: int, i: int, j: int) -> bool:
        """Whether (i, j), of equal keys, is the kth pair of some longest pairing."""
        return any(item == i and low < j < high for item, low, high in self._windows(k)) and self._fits(i, j)

    def _windows(self, k: int) -> Iterator[tuple[int, int, int]]:
        after = self.size - k - 1
        for skipped, (lower, upper) in enumerate(zip(self._lower, reversed(self._upper), strict=True)):
            if k < len(lower) and after < len(upper):
                yield k + skipped, lower[k], upper[after]

    def _row(self, rows: list[list[int]], *, forward: bool) -> list[int]:
        start, stop = (-1, self._end) if forward else (self._end, -1)
        earlier, row = rows[-1] if rows else [], [start]
        for taken in range(len(rows), len(self._candidates)):
            # Skipping this item instead reaches `limit`.
            limit = earlier[len(row)] if len(row) < len(earlier) else stop
            i, low, high = (
                (taken, row[-1], limit) if forward else (len(self._candidates) - 1 - taken, limit, row[-1])
            )
            found = self._scan(i, low, high, forward=forward)
            if found is None and limit == stop:
                break
            row.append(limit if found is None else found)
        return row

    def _scan(self, i: int, low: int, high: int, *, forward: bool) -> int | None:
        """The first or last partner of item i strictly between two places."""
        candidates = self._candidates[i]
        span = range(bisect_right(candidates, low), bisect_left(candidates, high))
        self._spend()
        for place in span if forward else reversed(span):
            if self._fits(i, candidates[place]):
                return candidates[place]
            self._spend()
        return None

    def _spend(self) -> None:
        self._work -= 1
        if self._work < 0:
            raise TooMuchWork
