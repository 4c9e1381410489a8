"""What of the state is shown, and how. The document and the selectors both go by these rules."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from acp_timeline.events import Attachment
from acp_timeline.reducer import Item, Message, Session, ToolCall, Turn
from acp_timeline.reducer.internals import changed

from .directives import unglued, without_directives
from .references import normalized
from .reloads import Mark, worked_places


def shown(session: Session) -> Session:
    """Where a recording ends inside its first load, the history so far stands for the turns."""
    return session.loading if session.loading and not session.turns else session


def restates(earlier: Item | None, item: Item) -> bool:
    """Some agents stream a reply without an id, then send all of it again with one."""
    return (
        isinstance(item, Message)
        and isinstance(earlier, Message)
        and earlier.message_id is None
        and item.message_id is not None
        and (earlier.role, earlier.parent_tool_call_id) == (item.role, item.parent_tool_call_id)
        and (earlier.tail, earlier.tail_extra, earlier.blocks) == (item.tail, item.tail_extra, item.blocks)
    )


def with_restated(turn: Turn) -> Iterator[tuple[Item, bool]]:
    """Each item, and whether it only restates the one before."""
    earlier = None
    for item in turn.items:
        yield item, restates(earlier, item)
        earlier = item


def refuses(option_kind: str | None) -> bool:
    return (option_kind or "").startswith("reject")


def duration(started: float | None, ended: float | None) -> float | None:
    return None if started is None or ended is None or ended < started else round(ended - started, 6)


def turn_duration(turn: Turn) -> float | None:
    """The times in a replay are the replay's, and say nothing of the work."""
    return None if turn.replayed else duration(turn.started_at, turn.ended_at)


def tool_duration(tool: ToolCall, replayed: bool) -> float | None:
    return None if replayed else duration(tool.time, tool.ended_at)


def worked_turns(session: Session) -> list[Turn]:
    """The turns that hold the session's tokens and time, each once. A reload loses most of them."""
    every = [*session.superseded, *session.turns]
    marks = [
        Mark(turn.id, turn.replayed, bool(turn.prompt and not turn.prompt.sent), bool(turn.stop_reason))
        for turn in every
    ]
    return [
        changed(every[place], usage=every[end].usage, ended_at=every[end].ended_at)
        for place, end in worked_places(marks)
    ]


class Directives:
    """Hides a `MEDIA:` line in the agent's text, once its file is among those `recovered`."""

    def __init__(self, cwd: str | None, recovered: Mapping[Any, Iterable[Attachment]]) -> None:
        self.cwd, self._recovered = cwd, recovered

    @classmethod
    def of(cls, session: Session) -> "Directives":
        return cls(session.cwd, session._cursors.recovered)

    def may_hide(self, message: Message) -> bool:
        return message.role == "agent" and bool(self._recovered)

    def hide(self, text: str, replayed: bool) -> str:
        return without_directives(unglued(text, self._knows) if replayed else text, self._knows)

    def _knows(self, reference: str) -> bool:
        return normalized(reference, self.cwd) in self._references

    @functools.cached_property
    def _references(self) -> set[str]:
        return {normalized(file.uri, self.cwd) for files in self._recovered.values() for file in files}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Directives) and self.cwd == other.cwd and self._recovered is other._recovered
