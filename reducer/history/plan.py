"""What becomes of each resent turn: it repeats an existing one, is added at some place, or is dropped."""

from bisect import bisect_left
from collections.abc import Container, Sequence
from itertools import takewhile
from typing import NamedTuple

from ..state import Session, State, Turn
from .evidence import Marks, StableIds, marks_of
from .inheriting import origins_of, relatives_of
from .lookup import keys_of, places_to_compare
from .matching import match
from .variants import variants


class MergePlan(NamedTuple):
    """What to do with each resent turn, by its index.

    `repeats` gives the place of the existing turn that it matches. `new` gives the place to insert it at.
    """

    marks: list[Marks]
    repeats: dict[int, int]
    new: dict[int, int]
    variants: set[int]
    stable_ids: StableIds
    # The other session that ran the turn, and the turn's place there.
    origins: dict[int, tuple[Session, int]]


def plan_for(
    state: State,
    session: Session,
    resent: Sequence[Turn],
    never_new: Container[int] = (),
    *,
    is_partial: bool = False,
) -> MergePlan:
    history = list(takewhile(lambda turn: turn.replayed, resent))  # Live work may follow it.
    keys = [keys_of(turn, session.conversation) for turn in history]
    relatives = relatives_of(state, session, keys) if history and session.parent_id is None else []
    marks = list(map(marks_of, history)) if session.turns or relatives else []
    origins = origins_of(state, session, relatives, marks, keys) if relatives else {}
    if not (session.turns and resent):
        new = {index: 0 for index in range(len(resent)) if index not in never_new}
        return MergePlan(marks, {}, new, set(), session._history.stable_ids, origins)
    places = places_to_compare(state, session, keys)
    existing = [
        marks_of(turn, session._history.aliases.find(turn.id))
        for turn in map(session.turns.__getitem__, places)
    ]
    pairs, stable_ids = match(existing, marks, session._history.stable_ids, origins)
    repeats, running = {index: places[at] for index, at in pairs.items()}, session._cursors.running
    if running is not None and not repeats and len(resent) == 1 and resent[0].prompt is None:
        repeats[0] = running  # No history came, only more of the running turn.
    known, new = sorted(repeats), {}
    for index, turn in enumerate(resent):
        if index in repeats or index in never_new:
            continue
        at = bisect_left(known, index)
        before, after = (
            repeats[known[at - 1]] if at else None,
            repeats[known[at]] if at < len(known) else None,
        )
        # A lone prompt between known turns is one that the agent inserted.
        if turn.items or turn.terminals or (turn.prompt and None in (before, after)):
            is_older = before is None and turn.replayed and not session._history.has_start
            new[index] = 0 if is_older and (repeats or not is_partial) else _place(session, before, after)
    return MergePlan(marks, repeats, new, variants(existing, marks, pairs) & new.keys(), stable_ids, origins)


def _place(session: Session, before: int | None, after: int | None) -> int:
    """Where to insert a new turn. `before` and `after` are the places of its matched neighbours."""
    if after is not None:
        return after
    running = session._cursors.running
    return (
        running
        if running is not None and running > (-1 if before is None else before)
        else len(session.turns)
    )
