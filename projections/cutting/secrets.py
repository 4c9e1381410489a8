"""Redacts the messages of a cut. A secret may be split over chunks, so each stream is joined first."""

import base64
import codecs
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, TypeAlias

from acp_timeline import events as ev
from acp_timeline.events.json_values import dig, dig_text

from ..redaction.redactor import Redactor
from .owners import Owned

# A chunk's position among the messages, and its content.
_Text: TypeAlias = tuple[int, str]
_Bytes: TypeAlias = tuple[int, bytes]

_TEXT_CHUNKS = (ev.MessageChunk, ev.ToolContentChunk, ev.CompactionSummaryChunk)
# Each of these may replace the content so far, and later chunks continue from it.
_TEXT_SNAPSHOTS = (ev.MessageUpdate, ev.ToolUpdate, ev.CompactionUpdate)


def redacted(cut: Sequence[Owned], redactor: Redactor) -> list[Any]:
    messages = [each.frame.message for each in cut]
    redactor.keep_ids(messages)  # A text may name an id before the message that assigns it.
    # First join all of a speaker's text in a turn, to find a secret that a tool call interrupts. Then join
    # each message's chunks alone, to find a secret that is recognized only at the start of a text.
    for by_item in (False, True):
        for stream in (each for each in _text_streams(cut, messages, by_item) if len(each) > 1):
            pieces = redactor.pieces([text for _, text in stream])
            for (place, old), new in zip(stream, pieces, strict=True):
                messages[place] = replaced(messages[place], "text", old, new)
    for output in _terminal_streams(cut):
        for (place, was), now in zip(
            output, _masked_bytes([data for _, data in output], redactor), strict=True
        ):
            messages[place] = _with_output(messages[place], was, now)
    return [redactor.message(each) for each in messages]


def _text_streams(cut: Sequence[Owned], messages: list[Any], by_item: bool) -> Iterator[list[_Text]]:
    streams: dict[Hashable, list[_Text]] = {}
    for place, owned in enumerate(cut):
        event = next(
            (each for each in owned.events if isinstance(each, _TEXT_CHUNKS + _TEXT_SNAPSHOTS)), None
        )
        update = dig(messages[place], "params", "update")
        content = dig(update, "content") or dig(update, "summary")
        blocks = content if isinstance(content, list) else [content]
        texts = [
            text for each in blocks if (text := dig_text(each, "text") or dig_text(each, "content", "text"))
        ]
        if event and texts:
            names = (getattr(event, key, None) for key in ("role", "tool_call_id", "parent_tool_call_id"))
            speaker = (event.session_id, frozenset(owned.unit.owners), *names)
            key = (speaker, owned.item if by_item else None)
            if isinstance(event, _TEXT_SNAPSHOTS):
                yield streams.pop(key, [])
            streams.setdefault(key, []).extend((place, text) for text in texts)
    yield from streams.values()


def _terminal_streams(cut: Sequence[Owned]) -> Iterator[list[_Bytes]]:
    streams: dict[Hashable, list[_Bytes]] = {}
    for place, owned in enumerate(cut):
        for each in owned.events:
            if isinstance(each, ev.TerminalOutputChunk):
                streams.setdefault((each.session_id, each.terminal_id), []).append((place, each.data))
            elif isinstance(each, ev.TerminalUpdate) and isinstance(each.output, bytes) and each.sent:
                yield streams.pop((each.session_id, each.terminal_id), [])
                streams[each.session_id, each.terminal_id] = [(place, each.output)]
    yield from streams.values()


def _masked_bytes(chunks: list[bytes], redactor: Redactor) -> list[bytes]:
    """Masks a terminal's chunks as one text. A chunk may end inside a UTF-8 character."""
    decode = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode
    texts = [decode(chunk, final=count == len(chunks)) for count, chunk in enumerate(chunks, 1)]
    pieces = redactor.pieces(texts)
    return chunks if pieces == texts else [piece.encode(errors="surrogateescape") for piece in pieces]


def _with_output(message: Any, old: bytes, new: bytes) -> Any:
    """The protocol sends a terminal's bytes as base64. A dialect sends them as text."""
    update = message["params"]["update"]
    if encoded := dig_text(update, "data") or dig_text(update, "output", "data"):
        return replaced(message, "data", encoded, base64.b64encode(new).decode())
    return replaced(message, "data", old.decode(errors="surrogatepass"), new.decode(errors="replace"))


def replaced(value: Any, key: str, old: str, new: str) -> Any:
    """A copy with `new` wherever `key` has the value `old`, at any depth."""
    if old == new or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [replaced(each, key, old, new) for each in value]
    return {
        name: new if (name, each) == (key, old) else replaced(each, key, old, new)
        for name, each in value.items()
    }
