"""A recording as stretches: what one connection did with one session, from one load or prompt to the next."""

from collections.abc import Sequence
from math import inf

from attrs import Factory, define

from acp_timeline import events as ev
from acp_timeline.events import Event
from acp_timeline.events.internals import EARLIEST_DATE
from acp_timeline.reducer import Session, State, Turn, reduce
from acp_timeline.reducer.internals import lineage


@define(eq=False)
class Run:
    """One connection to an agent. `setup` is its handshake, and the lists of sessions that give titles."""

    recording: str
    setup: list[Event] = Factory(list)


@define(eq=False)
class Stretch:
    """`events` are those of a root session and its subagents, and `turns` those that began in it."""

    run: Run
    session_id: str
    order: tuple[float, ...]
    events: list[Event] = Factory(list)
    turns: list[Turn] = Factory(list)
    # It holds a `session/new`. That goes with the first prompt, which tells whether it is a copy.
    is_new: bool = False

    @property
    def is_dated(self) -> bool:
        return EARLIEST_DATE <= self.order[0] < inf


def stretches(recording: str, events: Sequence[Event], whole: State) -> list[Stretch]:
    """`whole` is what the events lead to. A stretch never ends while a turn runs."""
    found: list[Stretch] = []
    state, run, current = State(), Run(recording), dict[str, Stretch]()
    undated = _undated_orders(events, whole)
    for event in events:
        before, state = state, reduce(state, event)
        if isinstance(event, ev.Handshake) and (event.sender == "client" or whole.client is None):
            run, current = Run(recording), {}
        if isinstance(event, ev.Handshake | ev.SessionsListed):
            run.setup.append(event)
        elif isinstance(event, ev.Disconnected):
            for each in current.values():
                each.events.append(event)
        elif isinstance(event, ev.SessionEvent) and (line := [*lineage(whole, event.session_id)]):
            root, is_root = line[-1], len(line) == 1
            held, stretch = before.session(root.id) or Session(root.id), current.get(root.id)
            if stretch is None or (is_root and _ends(stretch, held, event)):
                order = (event.time,) if event.time and event.time >= EARLIEST_DATE else undated[root.id]
                found.append(
                    stretch := Stretch(run, root.id, max(order, stretch.order if stretch else order))
                )
                current[root.id] = stretch
            stretch.events.append(event)
            stretch.is_new |= is_root and isinstance(event, ev.SessionOpened) and event.is_new
            now = state.session(root.id) or held
            if len(now.turns) > len(held.turns) and not held.turn(now.turns[-1].id):
                stretch.turns += _if_live(now.turns[-1], root)
    return found


def _if_live(begun: Turn, whole: Session) -> list[Turn]:
    """The turn as it ended. One from a load that failed is gone, and a later turn may have its id."""
    turn = whole.turn(begun.id)
    return [turn] if turn and turn.line == begun.line and not turn.replayed else []


def _ends(stretch: Stretch, held: Session, event: Event) -> bool:
    if held.running_turn and not held.running_turn.replayed:
        return False
    if isinstance(event, ev.PromptSent):
        return bool(stretch.turns) or not stretch.is_new
    return isinstance(event, ev.LoadStarted | ev.ResumeStarted)


def _undated_orders(events: Sequence[Event], whole: State) -> dict[str, tuple[float, ...]]:
    """With no dates, the recording that began a session goes first, and one that replays more goes later."""
    begun = {each.session_id for each in events if isinstance(each, ev.SessionOpened) and each.is_new}
    replayed = {each.id: sum(turn.replayed for turn in each.turns) for each in whole.sessions}
    return {name: (inf, count) if count else (0, name not in begun) for name, count in replayed.items()}
