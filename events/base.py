"""What all events share."""

from enum import Enum
from typing import Final, Literal, TypeAlias

from attrs import frozen

Side: TypeAlias = Literal["client", "agent"]
RequestId: TypeAlias = int | float | str


class Keep(Enum):
    """In a patch, `KEEP` is a field that was left out. `None` is one that was cleared."""

    KEEP = "keep"


KEEP: Final = Keep.KEEP


# Events go without slots: such frozen records are built about twice as fast.
@frozen(slots=False, kw_only=True)
class Event:
    """Something that happened. `time` is in seconds since the epoch, where the recording tells."""

    line: int | None = None
    sender: Side | None = None
    time: float | None = None


@frozen(slots=False)
class SessionEvent(Event):
    """An event of one session. Traffic that names no session belongs to the session `""`."""

    session_id: str


@frozen(slots=False)
class Diagnostic(Event):
    """Traffic that could not be used as it stood."""

    code: str
    message: str
