"""Splits a turn's duration into waiting for the user, tools and subagents, and the model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf
from typing import TypeAlias

from ..document.types import Turn

_Span: TypeAlias = tuple[float, float]
# For the `id()` of each turn, the turns that subagents ran for it.
Runs: TypeAlias = Mapping[int, Sequence[Turn]]


def time_split(turn: Turn, runs: Runs) -> tuple[float, float, float] | tuple[None, None, None]:
    """The seconds spent waiting for the user, in tools and in the model. They add up to the duration.

    Time in which a wait and a tool overlap counts as waiting.
    """
    start, whole = turn["started_at"], turn["duration"]
    if start is None or whole is None:
        return None, None, None
    waits = list(_waits(turn, runs))
    waited = _covered(waits, start, start + whole)
    busy = _covered([*waits, *_work(turn, runs)], start, start + whole)
    return waited, round(busy - waited, 6), max(round(whole - busy, 6), 0.0)


def _waits(turn: Turn, runs: Runs) -> Iterator[_Span]:
    """The spans in which a permission or elicitation was open. Those with no outcome are skipped."""
    turns = [turn]
    for each in turns:
        turns += runs.get(id(each), ())
        for item in each["items"]:
            if item["kind"] == "permission" or item["kind"] == "elicitation":
                outcome = item["outcome"] if item["kind"] == "permission" else item["action"]
                if item["time"] is not None and outcome is not None:
                    yield item["time"], inf if item["answered_at"] is None else item["answered_at"]


def _work(turn: Turn, runs: Runs) -> Iterator[_Span]:
    spans = [(each["time"], each["ended_at"]) for each in turn["items"] if each["kind"] == "tool"]
    spans += [(each["started_at"], each["ended_at"]) for each in runs.get(id(turn), ())]
    return ((start, inf if end is None else end) for start, end in spans if start is not None)


def _covered(spans: Iterable[_Span], first: float, last: float) -> float:
    total = 0.0
    for start, end in sorted(spans):
        if (end := min(end, last)) > (start := max(start, first)):
            total, first = total + end - start, end
    return round(total, 6)
