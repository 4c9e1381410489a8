"""Finds what all longest common subsequences of two sequences share, without listing them.

Row p of the table `_lower` holds, for each k, the lowest index in the longer sequence by which k pairs can be
made while skipping at most p items of the shorter one. `_upper` is the same table built from the other end.
Together they bound where the kth pair can lie.

Each row takes one sweep, and there is a row for each item of the shorter sequence that stays unpaired. So the
work is linear when one side is contained in the other, however many items repeat.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterator, Sequence

MAX_WORK = 2_000_000
_WORK_PER_ITEM = 20


class TooMuchWork(Exception):
    pass


class Pairings:
    """Item i on the left pairs with item j on the right if their keys are equal and `fits(i, j)`."""

    def __init__(
        self, left: Sequence[Hashable], right: Sequence[Hashable], fits: Callable[[int, int], bool]
    ) -> None:
        # An item whose key the other side lacks pairs with nothing, and would only add work.
        shared = set(left) & set(right)
        sides = [(keys, [place for place, key in enumerate(keys) if key in shared]) for keys in (left, right)]
        self._swapped = len(sides[0][1]) > len(sides[1][1])
        sides = sides[::-1] if self._swapped else sides
        self._short, self._long = (places for _, places in sides)
        short, long = ([keys[place] for place in places] for keys, places in sides)
        self._tables = _Tables(short, long, lambda a, b: fits(*self._pair(a, b)))
        self.size = self._tables.size

    def options(self, k: int) -> set[tuple[int, int]]:
        """Some of the pairs that can come kth in a longest pairing.

        If only one pair is returned, it is in every longest pairing.
        """
        return {self._pair(a, b) for a, b in self._tables.options(k)}

    def allows(self, k: int, i: int, j: int) -> bool:
        """Whether (i, j), of equal keys, is the kth pair of some longest pairing."""
        a, b = (j, i) if self._swapped else (i, j)
        return self._tables.allows(k, bisect_left(self._short, a), bisect_left(self._long, b))

    def _pair(self, a: int, b: int) -> tuple[int, int]:
        return (self._long[b], self._short[a]) if self._swapped else (self._short[a], self._long[b])


class _Tables:
    def __init__(
        self, short: Sequence[Hashable], long: Sequence[Hashable], fits: Callable[[int, int], bool]
    ) -> None:
        places: dict[Hashable, list[int]] = {}
        for j, key in enumerate(long):
            places.setdefault(key, []).append(j)
        self._candidates = [places[key] for key in short]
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
        pairs = set()
        for i, low, high in self._windows(k):
            if (first := self._scan(i, low, high, forward=True)) is not None:
                last = self._scan(i, first, high, forward=False)
                pairs |= {(i, first), (i, first if last is None else last)}
        return pairs

    def allows(self, k: int, i: int, j: int) -> bool:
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
        """The first or last partner of item i whose index is strictly between `low` and `high`."""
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
