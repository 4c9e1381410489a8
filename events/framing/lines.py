"""Reads lines into frames, with a learnt envelope where one fits and with a search otherwise."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator

from ..message import as_message
from ..tape_format import MAX_LINE
from .doubles import flag_doubles
from .envelope import Envelope, bare, learn
from .frame import Fault, Frame, Unread
from .pretty import LineBuffer, TooLarge
from .stamps import Directions

_SMALL_LINE = 2**16
_MAX_ENVELOPES = 4
_UNDECODED = re.compile("[\udc80-\udcff]")


def frames_of(lines: Iterable[str], sessions: Container[str] = (), first: int = 1) -> Iterator[Frame]:
    """Yield frames without reading ahead. When `lines` ends, `sessions` must hold all the session ids."""
    return flag_doubles(Framer(sessions).frames(lines, first))


def _fits_nothing(_text: str, _line: int) -> None:
    """Used while a pretty-printed value is open, since each line is then a part of that value."""


class Framer:
    def __init__(self, sessions: Container[str] = ()) -> None:
        self._sessions = sessions
        self._envelopes: list[Envelope] = [bare]
        self._buffer = LineBuffer()
        self._directions = Directions()
        # By session id: the number of `Unread` records that name it, and the line of the first one.
        self._unread: Counter[str] = Counter()
        self._first_unread: dict[str, int] = {}

    def frames(self, lines: Iterable[str], first: int = 1) -> Iterator[Frame]:
        envelope, settle = self._envelopes[0], self._directions.settle
        try:
            for number, text in enumerate(lines, first):
                frame = envelope(text, number) if len(text) < _SMALL_LINE else None
                if frame is None:
                    yield from self._settled(self._search(text, number))
                    envelope = _fits_nothing if self._buffer.lines else self._envelopes[0]
                elif frame.label is None or settle(frame):
                    yield frame
            yield from self._settled(self._buffer.release())
        except TooLarge as refusal:
            yield refusal.frame
        yield from self._report_unread()

    def _search(self, text: str, number: int) -> Iterator[Frame]:
        if len(text) - text.endswith("\n") > MAX_LINE:
            yield from self._buffer.release()
            cause = f"the line is longer than {MAX_LINE // 2**20} Mi characters, and was left out"
            yield Frame(Fault("line-too-long", cause, text[:2000]), number)
            return
        for envelope in () if self._buffer.lines else self._envelopes:
            if frame := envelope(text, number):
                self._prefer(envelope)
                yield frame
                return
        if not text.isascii() and _UNDECODED.search(text):
            text = _UNDECODED.sub("\ufffd", text)
            if '"' in text:
                yield Frame(
                    Fault("bad-encoding", "bytes that are not UTF-8 were replaced with U+FFFD"), number
                )
        for count, frame in enumerate(self._buffer.take(text, number)):
            if count == 0 and frame.line == number and isinstance(frame.message, dict):
                self._prefer(learn(text))
            yield frame

    def _prefer(self, envelope: Envelope | None) -> None:
        if envelope:
            others = [each for each in self._envelopes if each is not envelope]
            self._envelopes = [envelope, *others][:_MAX_ENVELOPES]

    def _settled(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        for frame in frames:
            frame.message = as_message(frame.message)
            if isinstance(frame.message, Unread):
                self._unread[frame.message.session_id] += 1
                self._first_unread.setdefault(frame.message.session_id, frame.line or 0)
            elif frame.label is None or self._directions.settle(frame):
                frame.may_be_large = True
                yield frame

    def _report_unread(self) -> Iterator[Frame]:
        if ours := [session for session in self._unread if session in self._sessions]:
            count = sum(self._unread[session] for session in ours)
            cause = f"records that name a session but hold no ACP that we know were left out: {count} in all"
            yield Frame(Fault("unread-records", cause), min(self._first_unread[each] for each in ours))
