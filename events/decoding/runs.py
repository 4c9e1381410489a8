"""Joins consecutive chunks of one message, for a fold that does not need the states between them."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from ..base import Event
from ..content import TextBlock
from ..copying import copier, maker
from ..framing.frame import Frame
from ..updates import ExtraFields, MessageChunk

# Decoding many events and then folding them is a tenth faster, as each stage stays in the processor's cache.
BATCH = 96
_MAX_RUN = 4096
_new_text = maker(TextBlock)
_with_content: Callable[[MessageChunk, TextBlock], MessageChunk] = copier(MessageChunk, "content")
_at: Callable[[ExtraFields, int | None, float | None], ExtraFields] = copier(ExtraFields, "line", "time")


def joined(
    batch: list[Event], frames: Iterator[Frame], decode: Callable[[Frame, bool], list[Event]]
) -> Iterator[list[Event]]:
    """Yield `batch` and the events of `frames` in batches, with consecutive text chunks joined.

    A frame that may be large ends its batch, to limit memory.
    """
    ahead = None
    while (frame := ahead or next(frames, None)) is not None:
        events = decode(frame, False)  # These events go to the reducer alone, never to `check`.
        is_run = events and type(events[0]) is MessageChunk and _can_grow(events[0], events)
        ahead = _grow(events, frame.message, frames) if is_run else None
        batch += events
        if len(batch) >= BATCH or frame.may_be_large:
            yield batch
            batch = []
    yield batch


def _grow(events: list[Any], model: Any, frames: Iterator[Frame]) -> Frame | None:
    """Append the following frames' text to the first of `events`. Returns the first frame that differs.

    A frame that equals `model` apart from its text would decode the same way, so only its text is read.
    """
    chunk, *extras = events
    content, texts = model.params["update"]["content"], [chunk.content.text]
    frame: Frame | None
    for frame in islice(frames, _MAX_RUN):
        try:
            content["text"] = text = frame.message.params["update"]["content"]["text"]
            if frame.message != model or type(text) is not str:
                break
        except (AttributeError, KeyError, TypeError, RecursionError):
            break
        texts.append(text)
        if extras:
            events += [_at(each, frame.line, frame.time) for each in extras]
    else:
        frame = None
    if len(texts) > 1:
        events[0] = _with_content(chunk, _new_text("".join(texts), chunk.content.extra))
    return frame


def _can_grow(chunk: MessageChunk, events: list[Event]) -> bool:
    """Whether later chunks may be joined to this one.

    An empty chunk must not start a message, and each user chunk must be checked for an echo of the prompt.
    """
    has_text = type(chunk.content) is TextBlock and chunk.content.text != ""
    only_extras = len(events) == 1 or all(type(each) is ExtraFields for each in events[1:])
    return has_text and chunk.role != "user" and only_extras
