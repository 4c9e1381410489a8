"""Time travel: the state as of a line, and each state in turn with what changed."""

import functools
from collections.abc import Iterable, Iterator

from attrs import field, frozen

from acp_timeline.events import Event
from acp_timeline.events.decoding.stream import EventStream

from .containers.vector import changed_places
from .routes import reduce
from .state import Session, State


@frozen(slots=False)
class Step:
    """The state after `event`. `turn_ids` are the new or changed turns of the event's own session."""

    event: Event
    state: State
    _before: State = field(eq=False, repr=False)

    @property
    def session_id(self) -> str | None:
        name: str | None = getattr(self.event, "session_id", None)
        session = None if name is None else self.state.session(name)
        return session.id if session else None

    @functools.cached_property
    def changed(self) -> dict[str, tuple[str, ...]]:
        """The changed turn ids of every session. A parent's event may change a subagent's turn."""
        return changed_turns(self._before, self.state)

    @property
    def turn_ids(self) -> tuple[str, ...]:
        return () if self.session_id is None else self.changed.get(self.session_id, ())


def step(state: State, event: Event) -> Step:
    return Step(event, reduce(state, event), state)


def changed_turns(old: State, new: State) -> dict[str, tuple[str, ...]]:
    """For each session that has changed, the ids of its turns that are new or different."""
    found = {}
    for place in changed_places(old.sessions, new.sessions):
        session = new.sessions[place]
        before = old.session(session.id) or Session(session.id)
        turns = (session.turns[each] for each in changed_places(before.turns, session.turns))
        found[session.id] = tuple(turn.id for turn in turns if before.turn(turn.id) is not turn)
    return found


def steps(events: Iterable[Event], state: State = State()) -> Iterator[Step]:
    """Each successive state. The time that a step takes is proportional to what it changed."""
    for event in events:
        yield (latest := step(state, event))
        state = latest.state


def state_at(events: Iterable[Event], line: int) -> State:
    """The state after `line`. You can go on reading the same `read()` iterator from there."""
    state = State()
    for event in events:
        if (event.line or 0) > line:
            if isinstance(events, EventStream):
                events.put_back(event)
            break
        state = reduce(state, event)
    return state
