"""A recording as stretches: what one connection did with one session, from one load or prompt to the next."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from math import inf

from attrs import Factory, define

from acp_timeline import events as ev
from acp_timeline.events import Event
from acp_timeline.events.internals import EARLIEST_DATE
from acp_timeline.reducer import State, Turn
from acp_timeline.reducer.internals import lineage


@define(eq=False)
class Connection:
    """`setup` is its handshake, and the lists of sessions that give titles."""

    recording: str
    setup: list[Event] = Factory(list)


@define(eq=False)
class Stretch:
    """`events` are those of a root session and its subagents, and `turns` those that it saw run.

    With no dates, a recording that has replayed history is taken to `start` after those that have none.
    """

    connection: Connection
    session_id: str
    start: float
    events: list[Event] = Factory(list)
    turns: list[Turn] = Factory(list)
    # A `session/new` goes with the first prompt, which tells whether it is a copy.
    is_new: bool = False


def stretches(recording: str, events: Sequence[Event], state: State) -> list[Stretch]:
    """`state` is what the events lead to."""
    found = list(_split(recording, events, state))
    by_session: dict[str, list[Stretch]] = {}
    for each in found:
        by_session.setdefault(each.session_id, []).append(each)
    for session in state.sessions:
        own = by_session.get(session.id, [])
        for turn in (each for each in session.turns if own and not each.replayed):
            place = bisect_right(own, turn.line or 0, key=lambda each: each.events[0].line or 0)
            own[max(place - 1, 0)].turns.append(turn)
    return found


def _split(recording: str, events: Sequence[Event], state: State) -> Iterator[Stretch]:
    connection, current = Connection(recording), dict[str, Stretch]()
    undated = inf if any(turn.replayed for each in state.sessions for turn in each.turns) else 0
    awaiting_prompt: set[Stretch] = set()
    for event in events:
        if isinstance(event, ev.Handshake) and (event.sender == "client" or state.client is None):
            connection, current = Connection(recording), {}
        if isinstance(event, ev.Handshake | ev.SessionsListed):
            connection.setup.append(event)
        elif isinstance(event, ev.Disconnected):
            for each in current.values():
                each.events.append(event)
        elif isinstance(event, ev.SessionEvent) and (line := [*lineage(state, event.session_id)]):
            stretch, root = current.get(line[-1].id), line[-1].id
            is_prompt = isinstance(event, ev.PromptSent) and len(line) == 1
            if stretch in awaiting_prompt and is_prompt:
                awaiting_prompt.remove(stretch)
            elif stretch is None or is_prompt or isinstance(event, ev.LoadStarted | ev.ResumeStarted):
                start = event.time if event.time and event.time >= EARLIEST_DATE else undated
                current[root] = Stretch(connection, root, max(start, stretch.start if stretch else 0))
                yield current[root]
            current[root].events.append(event)
            if isinstance(event, ev.SessionOpened) and event.is_new and len(line) == 1:
                current[root].is_new = True
                awaiting_prompt.add(current[root])
