"""Collects the lines of a pretty-printed JSON value until the value closes."""

import json
import re
from collections.abc import Iterator

from ..json_values import lenient_parser
from .frame import Fault, Frame, Unread, broken
from .scan import MAX_FAULTS, TRACE_OF_ACP, scan_line, too_deep
from .search import is_message, search
from .stamps import stamp_from_prefix

MAX_DOCUMENT = 256 * 2**20
MAX_LINES_WITHOUT_ACP = 500_000

_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_STRINGS = re.compile(_STRING)
_STRING_OR_OBJECT = re.compile(_STRING + r"|\{")


class TooLarge(Exception):
    """Reading stops here, since finding the end of such a value would take minutes."""

    def __init__(self, cause: str, line: int) -> None:
        self.frame = Frame(Fault("document-too-long", f"{cause}, so the rest was not read"), line)


class LineBuffer:
    """Takes each line that fits no envelope, and buffers those that may be part of a multi-line value."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._first = self._depth = self._size = 0
        self._prefix = ""

    def take(self, text: str, number: int) -> Iterator[Frame]:
        if self.lines and not self._depth:
            if not text.strip():
                self.lines.append(text)
                return
            if (start := _value_start(self.lines[0], text)) is None:
                yield from self.release()
            else:
                self._prefix, self.lines[0] = self.lines[0][:start], self.lines[0][start:]
                self._depth = _depth_change(self.lines[0])
        elif self.lines and text[:1] == "{" and self.lines[0].strip() == "{" and self.lines[1][0] in " \t":
            yield from self.release()  # The value before this one was cut short.

        if self._depth:
            self._hold(text)
            if self._depth <= 0:
                yield from self.release()
        elif text.rstrip().endswith(("{", "[", ",")):
            self.lines.append(text)
            self._first = number
        else:
            yield from _on_line(text, number)

    def release(self) -> Iterator[Frame]:
        text, size, prefix = "".join(self.lines), self._size, self._prefix
        self.lines.clear()
        self._depth, self._size, self._prefix = 0, 0, ""
        if size:
            for frame in _in_document(text, self._first):
                stamp_from_prefix(frame, prefix[-200:])
                yield frame
        elif text:
            yield from _on_line(text, self._first)

    def _hold(self, text: str) -> None:
        self.lines.append(text)
        self._size += len(text)
        self._depth += _depth_change(text)
        if self._size > MAX_DOCUMENT:
            cause = (
                f"the document is longer than {MAX_DOCUMENT // 2**20} Mi characters (save one message a line)"
            )
            raise TooLarge(cause, self._first)
        count = MAX_LINES_WITHOUT_ACP
        if len(self.lines) % count == 0 and not TRACE_OF_ACP.search("".join(self.lines[-count:])):
            raise TooLarge(f"the document goes on for {count:,} lines with no sign of ACP", self._first)


def _on_line(text: str, number: int) -> Iterator[Frame]:
    for frame in scan_line(text):
        frame.line = number
        yield frame


def _depth_change(text: str) -> int:
    bare = _STRINGS.sub("", text)
    return bare.count("{") + bare.count("[") - bare.count("}") - bare.count("]")


def _value_start(text: str, following: str) -> int | None:
    """The index in `text` where a pretty-printed value starts, or None unless `following` continues it."""
    body, ahead = text.strip("\ufeff \t\n"), following.strip()
    if "{" in body and following.startswith("{") and ahead.endswith("}") and not body.startswith("["):
        return None  # A line truncated at a bracket or a comma, followed by a complete line.
    goes_on = ahead.startswith('"') or (body.endswith(("[", ",")) and ahead.startswith(("{", "[")))
    if goes_on and (body.endswith(("{", "[")) or body.startswith(("{", "["))):
        start = re.search(r'(?<![\[{])[\[{]++\s*+(?:"|$)', text)
        if start and _depth_change(text[start.start() :]) > 0:
            return start.start()
    return None


def _in_document(text: str, first_line: int) -> Iterator[Frame]:
    """Each message in a document, with its line. Only the damaged objects are skipped."""
    position = counted = faults = 0
    line, reported = first_line, -1
    while faults <= MAX_FAULTS and (token := _STRING_OR_OBJECT.search(text, position)):
        position = token.end()
        if token[0] != "{":
            continue
        line, counted = line + text.count("\n", counted, position), position
        try:
            value, end = lenient_parser.raw_decode(text, token.start())
        except RecursionError:
            yield too_deep(line)
            position, faults = text.find("\n", position) % (len(text) + 1), faults + 1
            continue
        except ValueError as error:
            at = error.pos if isinstance(error, json.JSONDecodeError) else position
            if at != reported:
                yield broken(
                    text[position:at][-2000:], line + text.count("\n", position, min(at, len(text) - 1))
                )
            reported, faults = at, faults + 1
            continue
        frames = search(value)
        if any(frame.listed and is_message(frame) for frame in frames):
            continue  # Step inside, so that each message gets its own line.
        is_header = text[max(token.start() - 3, 0) : token.start()].rstrip().endswith(":")
        position = end
        for frame in frames:
            frame.line = line
            if not (is_header and isinstance(frame.message, Unread)):
                yield frame
    if faults > MAX_FAULTS:
        yield Frame(Fault("broken-line", "the rest of this document is too damaged to read", ""), line)
    elif reported < 0 and _depth_change(text) > 0:
        yield broken("", first_line + text.count("\n", 0, len(text) - 1))
