"""Works out which turn each wire message belongs to, by watching which turn the reducer changes for it."""

from collections.abc import Iterable
from typing import TypeAlias

from attrs import Factory, define

from acp_timeline import events as ev
from acp_timeline.events import Event
from acp_timeline.events.decoding.methods import OPENERS
from acp_timeline.events.framing.frame import Frame
from acp_timeline.events.json_values import dig, dig_text
from acp_timeline.events.tape_format import DISCONNECTED, note
from acp_timeline.reducer import Session, State, Subagent, reduce
from acp_timeline.reducer.containers.vector import changed_places
from acp_timeline.reducer.history.reloads import original_of, reload_of, taking
from acp_timeline.reducer.placing import find_item
from acp_timeline.reducer.stepping import changed_turns

# A session's id, and the id of one of its turns.
TurnName: TypeAlias = tuple[str, str]

_SETUP_METHODS = ("initialize", "authenticate", "auth/login", *OPENERS)
_SETTINGS = (ev.SettingsChanged, ev.CommandsUpdate, ev.ConfigOptionsUpdate, ev.ModeUpdate)


@define(eq=False)
class Unit:
    """Messages that are kept or left out together, such as a request and its response.

    `start` is the index of the first message. `connection` is the number of the editor window and the index
    of that window's latest handshake. The unit belongs to the `turns` that it changed, or else to the turn
    `during` which it began. In a reload, `reload_added` has the turns that the reload added or changed.
    """

    start: int
    connection: tuple[int, int]
    session_id: str | None = None
    is_setup: bool = False
    turns: set[TurnName] = Factory(set)
    during: TurnName | None = None
    reload_added: set[TurnName] | None = None

    @property
    def owners(self) -> set[TurnName]:
        return self.turns or ({self.during} if self.during else set())


@define(eq=False)
class Owned:
    """A message. For a chunk, `item` is the position in its turn of the item that it went into."""

    frame: Frame
    events: list[Event]
    unit: Unit
    item: int | None = None


@define
class _Reload:
    """A reload in progress: the state `before` it, and the sessions and units that it has involved so far."""

    before: State
    sessions: set[str] = Factory(set)
    units: set[Unit] = Factory(set)


class Ownership:
    """The `messages` of a recording, and the `state` after them.

    An event that comes with no frame was added by joining a folder's files.
    """

    def __init__(self, messages: Iterable[tuple[Frame | None, list[Event]]]) -> None:
        self.state = State()
        self.messages: list[Owned] = []
        self._window, self._handshakes = 0, dict[int, int]()
        # Open requests by `id()`, since a response's event refers to the same request object.
        self._open: dict[int, tuple[ev.Request, Unit]] = {}
        self._loads: dict[str, Unit] = {}
        self._prompts: dict[tuple[str, str], Unit] = {}
        self._reloads: dict[str, _Reload] = {}
        for frame, events in messages:
            if events and isinstance(switch := events[0], ev.ConnectionChanged):
                self.state, self._window = reduce(self.state, switch), switch.connection
                continue
            message = Owned(frame or Frame(note(DISCONNECTED)), events, self._unit(events))
            self.messages.append(message)
            for event in events:
                self._apply(event, message)

    def _unit(self, events: list[Event]) -> Unit:
        call = next((each for each in events if isinstance(each, ev.Request | ev.Response)), None)
        if earlier := self._earlier_unit(call, events):
            return earlier
        start = len(self.messages)
        if call and call.method == "initialize":
            self._handshakes[self._window] = start
        unit = Unit(start, (self._window, self._handshakes.get(self._window, -1)), session_of(events))
        unit.is_setup = call is not None and call.method in _SETUP_METHODS
        if not unit.is_setup and unit.session_id is not None:
            running = taking(self.state, unit.session_id).running_turn
            unit.during = (unit.session_id, running.id) if running else None
        if isinstance(call, ev.Request) and call.request_id is not None:
            self._open[id(call)] = call, unit
        return unit

    def _earlier_unit(self, call: ev.Request | ev.Response | None, events: list[Event]) -> Unit | None:
        """The unit of the request that this message answers, cancels or completes."""
        if isinstance(call, ev.Response):
            return self._open.pop(id(call.request), (None, None))[1]
        if call and call.method == "$/cancel_request":
            about = dig(call.params, "requestId"), self._window
            requests = reversed(self._open.values())
            return next(
                (unit for each, unit in requests if (each.request_id, unit.connection[0]) == about), None
            )
        first = events[0] if events else None
        return self._loads.get(first.session_id) if isinstance(first, ev.ReplayComplete) else None

    def _apply(self, event: Event, message: Owned) -> None:
        before, unit = self.state, message.unit
        self.state = reduce(before, event)
        restarted = event.session_id if isinstance(event, ev.LoadStarted | ev.ResumeStarted) else None
        for name in [each for each in self._reloads if each == restarted or not reload_of(self.state, each)]:
            self._finish(self._reloads.pop(name), is_rewind=isinstance(event, ev.Rewound))
        if isinstance(event, ev.Response) and event.extension:
            # A vendor's call that starts a subagent is answered with the subagent's id.
            child = taking(self.state, dig_text(event.result, "sessionId") or "")
            if child.parent_id is not None and child.turns:
                unit.turns.add((child.id, child.turns[-1].id))
        if isinstance(event, ev.Disconnected):
            cut_off = changed_turns(before, self.state)
            unit.turns = {(name, turn) for name in cut_off for turn in cut_off[name]}
        # A lost prompt ends with the next connection's first message, which does not belong to its turn.
        if not isinstance(event, ev.SessionEvent) or (isinstance(event, ev.PromptEnded) and event.lost):
            return
        name = event.session_id
        if isinstance(event, ev.LoadStarted):
            if any(isinstance(each, ev.Request) for each in message.events):
                self._loads[name] = unit
        elif isinstance(event, ev.SessionOpened):
            unit.session_id = name
        elif isinstance(event, ev.ReplayComplete):
            unit.is_setup |= name not in self._loads
        elif isinstance(event, _SETTINGS):
            # Some agents name the model in a turn's usage or result. That message is not set-up.
            unit.is_setup |= not unit.turns and not any(
                isinstance(each, ev.UsageUpdate) for each in message.events
            )
        elif isinstance(event, ev.SubagentUpdate):
            self._assign_subagent_update(event, before, unit)
        elif not unit.is_setup:
            self._assign_to_changed_turns(event, before, message)
        if isinstance(event, ev.PromptSent) and event.idempotency_key is not None:
            # A retried prompt changes no turn, but it repeats the first one's text, so it joins that turn.
            first = self._prompts.setdefault((name, event.idempotency_key), unit)
            unit.during = next(iter(first.turns), None)
        for each in (name, getattr(event, "child_id", name)):
            if reload := reload_of(self.state, each):
                record = self._reloads.setdefault(reload.session_id, _Reload(before))
                record.sessions.add(taking(self.state, each).id)
                record.units.add(unit)

    def _finish(self, reload: _Reload, *, is_rewind: bool) -> None:
        """Give a finished reload's units the ids that their turns have in the timeline.

        If a rewind ended the reload, then the rewind undid turns, and the reload did not.
        """
        sessions = {name: self.state.session(name) or Session(name) for name in reload.sessions}
        added: set[TurnName] = set()
        for name, new in sessions.items():
            old = reload.before.session(name) or Session(name)
            for turn in map(new.turns.__getitem__, changed_places(old.turns, new.turns)):
                earlier = old.turn(turn.id)
                if (
                    not earlier
                    or earlier.items != turn.items
                    or (earlier.undone != turn.undone and not is_rewind)
                ):
                    added.add((new.id, turn.id))

        def in_timeline(turn: TurnName) -> TurnName:
            session = sessions.get(turn[0])
            return (session.id, original_of(session, turn[1])) if session else turn

        for unit in reload.units:
            unit.turns = set(map(in_timeline, unit.turns))
            unit.during = unit.during and in_timeline(unit.during)
            unit.reload_added = added
            if not unit.is_setup and unit in self._loads.values():  # Keep a read only for turns it adds.
                unit.turns = added

    def _assign_to_changed_turns(self, event: ev.SessionEvent, before: State, message: Owned) -> None:
        name = event.session_id
        old, new = taking(before, name), taking(self.state, name)
        latest = new.running_turn or (new.turns[-1] if new.turns else None)
        if bool(reload_of(before, name)) != bool(reload_of(self.state, name)):  # It began or ended a reload.
            latest = new.turns[-1] if new.turns and isinstance(event, ev.PromptSent) else latest
            message.unit.turns = {(new.id, latest.id)} if latest else set()
        elif len(new.turns) > len(old.turns):  # It belongs to the new turn, even if it ended another.
            message.unit.turns, message.item = {(new.id, new.turns[-1].id)}, 0
        else:
            for place in changed_places(old.turns, new.turns):
                message.unit.turns.add((new.id, new.turns[place].id))
                items = changed_places(old.turns[place].items, new.turns[place].items)
                message.item = items[-1] if items else message.item

    def _assign_subagent_update(self, event: ev.SubagentUpdate, before: State, unit: Unit) -> None:
        """An update belongs to the subagent's latest run. The first one also belongs to the parent's turn."""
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
