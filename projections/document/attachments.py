"""A turn's files, each listed once. The state itself keeps every mention of a file."""

from collections.abc import Iterator

from attrs import evolve, frozen

from acp_timeline.events import Attachment, Block, ImageBlock, ResourceBlock, ResourceLink
from acp_timeline.events.synthetic import Source
from acp_timeline.reducer import Message, Turn
from acp_timeline.reducer.items import is_for_user

from .references import label, normalized, refusal


@frozen(slots=False)
class TurnFile:
    """`access` is `unchecked`, `available`, or `unavailable` with a `reason`. `inline` is for an image."""

    uri: str
    name: str
    source: Source
    evidence_id: str | None
    access: str
    reason: str | None = None
    mime_type: str | None = None
    size: int | None = None
    inline: bool = False


def attachment_in(block: Block) -> Attachment | None:
    """The file that a content block names, if it names one."""
    if isinstance(block, ResourceLink):
        return Attachment(block.uri, block.name, block.mime_type, block.size)
    named = (
        block.resource
        if isinstance(block, ResourceBlock)
        else block
        if isinstance(block, ImageBlock)
        else None
    )
    return Attachment(named.uri, None, named.mime_type) if named and named.uri else None


def agent_blocks(turn: Turn) -> Iterator[Block]:
    """The content that the agent sent for the user to see."""
    for item in turn.items:
        if isinstance(item, Message) and item.role == "agent":
            yield from filter(is_for_user, item.blocks)


def all_files(turn: Turn) -> Iterator[TurnFile]:
    """The files sent through ACP in order, then the recovered ones in transcript order, with repeats."""
    for block in agent_blocks(turn):
        if attachment := attachment_in(block):
            yield _file(turn, attachment, "acp", None, isinstance(block, ImageBlock))
    for each in turn.supplements:
        for attachment in each.attachments:
            yield _file(turn, attachment, each.source, each.evidence_id, each.source == "image-generation")


def attachments(turn: Turn, cwd: str | None = None) -> list[TurnFile]:
    """The agent's files in a turn, each once.

    Among duplicates, an inline image wins over a link, and a file sent through ACP over a recovered one.
    """
    files = list(all_files(turn))
    winners: dict[tuple[bool, str], int] = {}
    shown: dict[int, TurnFile] = {}
    for place, file in sorted(
        enumerate(files), key=lambda pair: (not pair[1].inline, pair[1].source != "acp")
    ):
        answer = turn.access.find(file.uri)
        # An unavailable file must not hide a repeat that may be available.
        names = [
            (file.access == "unavailable", name)
            for name in (normalized(file.uri, cwd), answer and answer.identity)
            if name
        ]
        winner = next((winners[name] for name in names if name in winners), place)
        shown[winner] = _completed(shown[winner], file) if winner in shown else file
        winners |= dict.fromkeys(names, winner)
    return [shown[place] for place in sorted(shown)]


def located(attachment: Attachment) -> str:
    """The file's path or URL. It is made absolute if it is relative to a folder other than the cwd."""
    return normalized(attachment.uri, attachment.workspace) if attachment.workspace else attachment.uri


def _completed(file: TurnFile, repeat: TurnFile) -> TurnFile:
    """Fills in a recovered file's type and size from its duplicate. A file sent through ACP is unchanged."""
    if file.source == "acp":
        return file
    size = repeat.size if file.size is None else file.size
    return evolve(file, mime_type=file.mime_type or repeat.mime_type, size=size)


def _file(
    turn: Turn, attachment: Attachment, source: Source, evidence_id: str | None, inline: bool
) -> TurnFile:
    uri = located(attachment)
    answer = turn.access.find(uri)
    reason = refusal(uri) or (answer.reason if answer else "masked" if attachment.masked else None)
    access = "unavailable" if reason else "available" if answer else "unchecked"
    name = label(uri, attachment.name)
    return TurnFile(
        uri, name, source, evidence_id, access, reason, attachment.mime_type, attachment.size, inline
    )
