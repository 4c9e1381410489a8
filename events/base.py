"""What all events share."""

from enum import Enum
from typing import Final, TypeAlias

from attrs import frozen

from acp_timeline.framework import Event as Event
from acp_timeline.framework import Side as Side

RequestId: TypeAlias = int | float | str
# A supplement's id is this prefix followed by its `evidence_id`.
SUPPLEMENT_PREFIX: Final = "compat:openclaw-media:"


class Keep(Enum):
    """In a patch, `KEEP` means that a field was left out, and `None` means that it was cleared."""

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
