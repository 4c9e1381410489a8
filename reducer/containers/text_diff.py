"""How two sequences differ: lines of a file, words of a line, or turns."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

# The shortest diff needs one bit of memory per pair. Above this many pairs, use an approximate diff.
_MAX_PAIRS = 2**29


class Span(NamedTuple):
    """A range of indexes in each sequence. If the two are not `equal`, one of them may be empty."""

    equal: bool
    a: range
    b: range


def compare(a: Sequence[Hashable], b: Sequence[Hashable]) -> list[Span]:
    """Spans that cover both sequences in order, alternating between equal and different."""
    spans: list[Span] = []
    i = j = 0
    for x, y in (*_matches(a, b), (len(a), len(b))):
        if (x, y) != (i, j):
            spans.append(Span(False, range(i, x), range(j, y)))
        if x < len(a):
            run = spans.pop() if spans and spans[-1].equal else Span(True, range(x, x), range(y, y))
            spans.append(Span(True, range(run.a.start, x + 1), range(run.b.start, y + 1)))
        i, j = x + 1, y + 1
    return spans


def _matches(a: Sequence[Hashable], b: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """The index pairs of matching elements. For speed, those on only one side are removed first."""
    from rapidfuzz.distance import Indel, Levenshtein  # Loaded on use: most commands compare nothing.

    in_b = set(b)
    numbers = {each: number for number, each in enumerate(dict.fromkeys(a)) if each in in_b}
    left, right = ([place for place, each in enumerate(side) if each in numbers] for side in (a, b))
    first, second = [numbers[a[place]] for place in left], [numbers[b[place]] for place in right]
    is_small = len(first) * len(second) <= _MAX_PAIRS
    edits = Indel.editops(first, second) if is_small else Levenshtein.editops(first, second, score_hint=64)
    for block in edits.as_matching_blocks():
        yield from ((left[block.a + n], right[block.b + n]) for n in range(block.size))


def likeness(part: str, whole: str) -> float:
    """From 0 to 1, how well `part` fits the best place in `whole`."""
    from rapidfuzz.fuzz import partial_ratio

    return partial_ratio(part, whole) / 100
