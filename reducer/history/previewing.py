"""What the timeline shows of a replay that is not over.

With no turns held, that is all of it. A replay that comes after its load's answer may never be seen to end,
so its turns that look new stand after the held ones meanwhile. Any other replay shows nothing.
"""

from acp_timeline.events.internals import changed

from ..containers.vector import appended, changed_places, vector
from ..family import put_session
from ..state import Replay, Session, State, Turn
from ..turn_ids import generation_and_number
from ..turns import with_cursors
from .matching import glimpse
from .merging import with_news


def previewed(state: State, replay: Replay, before: State) -> tuple[State, Replay]:
    """`before` is the replay's state as it was last previewed."""
    after, told = replay.state, replay.state.sessions[0]
    held = state.sessions[state._places[told.id]]
    if holds_nothing(held, told):
        for place in changed_places(before.sessions, after.sessions):
            state = _mirrored(state, after.sessions[place])
    elif not replay.awaited:
        held = with_news(held, told)
        for place in changed_places(before.sessions[0].turns, told.turns):
            turn, is_last = told.turns[place], place == len(told.turns) - 1
            if is_last and not replay.known.isdisjoint(glimpse(turn)):
                replay = changed(replay, recognised=turn.id)
            held = _with_turn(held, turn, is_new=is_last and replay.recognised != turn.id, is_last=is_last)
        state = put_session(state, held)
    return state, replay


def without_preview(state: State, replay: Replay) -> State:
    for told in replay.state.sessions:
        if (held := state.session(told.id)) and held.turns and _is_previewed(held.turns[-1], told):
            turns = vector(turn for turn in held.turns if not _is_previewed(turn, told))
            state = put_session(state, changed(held, turns=turns))
    return state


def holds_nothing(held: Session, told: Session) -> bool:
    return not held.turns or _is_previewed(held.turns[0], told)


def _is_previewed(turn: Turn, told: Session) -> bool:
    """Each replay has a generation to itself."""
    return generation_and_number(turn.id)[0] == told.generation


def _mirrored(state: State, told: Session) -> State:
    held = state.session(told.id) or Session(told.id)
    if not holds_nothing(held, told):
        return state
    if held._cursors.children is not told._cursors.children:
        held = with_cursors(held, children=told._cursors.children)
    return put_session(state, changed(with_news(held, told), turns=told.turns))


def _with_turn(held: Session, turn: Turn, *, is_new: bool, is_last: bool) -> Session:
    place = held.place_of(turn.id)
    if place is not None:
        return changed(
            held, turns=held.turns[:place] if is_last and not is_new else held.turns.set(place, turn)
        )
    if not (is_new and turn.items):
        return held
    held = with_cursors(held, shifted=held._cursors.shifted.set(turn.id, len(held.turns)))
    return changed(held, turns=appended(held.turns, turn))
