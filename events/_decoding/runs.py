"""Joins runs of chunks, for a fold that needs no state between them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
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
        content, texts = model["params"]["update"]["content"], []
        for frame in islice(frames, _MAX_RUN):
            try:
                content["text"] = text = frame.message["params"]["update"]["content"]["text"]
                if frame.message != model or type(text) is not str:
                    break
            except (KeyError, TypeError, RecursionError):
                break
            texts.append(text)
            if extras:
                events += [_again(each, frame) for each in extras]
        else:
            frame = next(frames, None)
        if texts:
            block: Any = chunk.content
            chunk.__dict__["content"] = TextBlock(block.text + "".join(texts), block.extra)
        yield from events


def _again(extra: ExtraFields, frame: Frame) -> ExtraFields:
    where: Any = {"line": frame.line, "sender": extra.sender, "time": frame.time}
    return ExtraFields(extra.session_id, extra.kind, extra.payload, **where)


def _can_grow(chunk: MessageChunk, events: list[Event]) -> bool:
    """A message begins at its first text. A user's chunks are judged one by one, as echoes."""
    has_text = type(chunk.content) is TextBlock and chunk.content.text != ""
    only_extras = len(events) == 1 or all(type(each) is ExtraFields for each in events[1:])
    return has_text and chunk.role != "user" and only_extras
