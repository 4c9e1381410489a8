"""What each running total of cost is measured from, where several windows had one session.

ACP's total is the session's, so each window's includes what the others spent. Some agents count in each
process instead: their dialect says so, or their totals do not rise from one window to the next.
"""

from collections.abc import Sequence
from itertools import pairwise

from attrs import frozen

from acp_timeline.events import Cost, UsageUpdate

from .stretches import Run, Stretch


@frozen(eq=False)
class _Told:
    """One total that the agent sent. It `ends_turn` if it is the last in a stretch that holds a turn."""

    stretch: Stretch
    event: UsageUpdate
    cost: Cost
    ends_turn: bool


@frozen
class Totals:
    # Each window has a running total of its own.
    are_apart: bool
    # By `id(update)`: the total to measure it from, or None if that is unknown. Most updates are not here,
    # since they are measured from the one that was folded before them.
    starts: dict[int, Cost | None]


def totals_of(stretches: Sequence[Stretch]) -> Totals:
    """The stretches are one session's, in the order in which they are folded."""
    folded = [each for stretch in stretches for each in _told_in(stretch)]
    by_time = sorted(folded, key=_when)
    if any(_is_apart(*pair) for pair in pairwise(by_time)):
        return Totals(True, dict.fromkeys(_after_both_spent(stretches, by_time)))
    # Turns that ran at once are folded one after the other, so some totals are folded out of time order.
    last_folded = {each: before for before, each in pairwise(folded)}
    earlier = {each: before for before, each in pairwise(by_time)}
    moved = (each for each in folded if earlier.get(each) is not last_folded.get(each))
    return Totals(False, {id(each.event): earlier[each].cost if each in earlier else None for each in moved})


def _told_in(stretch: Stretch) -> list[_Told]:
    found = [
        (each, each.cost)
        for each in stretch.events
        if isinstance(each, UsageUpdate) and each.cost and each.session_id == stretch.session_id
    ]
    return [_Told(stretch, each, cost, bool(stretch.turns) and each is found[-1][0]) for each, cost in found]


def _when(told: _Told) -> tuple[float, ...]:
    return (told.event.time,) if told.stretch.is_dated and told.event.time else told.stretch.order


def _is_apart(before: _Told, told: _Told) -> bool:
    if told.stretch.run is before.stretch.run:
        return False
    stands_still = told.ends_turn and told.cost.amount == before.cost.amount
    return told.event.counts_apart or told.cost.amount < before.cost.amount or stands_still


def _after_both_spent(stretches: Sequence[Stretch], by_time: Sequence[_Told]) -> list[int]:
    """The first total of each connection that followed two windows. It may go on from either one's."""
    first = {each.stretch.run: each for each in reversed(by_time)}
    places: dict[Run, list[int]] = {run: [] for run in first}
    for place, stretch in enumerate(stretches):
        places.get(stretch.run, []).append(place)

    def at_once(one: Run, other: Run) -> bool:
        return one is not other and places[one][0] < places[other][-1] and places[other][0] < places[one][-1]

    return [
        id(told.event)
        for before, told in pairwise(by_time)
        if told is first[told.stretch.run]
        and told.cost.amount >= before.cost.amount
        and any(at_once(before.stretch.run, run) for run in first if run is not told.stretch.run)
    ]
