"""Hides a `MEDIA:` line that leaked into ACP text, once its file has been recovered."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

from acp_timeline.events import Attachment
from acp_timeline.reducer import Item, Message
from acp_timeline.reducer.containers.growing_text import Text, ending, start_through

from ..document.file_context import FileContext
from ..document.lazy import Growing
from ..document.references import normalized
from ..document.types import Data
from .directives import MARKER, on_own_lines, without_directives


class _HidingContext(FileContext):
    def __init__(self, cwd: str | None, recovered: Mapping[Any, Iterable[Attachment]]) -> None:
        super().__init__(cwd)
        self._recovered, self._last_checked = recovered, ("", False)

    def shown(self, text: str, replayed: bool) -> str:
        text = on_own_lines(text, self._is_recovered) if replayed else text
        return without_directives(text, self._is_recovered)

    def text_keys(self, text: Text, replayed: bool) -> Data:
        """A long message stays a `Growing` text where it can, so that a patch reads only the new chunk."""
        start = start_through(text, MARKER)
        if start is text or (start and replayed):
            sent = str(text)
            shown = self.shown(sent, replayed)
            return {"text": shown} if shown == sent else {"text": shown, "sent_text": sent}
        if start and self._hides_part_of(str(start)):
            return {"text": self._growing(text), "sent_text": Growing(text)}
        return super().text_keys(text, replayed)

    @classmethod
    def affects_item(cls, item: Item) -> bool:
        return isinstance(item, Message) and bool(item.blocks or start_through(item.tail, MARKER))

    def _hides_part_of(self, start: str) -> bool:
        """Whether a line of `start` is hidden. The last result is cached, as each chunk asks again."""
        if (checked := self._last_checked)[0] != start:
            checked = self._last_checked = start, self.shown(start, False) != start
        return checked[1]

    def _growing(self, text: Text) -> Growing | str:
        """Text that goes on after a hidden line. It is shown without its trailing line breaks."""

        def render(whole: Text) -> str:
            return self.shown(str(whole), False)

        return Growing(text, render, _added, (self,)) if ending(text).strip("\r\n") else render(text)

    def _is_recovered(self, reference: str) -> bool:
        return normalized(reference, self.cwd) in self._references

    @functools.cached_property
    def _references(self) -> set[str]:
        return {normalized(file.uri, self.cwd) for files in self._recovered.values() for file in files}

    def __eq__(self, other: object) -> bool:
        return type(other) is _HidingContext and self.cwd == other.cwd and self._recovered is other._recovered

    def __hash__(self) -> int:
        return id(self._recovered)


def hiding_directives(cwd: str | None, recovered: Mapping[Any, Iterable[Attachment]]) -> FileContext:
    return _cached(_HidingContext(cwd, recovered))


@functools.lru_cache(maxsize=16)
def _cached(context: _HidingContext) -> _HidingContext:
    """Returns an earlier, equal context if there is one, so that its references are normalized once."""
    return context


def _added(old: Text, more: str) -> str | None:
    """What a chunk adds to the shown text, or None if it may hold another directive."""
    last = ending(old)
    if MARKER in (last + more).lower():
        return None
    return (last + more).rstrip("\r\n")[len(last.rstrip("\r\n")) :]
