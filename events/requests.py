"""Requests, responses and notifications other than `session/update`.

Each message becomes a `Request` or a `Response`. If it affects the timeline, a more specific event follows.
"""

from attrs import frozen

from .base import Event, RequestId, SessionEvent
from .content import Block, Command, ConfigOption, Counting, ListedSession, PermissionOption, RpcError
from .json_values import Json
from .updates import ToolUpdate


@frozen(slots=False)
class Request(Event):
    """A request or, with no `request_id`, a notification. `extension` marks a method outside stable ACP."""

    method: str
    params: Json
    request_id: RequestId | None = None
    session_id: str | None = None
    extension: bool = False
    turn_id: str | None = None


@frozen(slots=False)
class Response(Event):
    """An answer to `request`. If the request was not recorded, `method` is inferred from the result."""

    method: str | None
    result: Json | None
    error: RpcError | None = None
    request_id: RequestId | None = None
    session_id: str | None = None
    extension: bool = False
    request: Request | None = None
    turn_id: str | None = None


@frozen(slots=False)
class Batch(Event):
    """Announces a JSON-RPC batch, which consists of the next `size` events."""

    size: int


@frozen(slots=False)
class Handshake(Event):
    """One side's half of `initialize`. `details` is all that it sent."""

    protocol_version: int | None
    name: str | None
    details: Json
    version: str | None = None


@frozen(slots=False)
class LoadStarted(SessionEvent):
    """The agent is about to resend history. If `is_read`, all of the history comes before the response."""

    is_read: bool = False
    # Only the turns after a cursor were asked for.
    is_partial: bool = False


@frozen(slots=False)
class ResumeStarted(SessionEvent):
    """A resume that asks for no history. Some agents resend it anyway."""


@frozen(slots=False)
class LoadFailed(SessionEvent):
    """A `session/load`, `session/resume` or `_session/read` request failed."""

    error: RpcError


@frozen(slots=False)
class SessionOpened(SessionEvent):
    """A session was created, loaded, resumed, forked or read. `request_meta` is the request's `_meta`."""

    cwd: str | None = None
    request_meta: Json | None = None
    forked_from: str | None = None
    is_new: bool = False


@frozen(slots=False)
class SettingsChanged(SessionEvent):
    """The settings that a response gave or confirmed. A setting that is None is unchanged.

    If `is_in_use`, `model` is the model that the current turn really uses, and not only a setting.
    """

    current_mode_id: str | None = None
    available_modes: Json | None = None
    config_options: tuple[ConfigOption, ...] | None = None
    available_commands: tuple[Command, ...] | None = None
    extra: Json | None = None
    model: str | None = None
    is_in_use: bool = False


@frozen(slots=False)
class SessionClosed(SessionEvent):
    pass


@frozen(slots=False)
class SessionDeleted(SessionEvent):
    pass


@frozen(slots=False)
class SessionsListed(Event):
    """One page of a `session/list` result, for all folders or only for `cwd`.

    A first page replaces the sessions that were listed earlier for the same folders.
    """

    sessions: tuple[ListedSession, ...]
    is_first_page: bool = True
    cwd: str | None = None


@frozen(slots=False)
class PromptSent(SessionEvent):
    """The client sent a prompt. `content` is None if the prompt's line was unreadable."""

    content: tuple[Block, ...] | None
    request_id: RequestId | None = None
    meta: Json | None = None
    idempotency_key: str | None = None


@frozen(slots=False)
class SteeringSent(SessionEvent):
    """The user sent a steering message instead of a prompt. A `Steered` event will report the outcome."""


@frozen(slots=False)
class Steered(SessionEvent):
    """The outcome of steering. With `starts_turn`, the message became a prompt that gets no response.

    `content` is empty if the agent did not accept the message.
    """

    content: tuple[Block, ...]
    starts_turn: bool = False


@frozen(slots=False)
class PromptAccepted(SessionEvent):
    """The agent accepted the prompt. A later `StateUpdate` will end the turn."""

    request_id: RequestId | None
    message_id: str | None


@frozen(slots=False)
class PromptEnded(SessionEvent):
    """A prompt's response. `lost` is true if no response came, or if its line was unreadable."""

    request_id: RequestId | None
    stop_reason: str | None = None
    error: RpcError | None = None
    usage: Json | None = None
    extra: Json | None = None
    lost: bool = False
    counting: Counting | None = None


@frozen(slots=False)
class CancelRequested(SessionEvent):
    pass


@frozen(slots=False)
class PermissionRequested(SessionEvent):
    request_id: RequestId | None
    options: tuple[PermissionOption, ...] = ()
    tool: ToolUpdate | None = None
    title: str | None = None
    description: str | None = None
    extra: Json | None = None


@frozen(slots=False)
class PermissionAnswered(SessionEvent):
    """`outcome` is `selected`, `cancelled`, `error`, or a newer wire value."""

    request_id: RequestId | None
    outcome: str
    option_id: str | None = None


@frozen(slots=False)
class ElicitationRequested(SessionEvent):
    """A question to the user, as a form or a URL."""

    request_id: RequestId | None
    message: str
    mode: str | None = None
    elicitation_id: str | None = None
    tool_call_id: str | None = None
    url: str | None = None
    extra: Json | None = None


@frozen(slots=False)
class ElicitationAnswered(SessionEvent):
    request_id: RequestId | None
    action: str
    content: Json | None = None


@frozen(slots=False)
class ElicitationCompleted(SessionEvent):
    elicitation_id: str


@frozen(slots=False)
class RewindPoint(SessionEvent):
    """Marks the start of the current turn as a point that the user can rewind to, by `point_id`."""

    point_id: str


@frozen(slots=False)
class Rewound(SessionEvent):
    """The agent forgot the turns from the one at `point_id` onwards, or all but the first `prompts_kept`."""

    point_id: str | None = None
    prompts_kept: int | None = None


@frozen(slots=False)
class TurnFailed(SessionEvent):
    """The running turn has failed, whatever stop reason the agent goes on to give."""

    error: RpcError
