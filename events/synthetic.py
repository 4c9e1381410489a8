"""Events that never cross the wire: recovered files, connection changes, and gaps in a cut."""

from typing import Literal, TypeAlias

from attrs import field, frozen

from .base import Event, SessionEvent
from .content import Cost
from .json_values import Json

Source: TypeAlias = Literal["acp", "openclaw-media", "image-generation"]


@frozen(slots=False)
class Attachment:
    """A reference to a file, with whatever was declared about it.

    A relative `uri` starts from `workspace`, where that is not the session's cwd. `stored_copy` is the
    gateway's URL for the copy that it kept. It is `masked` if OpenClaw hid part of `uri` as a secret.
    If `uri` names a copy that a tool made, `copied_from` is the file that the agent gave the tool.
    """

    uri: str
    name: str | None = None
    mime_type: str | None = None
    size: int | None = None
    workspace: str | None = None
    stored_copy: str | None = None
    masked: bool | None = None
    copied_from: str | None = None


@frozen(slots=False)
class ReadToken:
    """Names one attempt to read a transcript. `operation` is a turn's id, or `load`."""

    generation: int
    operation: str
    attempt: int


@frozen(slots=False)
class ReadStarted(SessionEvent):
    """From now on, results of the operation's earlier attempts are stale."""

    token: ReadToken


@frozen(slots=False)
class SessionSelected(Event):
    """The user has switched to this session, so transcript reads for other sessions are stale."""

    session_id: str


def _as_tuple(attachments: "tuple[Attachment, ...] | list[Attachment]") -> tuple[Attachment, ...]:
    return tuple(attachments)


@frozen(slots=False)
class MediaSupplement(SessionEvent):
    """Files recovered for a turn. Applying an `evidence_id` again replaces its item in place.

    `position` orders a turn's supplements. One with a `token` counts only while that read is current.
    """

    turn_id: str
    evidence_id: str
    position: int
    attachments: tuple[Attachment, ...] = field(converter=_as_tuple)
    source: Source = "openclaw-media"
    caption: str | None = None
    after_tool: str | None = None
    token: ReadToken | None = None


@frozen(slots=False)
class Access:
    """The result of checking one file: an opaque `identity` if it is available, else a `reason`."""

    identity: str | None = None
    reason: str | None = None


@frozen(slots=False)
class AccessResolved(SessionEvent):
    turn_id: str
    uri: str
    access: Access
    token: ReadToken | None = None


@frozen(slots=False)
class TurnsLeftOut(SessionEvent):
    """A cut lacks turns here. `cost` is the session's total after them, if that is known.

    `tokens` is given if the agent's tokens are a running total too. It is `{}` if that total is unknown.
    """

    cost: Cost | None = None
    tokens: Json | None = None


@frozen(slots=False)
class Disconnected(Event):
    """The other side is gone, so nothing that is open will be answered."""

    exit_code: int | None = None


@frozen(slots=False)
class ConnectionChanged(Event):
    """The events that follow come from this `file`, and from the connection with this number."""

    connection: int = 0
    file: str | None = None
