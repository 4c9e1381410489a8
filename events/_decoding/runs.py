"""Joins runs of chunks, for a fold that needs no state between them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .._base import Event
from .._content import TextBlock
from .._framing.frame import Frame
from .._updates import ExtraFields, MessageChunk

_MAX_RUN = 4096


def joined(
    first: Iterable[Event], frames: Iterator[Frame], decode: Callable[[Frame], list[Event]]
) -> Iterator[Event]:
    """A frame that equals the last in all but its text would decode alike, so only its text is read."""
    yield from first
    frame = next(frames, None)
    while frame is not None:
        events = decode(frame)
        chunk = events[0] if events else None
        if type(chunk) is not MessageChunk or not _can_grow(chunk, events):
            yield from events
            frame = next(frames, None)
            continue
        extras: list[Any] = events[1:]
        model = frame.message
        texts: list[str] = []
        content = model["params"]["update"]["content"]
        for frame in frames:
            try:
                content["text"] = text = frame.message["params"]["update"]["content"]["text"]
                if type(text) is not str or frame.message != model or len(texts) == _MAX_RUN:
                    break
            except (KeyError, TypeError, RecursionError):
                break
            texts.append(text)
            for extra in extras:
                where: Any = {"line": frame.line, "sender": extra.sender, "time": frame.time}
                events.append(ExtraFields(extra.session_id, extra.kind, extra.payload, **where))
        else:
            frame = None
        if texts:
            block: Any = chunk.content
            chunk.__dict__["content"] = TextBlock(block.text + "".join(texts), block.extra)
        yield from events


def _can_grow(chunk: MessageChunk, events: list[Event]) -> bool:
    """A message begins at its first text. A user's chunks are judged one by one, as echoes."""
    has_text = type(chunk.content) is TextBlock and chunk.content.text != ""
    only_extras = len(events) == 1 or all(type(each) is ExtraFields for each in events[1:])
    return has_text and chunk.role != "user" and only_extras
