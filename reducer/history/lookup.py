"""An index of turns, so that the time to merge a reload depends on its size and not on the session's.

It is brought up to date when a reload needs it. Traffic without reloads never pays for it.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from acp_timeline.events import TextBlock
from acp_timeline.events.copying import changed

from ..containers.vector import changed_places
from ..items import Message
from ..state import Lookup, Session, State, Turn
from .evidence import ids_of, letters, without_context

# A reload is also compared with this many turns around each indexed match, and at the session's end.
_AROUND, _NEWEST = 4, 16
# How many turns the index keeps for one key, such as a prompt that was repeated.
PER_KEY = 8


class Keys(NamedTuple):
    """A turn's index keys: `own` find it in its session, and `shared` find its copies in other sessions."""

    own: list[Any]
    shared: list[Any]


def keys_of(turn: Turn, conversation: str | None) -> Keys:
    def tail(text: str) -> str:
        return without_context(letters(text[-300:]))[-64:]

    blocks = turn.prompt._blocks() if turn.prompt else ()
    prompt = tail("".join(each.text[-300:] for each in blocks if type(each) is TextBlock))
    messages = [item for item in turn.items if type(item) is Message and item.parent_tool_call_id is None]
    reply = next(
        (each.text.lstrip()[:32].partition("\n")[0] for each in messages if each.role == "agent"), ""
    )
    steering = (tail(each.text) for each in messages if each.role == "user")
    ids = ids_of(turn)
    ids = ids[:3] + ids[3:][-2:]
    shared = [(each, prompt) for each in ids]
    return Keys([prompt, (prompt, reply), *ids, *steering], [*shared, *filter(None, [conversation])])


def indexed(state: State) -> State:
    """The state with an index that covers all of its turns."""
    keys, counts = state._lookup.keys, state._lookup.counts

    def share(key: Any, name: str) -> None:
        nonlocal keys
        if name not in (owners := keys.find((None, key)) or ()):
            keys = keys.set((None, key), (*owners, name)[-64:])

    for session in map(state.sessions.__getitem__, changed_places(state._lookup.sessions, state.sessions)):
        if session.forked_from is not None:
            share(("fork", session.forked_from), session.id)
        start, running = counts.find(session.id) or 0, session._cursors.running
        if start == len(session.turns) or session.id in state._reloading:
            continue
        for turn in map(session.turns.__getitem__, range(start, len(session.turns))):
            found = keys_of(turn, turn.conversation)
            for key in found.own:
                earlier = (each for each in keys.find((session.id, key)) or () if each != turn.id)
                keys = keys.set((session.id, key), (turn.id, *earlier)[:PER_KEY])
            for key in () if turn.inherited else found.shared:
                share(key, session.id)
        counts = counts.set(session.id, len(session.turns) if running is None else running)
    return changed(state, _lookup=Lookup(keys, counts, state.sessions))


def index_again(state: State, session: Session, place: int) -> State:
    """Mark the session's turns from `place` on for indexing again, because they have moved or changed."""
    counts = state._lookup.counts
    counts = counts.set(session.id, min(place, counts.find(session.id) or 0))
    return changed(state, _lookup=changed(state._lookup, counts=counts))


def similar_places(state: State, session: Session, resent: Iterable[Keys], per_key: int = 1) -> set[int]:
    """The places of the latest turns that share a prompt or an id with a resent turn."""
    found = (state._lookup.keys.find((session.id, key)) or () for keys in resent for key in keys.own)
    return {place for ids in found for name in ids[:per_key] if (place := session.place_of(name)) is not None}


def places_to_compare(state: State, session: Session, resent: Sequence[Keys]) -> list[int]:
    count = len(session.turns)
    places = set(range(max(count - 2 * len(resent) - _NEWEST, 0), count))
    for place in similar_places(state, session, resent):
        places.update(range(max(place - _AROUND, 0), min(place + _AROUND + 1, count)))
    return sorted(places)


def sessions_that_share(state: State, session: Session, resent: Iterable[Keys]) -> Iterator[str]:
    """The session's forks, and the sessions that have a turn with one of the shared keys."""
    for key in {("fork", session.id), *(key for keys in resent for key in keys.shared)}:
        yield from state._lookup.keys.find((None, key)) or ()
