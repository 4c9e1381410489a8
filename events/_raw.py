"""A recording's messages as they were on the wire, for playing them again."""

from collections.abc import Iterable
from typing import Any

from ._base import Event, Side
from ._decode_updates import Place
from ._decoder import Decoder
from ._recording import LineReader


class _KeepingDecoder(Decoder):
    """Takes no fast path, so that every message passes `_decode`."""

    def __init__(self) -> None:
        super().__init__()
        self.kept: list[tuple[Any, list[Event]]] = []

    def feed(
        self, message: Any, *, line: int | None = None, sender: Side | None = None, time: float | None = None
    ) -> list[Event]:
        return self._feed_plain(message, line or 0, sender, time)

    def _decode(self, message: Any, place: Place) -> list[Event]:
        self.kept.append((message, events := super()._decode(message, place)))
        return events


def messages_with_events(lines: Iterable[str]) -> list[tuple[Any, list[Event]]]:
    """Each message beside what it decodes to. A batch is taken apart."""
    reader = LineReader(decoder := _KeepingDecoder())
    for number, text in enumerate(lines, 1):
        list(reader.take(text, number))
    list(reader.release())
    return decoder.kept
