"""Events that are not ACP traffic: recovered files, connection changes, and turns that `cut` left out."""

from typing import Literal, TypeAlias

from attrs import field, frozen

from .base import Event, SessionEvent
from .content import Cost
from .json_values import Json

Source: TypeAlias = Literal["acp", "openclaw-media", "image-generation"]


@frozen(slots=False)
class Attachment:
    """A reference to a file, with whatever was declared about it.

    `workspace` is the base of a relative `uri`, if it differs from the session's cwd. `stored_copy` is the
    URL of the copy that OpenClaw's gateway kept. `masked` is true if OpenClaw hid part of `uri` as a secret.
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
    """A transcript read has begun. Results of earlier attempts at the same operation are now stale."""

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

    `position` orders a turn's supplements. An event whose `token` is stale is ignored.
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
    """`cut` left out turns here. `cost` is the session's total after those turns, if it is known.

    `tokens` is set only if the agent reports tokens as a running total. It is `{}` if the total is unknown.
    """

    cost: Cost | None = None
    tokens: Json | None = None


@frozen(slots=False)
class Disconnected(Event):
    """The connection has closed, so no open request will be answered."""

    exit_code: int | None = None


@frozen(slots=False)
class ConnectionChanged(Event):
    """The events that follow come from this `file`, and from the connection with this number."""

    connection: int = 0
    file: str | None = None
