"""What the rules remember of the traffic so far."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from attrs import frozen

from acp_timeline.events._base import Side
from acp_timeline.events._json import dig
from acp_timeline.reducer import Session, State, Turn
from acp_timeline.reducer._index import Index
from acp_timeline.reducer._turns import latest_place


@frozen
class Broke:
    """A rule was broken: by the event in hand, unless a line is given."""

    code: str
    message: str
    line: int | None = None


@frozen
class Note:
    """Remember `value` under `key` for later events. None forgets it."""

    key: tuple[object, ...]
    value: Any = True


Verdicts: TypeAlias = Iterator[Broke | Note]


@frozen(slots=False)
class Seen:
    """The timeline and the notes, as they stood before the event in hand."""

    timeline: State = State()
    notes: Index[tuple[object, ...], Any] = Index()

    def note(self, *key: object) -> Any:
        return self.notes.find(key)

    def noted(self, kind: str) -> Iterator[tuple[tuple[object, ...], Any]]:
        return ((key[1:], value) for key, value in self.notes.items() if key[0] == kind and value is not None)

    @property
    def version(self) -> int | None:
        return self.timeline.agent.protocol_version if self.timeline.agent else None

    def lacks(self, side: Side, *path: str) -> bool:
        """True only if that side's handshake was seen, and lacks the capability."""
        handshake = self.timeline.agent if side == "agent" else self.timeline.client
        if handshake is None:
            return False
        details = handshake.details.value
        found = dig(details.get(f"{side}Capabilities", details.get("capabilities")), *path)
        return found is None or found is False

    def session(self, session_id: str | None) -> Session:
        """The session that takes updates: during a load, the one being rebuilt."""
        session = self.timeline.session(session_id or "") or Session(session_id or "")
        return session.loading or session

    def is_loading(self, session_id: str) -> bool:
        session = self.timeline.session(session_id)
        return session is not None and session.loading is not None

    def turn(self, session_id: str | None) -> Turn | None:
        session = self.session(session_id)
        place = latest_place(session)
        return None if place is None else session.turns[place]
