"""An index of turns, so that merging a reload costs what the reload holds, and not what the session holds.

It is brought up to date when a reload needs it. Traffic without reloads never pays for it.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from acp_timeline.events.copying import changed

from ..state import Lookup, Session, State
from .evidence import Marks, marks_of
from .matching import opening

# A reload is also compared with this many turns around each indexed match, and at the session's end.
_AROUND, _NEWEST = 4, 16


def indexed(state: State) -> State:
    """The state with an index that covers all of its turns."""
    keys, counts = state._lookup.keys, state._lookup.counts
    for session in state.sessions:
        start, turns = counts.find(session.id) or 0, session.turns
        if start == len(turns) or session.loading or session.id in state._reloading:
            continue
        for place in range(start, len(turns)):
            turn = marks_of(turns[place])
            for key in _own_keys(session, turn):
                keys = keys.set(key, (turn.turn.id,))
            for key in () if turn.turn.inherited else _shared_keys(turn):
                if session.id not in (owners := keys.find(key) or ()):
                    keys = keys.set(key, (*owners, session.id)[-64:])
        running = session._cursors.running
        counts = counts.set(session.id, len(turns) if running is None else running)
    return changed(state, _lookup=Lookup(keys, counts))


def index_again(state: State, session: Session, place: int) -> State:
    """The session's turns have moved or changed from this place on."""
    counts = state._lookup.counts
    least = min(place, counts.find(session.id) or 0)
    return changed(state, _lookup=Lookup(state._lookup.keys, counts.set(session.id, least)))


def _own_keys(session: Session, turn: Marks) -> Iterator[Any]:
    prompt, reply = opening(turn)
    for key in (prompt, (prompt, reply), *_outer_ids(turn), *(each[-64:] for each in turn.steering)):
        yield session.id, key


def _shared_keys(turn: Marks) -> Iterator[Any]:
    """What a copy of the turn in another session would have too."""
    yield from ((None, each, opening(turn)[0]) for each in _outer_ids(turn))
    if turn.turn.conversation:
        yield None, turn.turn.conversation


def _outer_ids(turn: Marks) -> Iterable[tuple[str, str]]:
    return dict.fromkeys(turn.ids[:3] + turn.ids[-2:])


def similar_places(state: State, session: Session, resent: Iterable[Marks]) -> set[int]:
    """The places of the latest turns that share a prompt or an id with a resent turn."""
    found = (state._lookup.keys.find(key) for turn in resent for key in _own_keys(session, turn))
    return {place for ids in found if ids and (place := session.place_of(ids[0])) is not None}


def places_to_compare(state: State, session: Session, resent: Sequence[Marks]) -> list[int]:
    count = len(session.turns)
    places = set(range(max(count - 2 * len(resent) - _NEWEST, 0), count))
    for place in similar_places(state, session, resent):
        places.update(range(max(place - _AROUND, 0), min(place + _AROUND + 1, count)))
    return sorted(places)


def sessions_that_share(state: State, resent: Iterable[Marks]) -> set[str]:
    """The sessions with a turn of the same conversation, or with the same prompt and an id in common."""
    return {
        name for turn in resent for key in _shared_keys(turn) for name in state._lookup.keys.find(key) or ()
    }
