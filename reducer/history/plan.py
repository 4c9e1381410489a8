"""What becomes of each replayed turn: it repeats a held one, it joins at some place, or it is dropped."""

from bisect import bisect_left
from collections.abc import Container, Sequence
from itertools import takewhile
from typing import NamedTuple

from ..state import Session, Turn
from .matching import marks_of, repeats


class MergePlan(NamedTuple):
    """By a replayed turn's place: the held turn that it `repeats` or, if `new`, goes before."""

    repeats: dict[int, int]
    new: dict[int, int]


def plan_for(held: Session, told: Sequence[Turn], never_new: Container[int] = ()) -> MergePlan:
    if not (held.turns and told):
        return MergePlan({}, {place: 0 for place in range(len(told)) if place not in never_new})
    history = list(takewhile(lambda turn: turn.replayed, told))  # Live work may follow it.
    found = repeats(list(map(marks_of, held.turns)), list(map(marks_of, history)))
    running = held._cursors.running
    if running is not None and not found and len(told) == 1 and told[0].prompt is None:
        found[0] = running  # No history came, only more of the running turn.
    known, plan = sorted(found), MergePlan({}, {})
    for place, turn in enumerate(told):
        at = bisect_left(known, place)
        before, after = found[known[at - 1]] if at else None, found[known[at]] if at < len(known) else None
        if after is not None and (place in found or before == after):
            plan.repeats[place] = after
            continue
        # A lone prompt between turns that we know is a mark of the agent's own.
        is_between = before is not None and after is not None
        if place not in never_new and (turn.items or turn.terminals or (turn.prompt and not is_between)):
            plan.new[place] = _place(held, turn, before, after)
    return plan


def _place(held: Session, turn: Turn, before: int | None, after: int | None) -> int:
    """`before` and `after` are the held turns that the replay has on either side of this one."""
    if before is None and turn.replayed and not held._cursors.is_whole:
        return 0  # It is older than the recording.
    if after is not None:
        return after
    running = held._cursors.running
    return (
        running if running is not None and running > (-1 if before is None else before) else len(held.turns)
    )
