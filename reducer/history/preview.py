"""What the timeline shows of a reload that is still open.

A session that had no turns shows the whole reload. A reload that no response will end may be open when the
recording ends, so its new-looking turns are shown after the existing ones. Other reloads show nothing.
"""

from msgspec.structs import replace

from acp_timeline.events.copying import changed

from ..containers.vector import Vector, appended, changed_places
from ..family import put_session
from ..state import Reload, Session, State, Turn
from ..turns import close_the_past, with_turns
from .evidence import Habits, adds_nothing, marks_of, may_grow, share_an_id
from .lookup import PER_KEY, keys_of, similar_places
from .merging import carried_over

# Whether a turn looks new is settled by its first few items.
_FIRST_ITEMS = 8


def previewed(state: State, reload: Reload, before: State) -> State:
    """Update the preview of an open reload. `before` is its scratch state at the previous preview."""
    sessions = reload.state.sessions
    if reload.is_first:
        for place in changed_places(before.sessions, sessions):
            resent, session = sessions[place], carried_over(state, sessions[place])
            if not session.turns or resent.place_of(session.turns[0].id) is not None:
                state = put_session(state, _showing(session, resent.turns))
    elif not reload.is_awaited:
        session, turns = state.sessions[state._places[sessions[0].id]], sessions[0].turns
        for index in changed_places(before.sessions[0].turns, turns):
            session = _with_turn(state, session, turns, index)
        state = put_session(state, session)
    return state


def without_preview(state: State, reload: Reload) -> State:
    for resent in reload.state.sessions:
        session = state.session(resent.id)
        count = len(session.turns) if session else 0
        while session and count and resent.place_of(session.turns[count - 1].id) is not None:
            count -= 1
        if session and count < len(session.turns):
            state = put_session(state, _showing(session, session.turns[:count]))
    return state


def _with_turn(state: State, session: Session, resent: Vector[Turn], index: int) -> Session:
    turn = resent[index]
    place = session.place_of(turn.id)
    is_new = place is not None
    if index == len(resent) - 1 and 0 < len(turn.items) <= _FIRST_ITEMS:
        is_new = _looks_new(state, session, resent)
    if place is not None:
        return _showing(session, session.turns.set(place, turn) if is_new else session.turns[:place])
    if not is_new:
        return session
    shifted = session._numbering.shifted.set(turn.id, len(session.turns))
    session = changed(session, _numbering=replace(session._numbering, shifted=shifted))
    return _showing(session, appended(session.turns, turn))


def _showing(session: Session, turns: Vector[Turn]) -> Session:
    """Set the session's turns, and keep updates that bypass the reload from changing a previewed turn."""
    shown = with_turns(session, turns)
    return shown if len(turns) == len(session.turns) else close_the_past(shown)


def _looks_new(state: State, session: Session, resent: Vector[Turn]) -> bool:
    """Whether the last resent turn repeats no existing one. Each existing turn is repeated only once."""
    turn = resent[-1]
    new, fitting = marks_of(turn), 0
    for place in similar_places(state, session, [keys_of(turn, None)], PER_KEY):
        old = marks_of(session.turns[place])
        if share_an_id(old, new):
            return False
        goes_on = may_grow(old.turn) and new.reply.startswith(old.reply)
        fitting += goes_on or adds_nothing(old, new, Habits())
    if fitting >= PER_KEY:  # The index may have forgotten more such turns.
        return False
    recent = map(resent.__getitem__, range(max(len(resent) - 1 - PER_KEY, 0), len(resent) - 1))
    alike = (marks_of(each) for each in recent if each.prompt == turn.prompt)
    return sum(each.reply == new.reply for each in alike) >= fitting
