"""The contents of a turn: its prompt, messages, tool calls and other items."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TypeAlias

from attrs import field, frozen

from acp_timeline.events import (
    Attachment,
    Block,
    Json,
    Location,
    PermissionOption,
    PlanContent,
    TextBlock,
    ToolContent,
)
from acp_timeline.events.base import SUPPLEMENT_PREFIX, RequestId
from acp_timeline.events.copying import changed
from acp_timeline.events.json_values import dig
from acp_timeline.events.synthetic import Source
from acp_timeline.events.updates import Role

from .containers.growing_text import Text, mend_pairs
from .containers.vector import EMPTY, Vector

OPEN_STATUSES = ("pending", "in_progress", "paused")


def is_for_user(block: Block) -> bool:
    """False for a block that is addressed to the assistant alone. Views hide those."""
    audience = block.extra and dig(block.extra, "annotations", "audience")
    return not (isinstance(audience, list) and "assistant" in audience and "user" not in audience)


def text_of(blocks: Iterable[Block], between: str = "") -> str:
    texts = [block.text for block in blocks if isinstance(block, TextBlock) and is_for_user(block)]
    return mend_pairs(between.join(texts))


def joined_chunks(chunks: Iterable[Block]) -> tuple[Block, ...]:
    """Join each run of plain text chunks into one block."""
    blocks: list[Block] = []
    for is_plain, run in groupby(chunks, lambda block: isinstance(block, TextBlock) and block.extra is None):
        group = list(run)
        blocks += [TextBlock(text_of(group))] if is_plain else group
    return tuple(blocks)


@frozen(eq=False)
class Prompt:
    """The user's input.

    `sent` is true if the client's request was seen. The agent's `echo` of the prompt is then kept separately.
    `streamed` is true if the prompt arrived in chunks.
    """

    content: Vector[Block]
    sent: bool = False
    streamed: bool = False
    message_id: str | None = None
    echo: Vector[Block] = EMPTY
    meta: Json | None = None

    def _blocks(self) -> tuple[Block, ...]:
        return joined_chunks(self.content) if self.streamed else tuple(self.content)

    def _compared(self) -> tuple[object, ...]:
        """Prompts that differ only in how they were cut into chunks are equal."""
        return self._blocks(), self.text, joined_chunks(self.echo), self.sent, self.message_id, self.meta

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prompt) and self._compared() == other._compared()

    def __hash__(self) -> int:
        return hash(self._compared())

    @property
    def text(self) -> str:
        return text_of(self.content, "" if self.streamed else "\n")


@frozen(kw_only=True)
class Placed:
    """The fields that all items share. `id` is unique in the turn, and never changes.

    An item is `late` if it began after its turn had ended. A subagent's item has the `parent_tool_call_id` of
    the call that started that subagent.
    """

    id: str = ""
    line: int | None = None
    time: float | None = None
    late: bool = False
    parent_tool_call_id: str | None = None


@frozen
class Message(Placed):
    """A message or a thought, or the part of one between tool calls.

    Use `text` or `content`. `blocks`, `tail` and `tail_extra` are only how the content is stored.
    """

    role: Role
    message_id: str | None = None
    blocks: Vector[Block] = EMPTY
    tail: Text = ""
    tail_extra: Json | None = None
    route: Json | None = None
    meta: Json | None = None

    @property
    def content(self) -> tuple[Block, ...]:
        return (*self.blocks, TextBlock(str(self.tail), self.tail_extra)) if self.tail else tuple(self.blocks)

    @property
    def text(self) -> str:
        return text_of(self.content)


def is_blank(message: Message) -> bool:
    """Whether the message has no content, because it was only announced or was emptied."""
    return not (message.tail or message.blocks or message.meta or message.route)


@frozen
class Wait:
    """The time that a call waited for a permission, and the permission's `verdict`."""

    request_id: RequestId | None
    verdict: str
    asked_at: float | None = None
    answered_at: float | None = None


@frozen
class ToolCall(Placed):
    tool_call_id: str
    title: str | None = None
    name: str | None = None
    kind: str = "other"
    status: str = "pending"
    # A tuple as it was sent, or a vector once chunks have been appended.
    content: Sequence[ToolContent] = field(default=(), eq=tuple)
    locations: tuple[Location, ...] = ()
    raw_input: Json | None = None
    raw_output: Json | None = None
    capabilities: Json | None = None
    meta: Json | None = None
    ended_at: float | None = None
    # Set if the call starts a subagent. It is an empty string if the subagent's type is unknown.
    subagent_type: str | None = None
    _announced: bool = field(default=False, eq=False, repr=False, alias="_announced")
    # The turn's own `Permission` items that are about this call.
    _permissions: tuple["Permission", ...] = field(default=(), repr=False, alias="_permissions")

    @property
    def waits(self) -> tuple[Wait, ...]:
        return tuple(
            Wait(each.request_id, each.verdict, each.time, each.answered_at) for each in self._permissions
        )

    @property
    def permission(self) -> str | None:
        """The verdict on the call's last permission request, or None if there was no request."""
        return self._permissions[-1].verdict if self._permissions else None

    def _with_answer(self, permission: "Permission") -> "ToolCall":
        where = permission.id, permission.line
        asked = (permission if (each.id, each.line) == where else each for each in self._permissions)
        return changed(self, _permissions=tuple(asked))


def terminal_text(raw: Text) -> str:
    return str(raw).encode("latin-1").decode(errors="replace")


@frozen
class Terminal(Placed):
    """A terminal and its output. `raw` has one character per byte, because a chunk may split a character."""

    terminal_id: str
    command: str | None = None
    cwd: str | None = None
    raw: Text = field(default="", eq=terminal_text)
    exit_status: Json | None = None
    size: Json | None = None
    capabilities: Json | None = None
    truncated: bool = False
    released: bool = False
    meta: Json | None = None

    @property
    def output(self) -> str:
        return terminal_text(self.raw)


@frozen
class Plan(Placed):
    plan: PlanContent
    removed: bool = False


@frozen
class Permission(Placed):
    """`outcome` is None until it is answered. `content` is what was proposed, such as a diff."""

    title: str | None
    options: tuple[PermissionOption, ...]
    tool_call_id: str | None = None
    description: str | None = None
    extra: Json | None = None
    outcome: str | None = None
    option_id: str | None = None
    request_id: RequestId | None = None
    answered_at: float | None = None
    content: tuple[ToolContent, ...] = ()

    @property
    def verdict(self) -> str:
        """`allowed`, `rejected`, `cancelled`, `unanswered`, or `unknown` for any other answer."""
        if self.outcome in (None, "cancelled", "unanswered"):
            return self.outcome or "unanswered"
        kind = next((each.kind or "" for each in self.options if each.option_id == self.option_id), "")
        return (
            "rejected" if kind.startswith("reject") else "allowed" if kind.startswith("allow") else "unknown"
        )


@frozen
class Elicitation(Placed):
    message: str
    mode: str | None = None
    url: str | None = None
    tool_call_id: str | None = None
    extra: Json | None = None
    action: str | None = None
    content: Json | None = None
    completed: bool = False
    request_id: RequestId | None = None
    answered_at: float | None = None


@frozen
class Compaction(Placed):
    compaction_id: str
    status: str | None = None
    summary: Vector[Block] = EMPTY
    error: str | None = None
    meta: Json | None = None


@frozen
class Subagent(Placed):
    """A reference from the parent's turn to the subagent's own session."""

    session_id: str
    title: str | None = None
    description: str | None = None
    state: Json | None = None
    cwd: str | None = None
    capabilities: Json | None = None
    additional_directories: Json | None = None
    meta: Json | None = None


@frozen
class Task(Placed):
    """Work in the background, which may outlive its turn."""

    task_id: str
    name: str | None = None
    task_type: str | None = None
    description: str | None = None
    tool_call_id: str | None = None
    state: str = "running"
    summary: str | None = None


Item: TypeAlias = Message | ToolCall | Plan | Permission | Elicitation | Compaction | Subagent | Task


@frozen
class Supplement:
    """Recovered files. The agent never sent them, so they are kept apart from the turn's items."""

    evidence_id: str
    position: int
    attachments: tuple[Attachment, ...]
    source: Source
    caption: str | None = None
    after_tool: str | None = None

    @property
    def id(self) -> str:
        return SUPPLEMENT_PREFIX + self.evidence_id
