"""What the rules know of the traffic so far, and what they yield."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from attrs import frozen

from acp_timeline import events as ev
from acp_timeline.events.base import RequestId, Side
from acp_timeline.events.dialects.dialect import MADE_UP_IDS, REBUILT
from acp_timeline.events.json_values import dig, dig_list
from acp_timeline.events.rpc import OTHER_SIDE, method_by_shape
from acp_timeline.reducer import Session, State, Turn, reduce
from acp_timeline.reducer.history.reloads import is_loading, taking
from acp_timeline.reducer.turns import latest_place


@frozen
class Breach:
    """A broken rule. It takes the line and the sender of the current event, unless others are given.

    If the fault is a missing message, `since` is the first line on which that could have come. The breach
    is dropped if the recording is damaged after that line.
    """

    code: str
    message: str
    line: int | None = None
    side: Side | None = None
    since: int | None = None


class Note(NamedTuple):
    """Remember `value` under `key`, from the next event on. None forgets it."""

    key: tuple[object, ...]
    value: Any = True


Verdicts: TypeAlias = Iterator[Breach | Note]


class OpenId(NamedTuple):
    """The latest request under an id, and how many answers that id still awaits.

    `is_plain` is false where the request was rebuilt from a record, or shares its id with an open one.
    """

    key: tuple[object, ...]
    method: str
    sender: Side | None
    line: int | None
    waiting: int
    is_plain: bool
    withdrawn: bool = False


def is_rebuilt(event: ev.Request | ev.Response) -> bool:
    """Whether the decoder rebuilt this message from a log of callbacks, so its fields cannot be checked."""
    if isinstance(event.request_id, str) and event.request_id.startswith(MADE_UP_IDS):
        return True
    return isinstance(event, ev.Request) and dig(event.params, "_meta") == REBUILT


def contents(event: ev.Event) -> tuple[object, ...]:
    content = getattr(event, "content", None)
    return content if isinstance(content, tuple) else (content,)


class Seen:
    """The timeline and the notes as they were before the current event. Rules only read it."""

    def __init__(self, timeline: State | None = None) -> None:
        self.timeline = timeline or State()
        self.version = self.timeline.agent.protocol_version if self.timeline.agent else None
        # Each `initialize` request starts a connection, and they are numbered from 1.
        self.connection = self.events = self._connections = 0
        # A folder's events may come from several editor windows. Track the latest connection of each.
        self._window, self._connection_of = 0, dict[int, int]()
        self._notes: dict[tuple[object, ...], Any] = {}

    def begin(self, event: ev.Event) -> None:
        self.events += 1
        if isinstance(event, ev.Request) and event.method == "initialize":
            self._connections += 1
            self.connection = self._connection_of[self._window] = self._connections
        elif isinstance(event, ev.ConnectionChanged):
            self._window, self.connection = event.connection, self._connection_of.get(event.connection, 0)

    def advance(self, event: ev.Event, notes: Iterable[Note]) -> None:
        self._notes.update(notes)
        timeline = self.timeline = reduce(self.timeline, event)
        self.version = timeline.agent.protocol_version if timeline.agent else None

    def note(self, *key: object) -> Any:
        return self._notes.get(key)

    def noted(self, kind: str) -> Iterator[tuple[tuple[object, ...], Any]]:
        """The rest of the key, and the value, of each note whose key starts with `kind`."""
        return (
            (key[1:], value) for key, value in self._notes.items() if key[0] == kind and value is not None
        )

    def request(self, sender: str | None, request_id: RequestId | None) -> OpenId | None:
        asked: OpenId | None = self.note("request", self.connection, sender, request_id)
        return asked

    def requests_for(self, response: ev.Response) -> list[OpenId]:
        """The requests that a response may be for. The sender of either may be unknown."""
        sides = (OTHER_SIDE[response.sender], None) if response.sender else ("client", "agent", None)
        return [asked for side in sides if (asked := self.request(side, response.request_id))]

    def request_of(self, response: ev.Response) -> OpenId | None:
        """The open request that a response answers. A reused id awaits more than one response."""
        paired = response.request and self.request(response.request.sender, response.request_id)
        return next(
            (each for each in ([paired] if paired else self.requests_for(response)) if each.waiting), None
        )

    def is_believable(self, response: ev.Response) -> bool:
        """Whether the response can be trusted to come from the side that it is attributed to.

        Both sides use the same request ids, so in a recording of only the client's messages, the client's
        responses can be mistaken for the agent's.
        """
        if response.sender != "agent" or self.note("answers", "agent") or self.note("whole updates"):
            return True
        is_first = response.method == "initialize" == self.note("last asked")
        return is_first or not response.result or method_by_shape(response.result.value) == response.method

    def has_background(self, session_id: str | None) -> bool:
        return bool(dig_list(self.session(session_id).background))

    def session(self, session_id: str | None) -> Session:
        """The session that updates go to. During a reload, that is the copy which is being rebuilt."""
        return taking(self.timeline, session_id or "")

    def is_loading(self, session_id: str) -> bool:
        return is_loading(self.timeline, session_id) and self.session(session_id).loading

    def turn(self, session_id: str | None) -> Turn | None:
        session = self.session(session_id)
        place = latest_place(session)
        return None if place is None else session.turns[place]
