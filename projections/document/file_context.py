"""What the export of a turn needs to know about the files of its session.

An agent may name a file in its reply with a marker that is not meant for the user. Once a supplement
carries that file, the marker is hidden. The syntax of a marker is the agent's own, so `file_context`
is the one place where the document calls an agent's code.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from attrs import define

from acp_timeline.events import Attachment
from acp_timeline.reducer import Item, Message, Session, Turn
from acp_timeline.reducer.containers.growing_text import Text

from .lazy import Growing
from .types import Data


@define(unsafe_hash=True)
class FileContext:
    """The context of a session with no supplements, which shows all text as it was sent."""

    cwd: str | None

    def shown(self, text: str, replayed: bool) -> str:
        """An agent's text as a reader should see it."""
        return text

    def text_keys(self, text: Text, replayed: bool) -> Data:
        """The `text` of an agent's message that may still grow, and its `sent_text` if that differs."""
        return {"text": Growing(text) if text else ""}

    @classmethod
    def affects_item(cls, item: Item) -> bool:
        """Whether the item's export can depend on a context of this class."""
        return isinstance(item, Message) and bool(item.blocks)

    @classmethod
    def affects_turn(cls, turn: Turn) -> bool:
        return bool(turn.recovered) or any(map(cls.affects_item, turn.items))


def file_context(cwd: str | None, recovered: Mapping[Any, Iterable[Attachment]]) -> FileContext:
    """`recovered` holds the files of each supplement."""
    if not recovered:
        return FileContext(cwd)
    from ..openclaw.hiding import hiding_directives

    return hiding_directives(cwd, recovered)


def context_of(session: Session) -> FileContext:
    return file_context(session.cwd, session._recovered)
