"""The lines of a recording, in any shape, into events."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from ._base import Diagnostic, Event, Side
from ._decoder import Decoder
from ._envelope import Broken, Found, in_prefix, unwrap
from ._fast import EventStream, TextParams, plain_text_in
from ._json import parse_json, parse_strictly
from ._scan import MAX_DOCUMENT, MAX_LINE, depth_change, document_start, scan_document, scan_line

_UNDECODED = re.compile("[\udc80-\udcff]")
_MAX_RUN = 4096
_BATCH_CHARACTERS = 16_000  # A larger batch of events wakes the garbage collector each time.
_FRAME = frozenset({"jsonrpc", "id", "method", "params", "result", "error"})


def decode_lines(lines: Iterable[str], decoder: Decoder | None = None) -> Iterator[Event]:
    """Decode lazily, with no I/O. Lines keep their endings, as a text file gives them."""
    return EventStream(lambda join: line_events(lines, decoder or Decoder(), join))


def line_events(lines: Iterable[str], decoder: Decoder, join: bool) -> Iterator[Event]:
    reader = LineReader(decoder)
    return chain.from_iterable(_joined_batches(lines, reader)) if join else _one_by_one(lines, reader)


def _one_by_one(lines: Iterable[str], reader: "LineReader") -> Iterator[Event]:
    text_chunk = reader.decoder._text_chunk
    for number, text in enumerate(lines, 1):
        if params := not reader.held and plain_text_in(text):
            yield text_chunk(params, params.update.content.text, number)
        else:
            yield from reader.take(text, number)
    yield from reader.release()


def _joined_batches(lines: Iterable[str], reader: "LineReader") -> Iterator[list[Event]]:
    """Each run of one message's text is one chunk. Decoding and folding by the batch is faster."""
    text_chunk = reader.decoder._text_chunk
    batch: list[Event] = []
    run: TextParams | None = None
    size, run_line, texts = 0, 0, [""]
    for number, text in enumerate(lines, 1):
        params = not reader.held and plain_text_in(text)
        if run is not None:
            if (
                params
                and (update := params.update).message_id == run.update.message_id
                and update.session_update == run.update.session_update
                and params.session_id == run.session_id
                and number - run_line < _MAX_RUN
            ):
                texts.append(update.content.text)
                continue
            batch.append(text_chunk(run, "".join(texts), run_line))
            run = None
        if params and params.update.content.text:  # A message begins at its first text.
            run, run_line, texts = params, number, [params.update.content.text]
        else:
            batch += reader.take(text, number)
        size += len(text)
        if size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if run is not None:
        batch.append(text_chunk(run, "".join(texts), run_line))
    yield [*batch, *reader.release()]


class LineReader:
    """Holds lines back while they may be part of a pretty-printed value, and learns direction labels."""

    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self.held: list[str] = []
        self._first = self._depth = self._size = 0
        self._prefix = ""
        self._labels: dict[str, Side | None] = {}

    def take(self, text: str, number: int) -> Iterable[Event]:
        try:
            value = None if self.held or len(text) > MAX_LINE else parse_strictly(text)
        except (ValueError, RecursionError):
            value = None
        if type(value) is dict and "jsonrpc" in value and value.keys() <= _FRAME:
            return self.decoder._feed_plain(value, number, None, None)
        return self._take_odd(text, number) if value is None else self.decode_all(unwrap(value), number)

    def _take_odd(self, text: str, number: int) -> Iterator[Event]:
        """A line that is not one JSON value."""
        if len(text) > MAX_LINE:
            yield from self.release()
            fault = f"the line is longer than {MAX_LINE // 2**20} Mi characters, and was left out"
            yield from self.decoder._lose(Diagnostic("line-too-long", fault, line=number), text[:2000])
            return
        if not text.isascii() and _UNDECODED.search(text):
            text = _UNDECODED.sub("\ufffd", text)
            if '"' in text:
                yield Diagnostic(
                    "bad-encoding", "bytes that are not UTF-8 were replaced with U+FFFD", line=number
                )
        if self.held and not self._depth:
            if not text.strip():
                self.held.append(text)
                return
            if (start := document_start(self.held[0], text)) is None:
                yield from self.release()
            else:
                self._prefix, self.held[0] = self.held[0][:start], self.held[0][start:]
                self._depth = depth_change(self.held[0])
        elif self.held and text.startswith("{") and self.held[0].strip() == "{" and self.held[1][0] in " \t":
            yield from self.release()  # The value before this one was cut short.

        if self._depth:
            self._size += len(text)
            self._depth += depth_change(text)
            if self._size <= MAX_DOCUMENT:
                self.held.append(text)
            if self._depth <= 0:
                yield from self.release()
        elif text.rstrip().endswith(("{", "[", ",")):
            self.held, self._first = [text], number
        else:
            yield from self._line(text, number)

    def release(self) -> Iterator[Event]:
        held, size, prefix = self.held, self._size, self._prefix
        self.held, self._depth, self._size, self._prefix = [], 0, 0, ""
        if size > MAX_DOCUMENT:
            fault = (
                f"the document is longer than {MAX_DOCUMENT // 2**20} Mi characters; save one message a line"
            )
            yield Diagnostic("document-too-long", fault, line=self._first)
        elif size:
            for number, found in scan_document("".join(held), self._first):
                yield from self.decode_all([found], number, prefix)
        elif held:
            yield from self._line(held[0], self._first)

    def _line(self, text: str, number: int) -> Iterator[Event]:
        try:
            whole = unwrap(parse_json(text))
        except (ValueError, RecursionError):
            for prefix, found in scan_line(text, number):
                yield from self.decode_all([found], number, prefix)
        else:
            yield from self.decode_all(whole, number)

    def decode_all(
        self, found: Iterable[Found | Broken | Diagnostic], number: int, prefix: str = ""
    ) -> Iterator[Event]:
        for each in found:
            if isinstance(each, Diagnostic):
                yield from self.decoder._lose(each, "")
            elif isinstance(each, Broken):
                fault = Diagnostic(
                    "broken-line", "the JSON is cut short or damaged, and was left out", line=number
                )
                yield from self.decoder._lose(fault, each.text)
            else:
                label, time = in_prefix(prefix) if prefix else (None, None)
                yield from self._decode(each.message, each.label or label, each.time or time, number)

    def _decode(self, message: object, label: str | None, time: float | None, number: int) -> list[Event]:
        """Labels differ in every tool, so known methods teach us what they mean."""
        labels = self._labels
        trusted = label is not None and "client" in labels.values() and "agent" in labels.values()
        sender = labels.get(label or "") if trusted else None
        events = self.decoder.feed(message, line=number, sender=sender, time=time)
        sender = events[-1].sender if events else None
        if label and sender and len(labels) < 16 and labels.setdefault(label, sender) != sender:
            labels[label] = None  # Both sides carry it, so it is no direction.
        return events
