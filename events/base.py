"""What all events share."""

from enum import Enum
from typing import Final, TypeAlias

from attrs import frozen

from acp_timeline.framework import Event as Event
from acp_timeline.framework import Side as Side

RequestId: TypeAlias = int | float | str
# The item id of a recovered file is this prefix and its evidence id.
SUPPLEMENT_PREFIX: Final = "compat:openclaw-media:"


class Keep(Enum):
    """In a patch, `KEEP` is a field that was left out. `None` is one that was cleared."""

    KEEP = "keep"


KEEP: Final = Keep.KEEP


@frozen(slots=False)
class SessionEvent(Event):
    """An event of one session. Traffic that names no session belongs to the session `""`."""

    session_id: str


@frozen(slots=False)
class Diagnostic(Event):
    """A report of traffic that could not be used as it was sent."""

    code: str
    message: str
    # Set by the reducer, where several files are read as one.
    file: str | None = None
