"""What the rules remember of the traffic so far."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from attrs import frozen

from acp_timeline import events as ev
from acp_timeline.events.internals import (
    MADE_UP_IDS,
    OTHER_SIDE,
    REBUILT,
    RequestId,
    Side,
    dig,
    dig_list,
    method_by_shape,
    parse_json,
)
from acp_timeline.reducer import Session, State, Turn, reduce
from acp_timeline.reducer.internals import Index, is_loading, latest_place, taking


@frozen
class Breach:
    """A rule was broken: by the event in hand, unless a line or a side is given.

    Where the charge rests on something that was not seen, `since` is the first line on which it was due.
    Damage to the recording from there on excuses it.
    """

    code: str
    message: str
    line: int | None = None
    side: Side | None = None
    since: int | None = None


@frozen
class Note:
    """Remember `value` under `key` for later events. None forgets it."""

    key: tuple[object, ...]
    value: Any = True


Verdicts: TypeAlias = Iterator[Breach | Note]


@frozen
class OpenId:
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
    if isinstance(event.request_id, str) and event.request_id.startswith(MADE_UP_IDS):
        return True
    return isinstance(event, ev.Request) and dig(event.params, "_meta") == REBUILT


def sent_params(event: ev.Update) -> Any:
    """None for an event that a dialect or the caller made."""
    return None if event.sent is None else _parsed(event.sent)


@lru_cache(maxsize=1)
def _parsed(sent: bytes) -> Any:
    """Several rules read each update, and none changes it."""
    return parse_json(sent.decode())


def contents(event: ev.Event) -> tuple[object, ...]:
    content = getattr(event, "content", None)
    return content if isinstance(content, tuple) else (content,)


class Seen(NamedTuple):
    """The timeline and the notes, as they stood before the event in hand.

    `connection` counts the `initialize` requests, that one included.
    """

    timeline: State = State()
    notes: Index[tuple[object, ...], Any] = Index()
    connection: int = 0

    def after(self, event: ev.Event) -> "Seen":
        return self._replace(timeline=reduce(self.timeline, event))

    def note(self, *key: object) -> Any:
        return self.notes.find(key)

    def noted(self, kind: str) -> Iterator[tuple[tuple[object, ...], Any]]:
        return ((key[1:], value) for key, value in self.notes.items() if key[0] == kind and value is not None)

    @property
    def version(self) -> int | None:
        return self.timeline.agent.protocol_version if self.timeline.agent else None

    def request(self, sender: str | None, request_id: RequestId | None) -> OpenId | None:
        asked: OpenId | None = self.note("request", self.connection, sender, request_id)
        return asked

    def requests_for(self, response: ev.Response) -> list[OpenId]:
        """The requests that a response may be for. The sender of either may be unknown."""
        sides = (OTHER_SIDE[response.sender], None) if response.sender else ("client", "agent", None)
        return [asked for side in sides if (asked := self.request(side, response.request_id))]

    def request_of(self, response: ev.Response) -> OpenId | None:
        """The decoder has paired the two. Only where an id was reused may more than one answer be due."""
        paired = response.request and self.request(response.request.sender, response.request_id)
        return next(
            (each for each in ([paired] if paired else self.requests_for(response)) if each.waiting), None
        )

    def is_believable(self, response: ev.Response) -> bool:
        """With the client's side alone, its own answers may seem to be the agent's, as they share ids."""
        if response.sender != "agent" or self.note("answers", "agent") or self.note("whole updates"):
            return True
        is_first = response.method == "initialize" == self.note("last asked")
        return is_first or not response.result or method_by_shape(response.result.value) == response.method

    def has_background(self, session_id: str | None) -> bool:
        return bool(dig_list(self.session(session_id).background))

    def session(self, session_id: str | None) -> Session:
        """The session that takes updates: during a load, the one being rebuilt."""
        return taking(self.timeline, session_id or "")

    def is_loading(self, session_id: str) -> bool:
        return is_loading(self.timeline, session_id) and self.session(session_id).loading

    def turn(self, session_id: str | None) -> Turn | None:
        session = self.session(session_id)
        place = latest_place(session)
        return None if place is None else session.turns[place]
