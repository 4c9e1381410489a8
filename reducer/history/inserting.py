"""Puts a reload's new turns among the existing ones, and keeps the reducer's positions right."""

from bisect import bisect_right
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from acp_timeline.events.copying import changed

from ..containers.index import Index
from ..containers.vector import appended
from ..cursors import Positions
from ..numbering import generation_and_number
from ..state import Session
from ..turns import with_cursors
from .plan import MergePlan


def with_new_turns(session: Session, resent: Session, plan: MergePlan) -> Session:
    order = sorted(plan.new, key=lambda index: plan.new[index])
    befores = [plan.new[index] for index in order]
    added = {index: plan.new[index] + count for count, index in enumerate(order)}

    def moved(place: int) -> int:
        return place + bisect_right(befores, place)

    count = len(session.turns)
    first = befores[0] if befores else count
    tail = {moved(place): session.turns[place] for place in range(first, count)}
    tail |= {place: resent.turns[index] for index, place in added.items()}
    if first < count:
        session = _moved(session, first, moved)
    turns, shifted = session.turns, session._numbering.shifted
    for place in sorted(tail):
        turn = tail[place]
        turns = appended(turns, turn)
        if generation_and_number(turn.id)[1] != place or turn.id in shifted:
            shifted = shifted.set(turn.id, place)
    repeats = {index: moved(place) for index, place in plan.repeats.items()}
    session = changed(session, turns=turns, _numbering=replace(session._numbering, shifted=shifted))
    return changed(session, _positions=_with_positions(session, resent._positions, added, repeats))


def _moved(session: Session, first: int, moved: Callable[[int], int]) -> Session:
    """Remove the turns from `first` on, and update each position to the place that its turn will have."""
    cursors, old = session._cursors, session._positions

    def updated(index: Index[Any, Any]) -> Index[Any, Any]:
        for key, at in [each for each in index.unordered().items() if each[1][0] >= first]:
            index = index.set(key, (moved(at[0]), *at[1:]))
        return index

    streams = old.streams
    for (place, parent), at in sorted(
        (each for each in streams.unordered().items() if each[0][0] >= first), key=lambda each: -each[0][0]
    ):
        streams = streams.set((place, parent), None).set((moved(place), parent), at)
    positions = replace(
        old,
        items=updated(old.items),
        messages=updated(old.messages),
        streams=streams,
        questions=updated(old.questions),
    )
    return with_cursors(
        changed(session, turns=session.turns[:first], _positions=positions),
        running=None if cursors.running is None else moved(cursors.running),
        queued=tuple(map(moved, cursors.queued)),
        unawaited=None if cursors.unawaited is None else moved(cursors.unawaited),
    )


def _with_positions(
    session: Session, resent: Positions, added: dict[int, int], repeats: dict[int, int]
) -> Positions:
    own = session._positions
    # Forget the message ids of ended turns, which the agent may reuse, unless the reload has them too.
    messages = Index(
        (key, at)
        for key, at in own.messages.unordered().items()
        if key in resent.messages or not session.turns[at[0]].ended
    )

    def extended(existing: Index[Any, Any], more: Index[Any, Any]) -> Index[Any, Any]:
        for key, (index, *rest) in more.unordered().items():
            # An item's index is valid only in a new turn. A key for a whole turn also maps to a matched turn.
            place = added.get(index, None if rest else repeats.get(index))
            if place is not None:
                existing = existing.set(key, (place, *rest))
        return existing

    streams = own.streams
    for (index, parent), at in resent.streams.unordered().items():
        if index in added:
            streams = streams.set((added[index], parent), at)
    items, messages = extended(own.items, resent.items), extended(messages, resent.messages)
    return replace(own, items=items, messages=messages, streams=streams)
