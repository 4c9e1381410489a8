"""Session updates. Both protocol versions decode into these, and flags carry the differences."""

from typing import Any, Literal, TypeAlias

from attrs import field, frozen

from .base import KEEP, Keep, SessionEvent
from .content import (
    Block,
    Command,
    ConfigOption,
    Cost,
    Counting,
    Location,
    PlanContent,
    RpcError,
    ToolContent,
)
from .json_values import Json

Role: TypeAlias = Literal["user", "agent", "thought", "session"]

# Marks a field that the decoder sets. All other fields are read from the wire.
_GIVEN = {"given": True}


@frozen(slots=False)
class Update(SessionEvent):
    """Any `session/update`. For a subagent, `parent_tool_call_id` is the call that started it."""

    parent_tool_call_id: str | None = field(default=None, kw_only=True, metadata=_GIVEN)
    # The notification's original params as JSON, which `check` validates.
    sent: bytes | None = field(default=None, kw_only=True, eq=False, repr=False, metadata=_GIVEN)


@frozen(slots=False, kw_only=True)
class Upsert(Update):
    """An update that creates or patches one object. If `merges_meta`, `meta` is merged key by key."""

    meta: Json | Keep | None = KEEP
    merges_meta: bool = field(default=False, metadata=_GIVEN)


@frozen(slots=False)
class MessageChunk(Update):
    """One more block of a message. If `splits`, a chunk after a tool call or a plan starts a new item."""

    role: Role = field(metadata=_GIVEN)
    content: Block
    message_id: str | None = None
    splits: bool = field(default=True, metadata=_GIVEN)


@frozen(slots=False)
class MessageUpdate(Upsert):
    """A whole message. `route` names the sender and recipient of a message between sessions."""

    role: Role = field(metadata=_GIVEN)
    message_id: str
    content: tuple[Block, ...] | Keep | None = KEEP
    route: Json | None = field(default=None, metadata=_GIVEN)


@frozen(slots=False)
class ToolUpdate(Upsert):
    """A patch of a tool call. `announced` marks v1's `tool_call`, which may reuse an earlier turn's id.

    `known_as` is a vendor's name for the tool, which is used if it has no `name`. A call that starts a
    subagent has a `subagent_type`, which is empty if it is not known.
    """

    tool_call_id: str
    title: str | Keep | None = KEEP
    name: str | Keep | None = KEEP
    kind: str | Keep | None = KEEP
    status: str | Keep | None = KEEP
    content: tuple[ToolContent, ...] | Keep | None = KEEP
    locations: tuple[Location, ...] | Keep | None = KEEP
    raw_input: Json | Keep | None = KEEP
    raw_output: Json | Keep | None = KEEP
    capabilities: Json | Keep | None = KEEP
    announced: bool = field(default=False, metadata=_GIVEN)
    known_as: str | None = field(default=None, metadata=_GIVEN)
    subagent_type: str | None = field(default=None, metadata=_GIVEN)


@frozen(slots=False)
class ToolContentChunk(Update):
    tool_call_id: str
    content: ToolContent


@frozen(slots=False)
class TerminalUpdate(Upsert):
    """A patch of a terminal. `output` replaces all output so far."""

    terminal_id: str
    command: str | Keep | None = KEEP
    cwd: str | Keep | None = KEEP
    output: bytes | Keep | None = KEEP
    exit_status: Json | Keep | None = KEEP
    size: Json | Keep | None = KEEP
    capabilities: Json | Keep | None = KEEP
    truncated: bool | Keep = field(default=KEEP, metadata=_GIVEN)
    released: bool | Keep = field(default=KEEP, metadata=_GIVEN)
    announced: bool = field(default=False, metadata=_GIVEN)


@frozen(slots=False)
class TerminalOutputChunk(Update):
    terminal_id: str
    data: bytes


@frozen(slots=False)
class PlanUpdate(Update):
    """`keyed` is false for a v1 `plan` update, which has no plan id. That plan gets the id `main`."""

    plan: PlanContent
    keyed: bool = field(default=True, metadata=_GIVEN)


@frozen(slots=False)
class PlanRemoved(Update):
    plan_id: str


@frozen(slots=False)
class StateUpdate(Update):
    state: str
    stop_reason: str | None = None
    error: RpcError | None = None
    usage: Json | None = None
    background: Json | None = None
    counting: Counting | None = field(default=None, metadata=_GIVEN)


@frozen(slots=False)
class WorkEnded(Update):
    """A vendor's own signal that a turn has ended. The prompt may or may not be answered afterwards.

    `usage` is as the agent sent it. `counts` has the same tokens in ACP's shape, and the cost as "costUsd".
    """

    stop_reason: str
    usage: Json | None = None
    counts: Json | None = None


@frozen(slots=False)
class RequestCounted(Update):
    """The tokens of one request to the model. They are added to the turn's total."""

    usage: Json


@frozen(slots=False)
class Retried(Update):
    """The agent repeats a request to the model, so the text of the failed attempt is discarded."""


@frozen(slots=False)
class Interrupted(Update):
    """A marker that the agent sends in a reload to show that the preceding turn was cancelled."""


@frozen(slots=False)
class CommandsUpdate(Update):
    available_commands: tuple[Command, ...] = ()


@frozen(slots=False)
class ConfigOptionsUpdate(Update):
    config_options: tuple[ConfigOption, ...] = ()


@frozen(slots=False)
class ModeUpdate(Update):
    current_mode_id: str


@frozen(slots=False)
class SessionInfoUpdate(Upsert):
    title: str | Keep | None = KEEP
    updated_at: str | Keep | None = KEEP
    # Set by a dialect: the key under which the agent stores the session. Sessions with one key share history.
    conversation: str | None = field(default=None, kw_only=True, metadata=_GIVEN)


@frozen(slots=False)
class UsageUpdate(Update):
    """A patch of the context's size and cost. Without a `cost`, the old cost stays unless `clears_cost`.

    `clears_cost` is set when a v2 agent sends a null cost.
    """

    used: int | Keep | None = KEEP
    size: int | Keep | None = KEEP
    cost: Cost | None = None
    clears_cost: bool = field(default=False, metadata=_GIVEN)
    # True if each agent process keeps its own cost total, which omits what other processes have spent.
    counts_apart: bool = field(default=False, metadata=_GIVEN)
    # The session's running total of tokens, shaped like a prompt's `usage`.
    tokens: Json | None = field(default=None, metadata=_GIVEN)


@frozen(slots=False)
class Notice(Update):
    """A message for the user. The reducer sets `turn_id` to the turn that was running when it arrived."""

    severity: str
    title: str
    description: str | None = None
    turn_id: str | None = field(default=None, kw_only=True, metadata=_GIVEN)


@frozen(slots=False)
class CompactionUpdate(Upsert):
    compaction_id: str
    status: str | Keep | None = KEEP
    summary: tuple[Block, ...] | Keep | None = KEEP
    error: str | Keep | None = KEEP


@frozen(slots=False)
class CompactionSummaryChunk(Update):
    compaction_id: str
    content: Block


@frozen(slots=False)
class SubagentUpdate(Upsert):
    """An update about the session `child_id`, which is a subagent of this one."""

    child_id: str = field(metadata={"wire": "sessionId"})
    title: str | Keep | None = KEEP
    description: str | Keep | None = KEEP
    state: Json | Keep | None = KEEP
    cwd: str | Keep | None = KEEP
    capabilities: Json | Keep | None = KEEP
    additional_directories: Json | Keep | None = KEEP


@frozen(slots=False)
class TaskUpdate(Update):
    """An update about a background task. A field that is None keeps its previous value."""

    task_id: str
    name: str | None = None
    task_type: str | None = None
    description: str | None = None
    tool_call_id: str | None = None
    state: str | None = None
    summary: str | None = None


@frozen(slots=False)
class ReplayComplete(Update):
    """A reload has ended.

    If only the agent's side was recorded, a response that may answer a load also produces this event.
    """


@frozen(slots=False)
class ExtensionUpdate(Update):
    """An update of an unstable or vendor-specific kind.

    If you gave the decoder a class for `kind`, `value` is an instance of that class.
    """

    kind: str
    payload: Json
    value: Any = None
    turn_id: str | None = field(default=None, kw_only=True, metadata=_GIVEN)


@frozen(slots=False)
class ExtraFields(SessionEvent):
    """The unknown fields of the preceding update, such as a chunk's `_meta` or a vendor's own field."""

    kind: str
    payload: Json
    turn_id: str | None = field(default=None, kw_only=True, metadata=_GIVEN)
