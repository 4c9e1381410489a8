"""Time travel: the state as of a line, and each state in turn with what changed."""

from collections.abc import Iterable, Iterator

from attrs import frozen

from acp_timeline.events import Event
from acp_timeline.events.internals import EventStream

from .containers.vector import changed_places
from .routes import reduce
from .state import State


@frozen(slots=False)
class Step:
    """The state after `event`, and the turns of `session_id` that are new or different.

    With `replaced`, a load has taken the place of all the session's earlier turns.
    """

    event: Event
    state: State
    session_id: str | None = None
    turn_ids: tuple[str, ...] = ()
    replaced: bool = False


def step(state: State, event: Event) -> Step:
    after = reduce(state, event)
    session_id = getattr(event, "session_id", None)
    new = None if session_id is None else after.session(session_id)
    if new is None:
        return Step(event, after)
    old = state.session(new.id)
    if old and new.turns is old.turns:
        return Step(event, after, new.id)
    replaced = old is not None and len(new.superseded) > len(old.superseded)
    places = changed_places(old.turns, new.turns) if old and not replaced else range(len(new.turns))
    return Step(event, after, new.id, tuple(new.turns[place].id for place in places), replaced)


def steps(events: Iterable[Event], state: State = State()) -> Iterator[Step]:
    """Each successive state. The cost of a step follows what it changed."""
    for event in events:
        yield (latest := step(state, event))
        state = latest.state


def state_at(events: Iterable[Event], line: int) -> State:
    """The state once `line` has been read. What `read` gives can then be read on from there."""
    state = State()
    for event in events:
        if (event.line or 0) > line:
            if isinstance(events, EventStream):
                events.put_back(event)
            break
        state = reduce(state, event)
    return state
