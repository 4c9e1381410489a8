"""Which turn each wire message belongs to. The reducer decides, and here we watch which turn it changed."""

from collections.abc import Iterable
from typing import TypeAlias

from attrs import Factory, define

from acp_timeline import events as ev
from acp_timeline.events import Event
from acp_timeline.events.internals import OPENERS, Frame, dig, dig_text
from acp_timeline.reducer import Session, State, Subagent, reduce
from acp_timeline.reducer.internals import (
    changed_places,
    changed_turns,
    find_item,
    original_of,
    reload_of,
    taking,
    total_so_far,
)

# A session's id, and a turn's.
TurnName: TypeAlias = tuple[str, str]

_SETUP_METHODS = ("initialize", "authenticate", "auth/login", *OPENERS)
_SETTINGS = (ev.SettingsChanged, ev.CommandsUpdate, ev.ConfigOptionsUpdate, ev.ModeUpdate)


@define(eq=False)
class Unit:
    """Messages that stay or go together, such as a call and its answer. `start` is the first one's place.

    It belongs to the `turns` that it changed, or else to the one `during` which it began.
    """

    start: int
    connection: int
    session_id: str | None = None
    is_setup: bool = False
    turns: set[TurnName] = Factory(set)
    during: TurnName | None = None

    @property
    def owners(self) -> set[TurnName]:
        return self.turns or ({self.during} if self.during else set())


@define(eq=False)
class Owned:
    """A message. A chunk has the place of the `item` that it went into.

    One that tells a session's cost has the `total_before` it, where that is known.
    """

    frame: Frame
    events: list[Event]
    unit: Unit
    item: int | None = None
    total_before: ev.Cost | None = None


class Ownership:
    def __init__(self, messages: Iterable[tuple[Frame, list[Event]]]) -> None:
        self.state = State()
        self.messages: list[Owned] = []
        self._connection = 0
        # By the identity of each open request, which its response names.
        self._open: dict[int, tuple[ev.Request, Unit]] = {}
        self._loads: dict[str, Unit] = {}
        self._prompts: dict[tuple[str, str], Unit] = {}
        # The units of each session whose replay is not over, with that replay's generation.
        self._replayed: dict[str, tuple[int, list[Unit]]] = {}
        for frame, events in messages:
            self.messages.append(message := Owned(frame, events, self._unit(events)))
            for event in events:
                self._apply(event, message)

    def _unit(self, events: list[Event]) -> Unit:
        call = next((each for each in events if isinstance(each, ev.Request | ev.Response)), None)
        if earlier := self._earlier(call, events):
            return earlier
        if call and call.method == "initialize":
            self._connection += 1
        unit = Unit(len(self.messages), self._connection, session_of(events))
        unit.is_setup = call is not None and call.method in _SETUP_METHODS
        if not unit.is_setup and unit.session_id is not None:
            running = taking(self.state, unit.session_id).running_turn
            unit.during = (unit.session_id, running.id) if running else None
        if isinstance(call, ev.Request) and call.request_id is not None:
            self._open[id(call)] = call, unit
        return unit

    def _earlier(self, call: ev.Request | ev.Response | None, events: list[Event]) -> Unit | None:
        if isinstance(call, ev.Response):
            return self._open.pop(id(call.request), (None, None))[1]
        if call and call.method == "$/cancel_request":
            about = dig(call.params, "requestId")
            return next(
                (unit for each, unit in reversed(self._open.values()) if each.request_id == about), None
            )
        first = events[0] if events else None
        return self._loads.get(first.session_id) if isinstance(first, ev.ReplayComplete) else None

    def _apply(self, event: Event, message: Owned) -> None:
        before, unit = self.state, message.unit
        self.state = reduce(before, event)
        self._rename_repeats()
        if isinstance(event, ev.UsageUpdate):
            message.total_before = total_so_far(taking(before, event.session_id))
        if isinstance(event, ev.Response) and event.extension:
            # A vendor's call that starts a subagent is answered with its id.
            child = taking(self.state, dig_text(event.result, "sessionId") or "")
            if child.parent_id is not None and child.turns:
                unit.turns.add((child.id, child.turns[-1].id))
        if isinstance(event, ev.Disconnected):
            cut_off = changed_turns(before, self.state)
            unit.turns = {(name, turn) for name in cut_off for turn in cut_off[name]}
        # A prompt that was lost is ended by the next connection's first message, which is not that turn's.
        if not isinstance(event, ev.SessionEvent) or (isinstance(event, ev.PromptEnded) and event.lost):
            return
        name = event.session_id
        if isinstance(event, ev.LoadStarted):
            self._loads[name] = unit
        elif isinstance(event, ev.SessionOpened):
            unit.session_id = name
        elif isinstance(event, ev.ReplayComplete):
            unit.is_setup |= name not in self._loads
        elif isinstance(event, _SETTINGS):
            unit.is_setup = True
        elif isinstance(event, ev.SubagentUpdate):
            self._of_subagent(event, before, unit)
        elif not unit.is_setup:
            self._of_turn(event, before, message)
        if isinstance(event, ev.PromptSent) and event.idempotency_key is not None:
            # A prompt that is sent again changes nothing, and holds the words of its first turn.
            first = self._prompts.setdefault((name, event.idempotency_key), unit)
            unit.during = next(iter(first.turns), None)
        for each in {name, getattr(event, "child_id", name)}:
            if reload_of(self.state, each):
                told = taking(self.state, each)
                self._replayed.setdefault(told.id, (told.generation, []))[1].append(unit)

    def _rename_repeats(self) -> None:
        """Once a replay is over, a turn of it that repeats a held one is that one."""
        for name, (generation, units) in list(self._replayed.items()):
            if reload_of(self.state, name) and taking(self.state, name).generation == generation:
                continue
            del self._replayed[name]
            session = self.state.session(name) or Session(name)
            for unit in units:
                unit.turns = {
                    (session.id, original_of(session, turn)) if of == name else (of, turn)
                    for of, turn in unit.turns
                }
                if unit.during and unit.during[0] == name:
                    unit.during = session.id, original_of(session, unit.during[1])

    def _of_turn(self, event: ev.SessionEvent, before: State, message: Owned) -> None:
        name = event.session_id
        old, new = taking(before, name), taking(self.state, name)
        latest = new.running_turn or (new.turns[-1] if new.turns else None)
        if bool(reload_of(before, name)) != bool(reload_of(self.state, name)):
            latest = new.turns[-1] if new.turns and isinstance(event, ev.PromptSent) else latest
            message.unit.turns = {(new.id, latest.id)} if latest else set()  # It began or ended a replay.
        elif len(new.turns) > len(old.turns):  # It may have ended the turn before, but holds nothing of that.
            message.unit.turns, message.item = {(new.id, new.turns[-1].id)}, 0
        else:
            for place in changed_places(old.turns, new.turns):
                message.unit.turns.add((new.id, new.turns[place].id))
                items = changed_places(old.turns[place].items, new.turns[place].items)
                message.item = items[-1] if items else message.item

    def _of_subagent(self, event: ev.SubagentUpdate, before: State, unit: Unit) -> None:
        """News of a child is about its latest run. The first news is also the parent's."""
        child, parent = taking(self.state, event.child_id), taking(self.state, event.session_id)
        if child.turns:
            unit.turns.add((child.id, child.turns[-1].id))
        is_new = find_item(taking(before, parent.id), Subagent, child.id) is None
        if (is_new or not child.turns) and (pointer := find_item(parent, Subagent, child.id)):
            unit.turns.add((parent.id, parent.turns[pointer[0]].id))


def session_of(events: list[Event]) -> str | None:
    """The session of the message that gave these events."""
    own = (each for each in events if not (isinstance(each, ev.PromptEnded) and each.lost))
    return next((name for each in own if (name := getattr(each, "session_id", None)) is not None), None)
