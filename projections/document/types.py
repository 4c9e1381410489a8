"""The shape of the document. Inside a block or a logged event, a key with no value is left out."""

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

# An object in which any JSON will do.
Data: TypeAlias = dict[str, Any]


class Resource(TypedDict, total=False):
    uri: str
    text: str
    blob: str
    mime_type: str
    extra: Any


class Block(TypedDict):
    type: str
    text: NotRequired[str]
    data: NotRequired[str]
    mime_type: NotRequired[str]
    uri: NotRequired[str]
    name: NotRequired[str]
    resource: NotRequired[Resource]
    title: NotRequired[str]
    description: NotRequired[str]
    size: NotRequired[int]
    hidden: NotRequired[bool]
    extra: NotRequired[Any]


class FileChange(TypedDict):
    operation: str
    path: NotRequired[str]
    old_path: NotRequired[str]
    extra: NotRequired[Any]


class ToolContent(TypedDict):
    type: str
    content: NotRequired[Block]
    path: NotRequired[str]
    old_text: NotRequired[str]
    new_text: NotRequired[str]
    changes: NotRequired[list[FileChange]]
    patch: NotRequired[Any]
    terminal_id: NotRequired[str]
    session_id: NotRequired[str]
    extra: NotRequired[Any]


class Location(TypedDict):
    path: str
    line: NotRequired[int]
    extra: NotRequired[Any]


class Error(TypedDict):
    message: str
    code: NotRequired[int]
    data: NotRequired[Any]


class Diagnostic(TypedDict):
    code: str
    line: int | None
    message: str
    file: NotRequired[str]


class Placed(TypedDict):
    id: str
    parent_tool_call_id: str | None
    line: int | None
    time: float | None
    late: bool


MessageKind: TypeAlias = Literal["message", "thought", "user_message", "session_message"]


class Message(Placed):
    """The kinds `content` and `restated` have no text to show. Their original kind is in `role`."""

    kind: Literal[MessageKind, "content", "restated"]
    text: str
    message_id: str | None
    meta: Any
    role: NotRequired[MessageKind]
    sent_text: NotRequired[str]
    route: NotRequired[Any]
    content: NotRequired[list[Block]]


class Wait(TypedDict):
    verdict: str
    request_id: NotRequired[int | float | str]
    asked_at: NotRequired[float]
    answered_at: NotRequired[float]


class Tool(Placed):
    kind: Literal["tool"]
    tool_call_id: str
    title: str | None
    name: str | None
    tool_kind: str
    status: str
    content: list[ToolContent]
    locations: list[Location]
    raw_input: Any
    raw_output: Any
    capabilities: Any
    meta: Any
    ended_at: float | None
    duration: float | None
    waits: list[Wait]
    permission: str | None
    changed: list[str]
    subagent_type: str | None


class PlanEntry(TypedDict):
    content: str
    status: str
    priority: NotRequired[str]
    extra: NotRequired[Any]


class PlanContent(TypedDict):
    plan_id: str
    type: str
    entries: list[PlanEntry]
    content: NotRequired[str]
    extra: NotRequired[Any]


class Plan(Placed, PlanContent):
    kind: Literal["plan", "removed_plan"]


class PermissionOption(TypedDict):
    option_id: str
    name: NotRequired[str]
    kind: NotRequired[str]
    extra: NotRequired[Any]


class Permission(Placed):
    """`content` is what the request proposed, which the tool's own content may since have replaced."""

    kind: Literal["permission"]
    title: str | None
    description: str | None
    options: list[PermissionOption]
    tool_call_id: str | None
    outcome: str | None
    option_id: str | None
    verdict: str
    extra: Any
    request_id: int | float | str | None
    answered_at: float | None
    content: list[ToolContent]


class Elicitation(Placed):
    kind: Literal["elicitation"]
    message: str
    mode: str | None
    url: str | None
    tool_call_id: str | None
    action: str | None
    content: Any
    completed: bool
    answered_at: float | None
    extra: Any
    request_id: int | float | str | None


class Compaction(Placed):
    kind: Literal["compaction"]
    compaction_id: str
    status: str | None
    summary: list[Block]
    error: str | None
    meta: Any


class Subagent(Placed):
    kind: Literal["subagent"]
    session_id: str
    title: str | None
    description: str | None
    state: Any
    cwd: str | None
    capabilities: Any
    additional_directories: Any
    outcome: str | None
    meta: Any


class Task(Placed):
    kind: Literal["task"]
    task_id: str
    name: str | None
    task_type: str | None
    description: str | None
    tool_call_id: str | None
    state: str
    summary: str | None


class Supplement(TypedDict):
    kind: Literal["supplement"]
    id: str
    parent_tool_call_id: None
    evidence_id: str
    source: str
    position: int
    attachments: list[Data]
    caption: NotRequired[str]
    after_tool: NotRequired[str]


Item: TypeAlias = Message | Tool | Plan | Permission | Elicitation | Compaction | Subagent | Task | Supplement


class File(TypedDict):
    """`data` is the file itself, where the command has embedded it. `left_out` is why it could not.

    `todays_version` marks data that was read from the file as it is now, since the delivery has no copy.
    """

    uri: str
    name: str
    source: str
    evidence_id: str | None
    access: str
    reason: str | None
    mime_type: str | None
    size: int | None
    inline: bool
    data: NotRequired[str]
    left_out: NotRequired[str]
    todays_version: NotRequired[bool]


class Terminal(Placed):
    terminal_id: str
    command: str | None
    cwd: str | None
    output: str
    exit_status: Any
    truncated: bool
    released: bool
    size: Any
    capabilities: Any
    meta: Any


class Prompt(TypedDict):
    text: str
    content: list[Block]
    echo: list[Block]
    sent: bool
    message_id: str | None
    meta: Any


class Cost(TypedDict):
    amount: float
    currency: str


class Tokens(TypedDict, total=False):
    total: int
    input: int
    output: int
    cache_read: int
    cache_write: int
    requests: int


class Context(TypedDict):
    used: NotRequired[int]
    size: NotRequired[int]
    cost: NotRequired[Cost]


class Turn(TypedDict):
    id: str
    number: int
    parent_turn_id: str | None
    agent: str | None
    agent_version: str | None
    cost: Cost | None
    cut_off: bool
    tokens: Tokens | None
    prompt: Prompt | None
    items: list[Item]
    attachments: list[File]
    terminals: list[Terminal]
    stop_reason: str | None
    error: Error | None
    ended: bool
    cancelled: bool
    replayed: bool
    undone: bool
    inherited: bool
    usage: Any
    context: Context | None
    extra: Any
    model: str | None
    file: str | None
    line: int | None
    started_at: float | None
    ended_at: float | None
    duration: float | None
    diagnostics: list[Diagnostic]


class Sent(TypedDict, total=False):
    line: int
    sender: Literal["client", "agent"]
    time: float


class Logged(Sent, total=False):
    """A request, a response or an extension, with the fields of its event."""

    session_id: str
    method: str
    request_id: int | float | str
    params: Any
    result: Any
    error: Error
    extension: bool
    kind: str
    payload: Any
    turn_id: str
    parent_tool_call_id: str
    request: "Logged"


class Notice(Sent):
    session_id: str
    severity: str
    title: str
    description: NotRequired[str]
    turn_id: NotRequired[str]
    parent_tool_call_id: NotRequired[str]


class ConfigOption(TypedDict):
    id: str
    name: NotRequired[str]
    type: NotRequired[str]
    category: NotRequired[str]
    current_value: NotRequired[Any]
    extra: NotRequired[Any]


class Command(TypedDict):
    name: str
    description: NotRequired[str]
    extra: NotRequired[Any]


class Session(TypedDict):
    id: str
    turns: list[Turn]
    loading: bool
    agent: str | None
    agent_version: str | None
    generation: int
    title: str | None
    updated_at: str | None
    cwd: str | None
    state: str | None
    background: Any
    closed: bool
    parent_id: str | None
    forked_from: str | None
    conversation: str | None
    mode: str | None
    model: str | None
    available_modes: Any
    config_options: list[ConfigOption]
    available_commands: list[Command]
    plans: list[PlanContent]
    context: Context | None
    meta: Any
    request_meta: Any
    notices: list[Notice]
    activity: list[Logged]
    extensions: list[Logged]


class Handshake(Sent):
    details: Data
    name: NotRequired[str]
    version: NotRequired[str]
    protocol_version: NotRequired[int]


class Document(TypedDict):
    """What `export` gives. Only a store's stream has `projections`."""

    format: int
    client: Handshake | None
    agent: Handshake | None
    sessions: list[Session]
    activity: list[Logged]
    extensions: list[Logged]
    diagnostics: list[Diagnostic]
    projections: NotRequired[Data]
