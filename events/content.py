"""The values that events carry. `extra` holds every wire field that has no attribute, `_meta` included."""

from typing import Literal, TypeAlias

from attrs import frozen

from .json_values import Json


@frozen(weakref_slot=False)
class TextBlock:
    text: str
    extra: Json | None = None


@frozen(weakref_slot=False)
class ImageBlock:
    data: str
    mime_type: str
    uri: str | None = None
    extra: Json | None = None


@frozen(weakref_slot=False)
class AudioBlock:
    data: str
    mime_type: str
    extra: Json | None = None


@frozen(weakref_slot=False)
class ResourceLink:
    uri: str
    name: str | None = None
    title: str | None = None
    description: str | None = None
    mime_type: str | None = None
    size: int | None = None
    extra: Json | None = None


@frozen(weakref_slot=False)
class Resource:
    uri: str | None = None
    text: str | None = None
    blob: str | None = None
    mime_type: str | None = None
    extra: Json | None = None


@frozen(weakref_slot=False)
class ResourceBlock:
    resource: Resource
    extra: Json | None = None


@frozen(weakref_slot=False)
class UnknownContent:
    """A block or tool content of an unknown type: one that is newer than this library, or a vendor's own."""

    type: str
    extra: Json | None = None


Block: TypeAlias = TextBlock | ImageBlock | AudioBlock | ResourceLink | ResourceBlock | UnknownContent


@frozen(weakref_slot=False)
class BlockContent:
    content: Block
    extra: Json | None = None


# As the `extra` of tool content, this marks a progress report, which is not the call's result.
PROGRESS = Json('{"isProgress":true}')


@frozen(weakref_slot=False)
class TextDiff:
    """A file before and after an edit, as v1 sends it. If `old_text` is None, the file is new."""

    path: str
    new_text: str
    old_text: str | None = None
    extra: Json | None = None


@frozen(weakref_slot=False)
class FileChange:
    operation: str
    path: str | None = None
    old_path: str | None = None
    extra: Json | None = None


@frozen(weakref_slot=False)
class ChangeSet:
    """Changed files and an optional patch, as v2 sends them."""

    changes: tuple[FileChange, ...]
    patch: Json | None = None
    extra: Json | None = None


@frozen(weakref_slot=False)
class TerminalReference:
    terminal_id: str
    extra: Json | None = None


@frozen(weakref_slot=False)
class SessionReference:
    session_id: str
    extra: Json | None = None


ToolContent: TypeAlias = (
    BlockContent | TextDiff | ChangeSet | TerminalReference | SessionReference | UnknownContent
)

BLOCK_TYPES: dict[str, type] = {
    "text": TextBlock,
    "image": ImageBlock,
    "audio": AudioBlock,
    "resource_link": ResourceLink,
    "resource": ResourceBlock,
}
TOOL_CONTENT_TYPES: dict[str, type] = {
    "content": BlockContent,
    "diff": TextDiff,
    "terminal": TerminalReference,
    "session": SessionReference,
}


@frozen(weakref_slot=False)
class Location:
    path: str
    line: int | None = None
    extra: Json | None = None


@frozen(weakref_slot=False)
class PlanEntry:
    content: str
    priority: str | None = None
    status: str = "pending"
    extra: Json | None = None


@frozen(weakref_slot=False)
class PlanContent:
    """A list of `entries`, or Markdown in `content`."""

    plan_id: str
    type: str = "items"
    entries: tuple[PlanEntry, ...] = ()
    content: str | None = None
    extra: Json | None = None


@frozen(weakref_slot=False)
class PermissionOption:
    option_id: str
    name: str | None = None
    kind: str | None = None
    extra: Json | None = None


@frozen(weakref_slot=False)
class Command:
    name: str
    description: str | None = None
    extra: Json | None = None


@frozen(weakref_slot=False)
class ConfigOption:
    id: str
    name: str | None = None
    type: str | None = None
    category: str | None = None
    current_value: Json | None = None
    extra: Json | None = None


@frozen(weakref_slot=False)
class Cost:
    amount: float
    currency: str


# What a `usage` counts. A "running total" is the session's, and a "total since opening" starts at zero with
# each load or resume. With "requests", the agent reports the turn in parts, which the reducer adds up.
UsageScope: TypeAlias = Literal[
    "turn", "last request", "context", "running total", "total since opening", "requests"
]


@frozen(weakref_slot=False)
class Counting:
    """What a turn's `usage` counts. If known, `better` has the turn's own counts, shaped like `usage`."""

    scope: UsageScope = "turn"
    better: Json | None = None


@frozen(weakref_slot=False)
class RpcError:
    code: int | None = None
    message: str = "unknown error"
    data: Json | None = None


@frozen(slots=False)
class ListedSession:
    """A session that the agent says it has. `updated_at` is in ISO 8601."""

    session_id: str
    cwd: str | None = None
    title: str | None = None
    updated_at: str | None = None
