"""Which resent turns were run by another session: a fork's copies, or a conversation under a new id."""

from collections.abc import Iterator, Sequence
from math import inf

from acp_timeline.events.copying import changed

from ..family import ancestors, put_session
from ..state import Session, State
from ..turns import began_live, with_history
from .evidence import Marks, marks_of
from .lookup import Keys, places_to_compare, sessions_that_share
from .matching import match


def note_fork(state: State, session_id: str, parent_id: str) -> State:
    fork, parent = state.session(session_id), state.session(parent_id)
    if fork is None:  # The id is that of a subagent in an open reload.
        return state
    last = parent.turns[-1].id if parent and parent.turns else ""
    # The fork has turns that we have not seen, unless they came before this answer.
    fork = with_history(fork, forked_after=last, has_start=fork._history.has_start or False)
    return put_session(state, changed(fork, forked_from=parent_id))


def origins_of(
    state: State,
    session: Session,
    relatives: Sequence[Session],
    resent: Sequence[Marks],
    keys: Sequence[Keys],
) -> dict[int, tuple[Session, int]]:
    """Map the index of each resent turn that a relative ran to that session and the turn's place in it."""
    # One sequence in order of time, so that their order distinguishes equal turns from two windows.
    pool = sorted(
        (
            entry
            for each in (*relatives, session)
            for entry in _own_turns(state, each, keys, _last_copied(session, each))
        ),
        key=lambda entry: entry[0],
    )
    # A fork keeps its copy of a turn that the parent undid later.
    marks = [marks_of(changed(owner.turns[place], undone=False)) for _, owner, place in pool]
    own = {at for at, (_, owner, _) in enumerate(pool) if owner is session}
    pairs = match(marks, resent, favoured=own).pairs
    # A turn that only a reload showed has no time, so it may stand at the wrong place in that sequence.
    matched = set(pairs.values())
    spare = {
        (each.prompt, each.reply): at
        for at, each in enumerate(marks)
        if at not in matched and each.turn.replayed and each.turn.conversation
    }
    for index, turn in enumerate(resent):
        if index not in pairs and (turn.prompt, turn.reply) in spare:
            pairs[index] = spare.pop((turn.prompt, turn.reply))
    return {index: pool[at][1:] for index, at in pairs.items() if at not in own}


def relatives_of(state: State, session: Session, resent: Sequence[Keys]) -> list[Session]:
    """The other main sessions that may have run some of the resent turns."""
    sharing = filter(None, map(state.session, set(sessions_that_share(state, session, resent))))
    found = {
        one.id: one
        for each in (session, *(each for each in sharing if _may_be_related(state, session, each)))
        for one in (each, *ancestors(state, each))
    }
    others = (each for each in found.values() if each.id != session.id and each.parent_id is None)
    return sorted(others, key=lambda each: state._places[each.id])


def _last_copied(session: Session, other: Session) -> float:
    """The place of the last turn that `other` ran live and that `session` can have a copy of."""
    if other.forked_from == session.id and other._history.forked_after is not None:
        return -1  # A parent has none of its fork's turns.
    if session.forked_from == other.id and (last := session._history.forked_after) is not None:
        return -1 if (place := other.place_of(last)) is None else place
    return inf


def _may_be_related(state: State, session: Session, other: Session) -> bool:
    """Unrelated sessions may share an id such as `call_1`. A session that began live is not a fork."""
    if None not in (session.agent.name, other.agent.name) and session.agent.name != other.agent.name:
        return False
    if session.conversation is not None or not began_live(session):
        return True
    return any(each.id == session.id for each in ancestors(state, other))


def _own_turns(
    state: State, session: Session, resent: Sequence[Keys], last_live: float
) -> Iterator[tuple[float, Session, int]]:
    """Each turn's time, session and place. A turn without a time has that of the turn before it."""
    time, reload = -inf, state._reloads.find(session.id)
    for place in places_to_compare(state, session, resent):
        turn = session.turns[place]
        time = time if turn.replayed else max(time, turn.started_at or turn.line or time)
        is_preview = reload is not None and reload.has_turn(session.id, turn.id)
        if not (turn.inherited or is_preview) and (turn.replayed or place <= last_live):
            yield time, session, place
