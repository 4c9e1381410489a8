"""The fast path: nine messages in ten are plain text chunks. Properties hold it equal to the plain path."""

from collections.abc import Callable, Iterator
from typing import Literal

import msgspec

from ._base import Event
from ._scan import MAX_LINE


class _Strict(msgspec.Struct, rename="camel", forbid_unknown_fields=True, gc=False):
    """Anything unexpected fails here, and takes the plain path."""


class _Text(_Strict):
    type: Literal["text"]
    text: str


class _Update(_Strict):
    session_update: Literal["agent_message_chunk", "agent_thought_chunk"]
    content: _Text
    message_id: str | None = None


class TextParams(_Strict):
    session_id: str
    update: _Update


class TextMessage(_Strict):
    jsonrpc: Literal["2.0"]
    method: Literal["session/update"]
    params: TextParams


_parse = msgspec.json.Decoder(TextMessage).decode


def plain_text_in(line: str) -> TextParams | None:
    try:
        return _parse(line).params if "_chunk" in line and len(line) <= MAX_LINE else None
    except ValueError:
        return None


class EventStream(Iterator[Event]):
    """Lazy events. `replay` needs no event for each chunk, so it asks for them `joined`."""

    def __init__(self, start: Callable[[bool], Iterator[Event]]) -> None:
        self._start = start
        self._events: Iterator[Event] | None = None

    def joined(self) -> Iterator[Event]:
        """The events, with each run of one message's text as one chunk, unless reading has begun."""
        self._events = self._events or self._start(True)
        return self._events

    def __iter__(self) -> Iterator[Event]:
        self._events = self._events or self._start(False)
        return self._events

    def __next__(self) -> Event:
        return next(iter(self))
