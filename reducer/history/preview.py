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
from .evidence import Habits, adds_nothing, marks_of, may_grow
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
            session = _with_turn(state, session, turns[index], is_last=index == len(turns) - 1)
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


def _with_turn(state: State, session: Session, turn: Turn, *, is_last: bool) -> Session:
    place = session.place_of(turn.id)
    is_new = place is not None
    if is_last and 0 < len(turn.items) <= _FIRST_ITEMS:
        is_new = _looks_new(state, session, turn)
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


def _looks_new(state: State, session: Session, turn: Turn) -> bool:
    new = marks_of(turn)
    for place in similar_places(state, session, [keys_of(turn, None)], PER_KEY):
        old = marks_of(session.turns[place])
        goes_on = may_grow(old.turn) and new.reply.startswith(old.reply)
        if goes_on or not set(old.ids).isdisjoint(new.ids) or adds_nothing(old, new, Habits()):
            return False
    return True
