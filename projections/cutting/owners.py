"""Which turn each wire message belongs to, found by watching what it does to the state."""

from collections.abc import Iterable
from typing import TypeAlias

from attrs import Factory, define

from acp_timeline import events as ev
from acp_timeline.events import Event
from acp_timeline.events.internals import OPENERS, Frame, dig, dig_text, session_of
from acp_timeline.reducer import Session, State, Subagent, reduce
from acp_timeline.reducer.internals import changed_places, find_item

# A session's id, and a turn's.
TurnKey: TypeAlias = tuple[str, str]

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
    turns: set[TurnKey] = Factory(set)
    during: TurnKey | None = None

    @property
    def owners(self) -> set[TurnKey]:
        return self.turns or ({self.during} if self.during else set())


@define(eq=False)
class Owned:
    """A message. A chunk has the place of the `item` that it went into."""

    frame: Frame
    events: list[Event]
    unit: Unit
    item: int | None = None


class Ownership:
    """`reruns` holds, for a subagent's turn after its first, the parent's turn during which it began."""

    def __init__(self, messages: Iterable[tuple[Frame, list[Event]]]) -> None:
        self.state = State()
        self.messages: list[Owned] = []
        self.reruns: dict[TurnKey, TurnKey] = {}
        self._connection = 0
        self._open: dict[tuple[object, str | None], Unit] = {}
        self._loads: dict[str, Unit] = {}
        self._prompts: dict[tuple[str, str], Unit] = {}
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
        unit.during = None if unit.is_setup else self._running(unit.session_id)
        if isinstance(call, ev.Request) and call.request_id is not None:
            self._open[call.request_id, call.method] = unit
        return unit

    def _earlier(self, call: ev.Request | ev.Response | None, events: list[Event]) -> Unit | None:
        if isinstance(call, ev.Response):
            return self._open.pop((call.request_id, call.method), None)
        if call and call.method == "$/cancel_request":
            about = dig(call.params, "requestId")
            return next((unit for key, unit in reversed(self._open.items()) if key[0] == about), None)
        first = events[0] if events else None
        return self._loads.get(first.session_id) if isinstance(first, ev.ReplayComplete) else None

    def _apply(self, event: Event, message: Owned) -> None:
        before, unit = self.state, message.unit
        self.state = reduce(before, event)
        if isinstance(event, ev.Response) and event.extension:
            # A vendor's call that starts a subagent is answered with its id.
            child = _history(self.state, dig_text(event.result, "sessionId") or "")
            if child.parent_id is not None and child.turns:
                unit.turns.add((child.id, child.turns[-1].id))
        if not isinstance(event, ev.SessionEvent):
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
            self._of_turn(_history(before, name), _history(self.state, name), message)
        if isinstance(event, ev.PromptSent) and event.idempotency_key is not None:
            # A prompt that is sent again changes nothing, and holds the words of its first turn.
            first = self._prompts.setdefault((name, event.idempotency_key), unit)
            unit.during = next(iter(first.turns), None)

    def _of_turn(self, old: Session, new: Session, message: Owned) -> None:
        if self._opened(old, new):  # It may have ended the turn before, but holds nothing of that.
            message.unit.turns = {(new.id, new.turns[-1].id)}
            message.item = 0
            return
        for place in changed_places(old.turns, new.turns):
            message.unit.turns.add((new.id, new.turns[place].id))
            items = changed_places(old.turns[place].items, new.turns[place].items)
            message.item = items[-1] if items else message.item

    def _of_subagent(self, event: ev.SubagentUpdate, before: State, unit: Unit) -> None:
        """News of a child patches the pointer where it first stood, but is about the child's latest run."""
        child = _history(self.state, event.child_id)
        self._opened(_history(before, event.child_id), child)
        if child.turns:
            unit.turns.add((child.id, child.turns[-1].id))
        parent = _history(self.state, event.session_id)
        is_new = find_item(_history(before, parent.id), Subagent, child.id) is None
        if (is_new or not child.turns) and (pointer := find_item(parent, Subagent, child.id)):
            unit.turns.add((parent.id, parent.turns[pointer[0]].id))

    def _opened(self, old: Session, new: Session) -> bool:
        if not new.turns or (old.turns and old.turns[-1].id == new.turns[-1].id):
            return False
        if old.turns and (home := self._running(new.parent_id)):
            self.reruns[new.id, new.turns[-1].id] = home
        return True

    def _running(self, name: str | None) -> TurnKey | None:
        if name is None:
            return None
        session = _history(self.state, name)
        place = session._cursors.running
        return None if place is None else (name, session.turns[place].id)


def _history(state: State, name: str) -> Session:
    session = state.session(name) or Session(name)
    return session.loading or session
