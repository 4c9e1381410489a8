"""Finds the JSON values in text that is not simply one value a line: logs, and pretty-printed documents."""

import json
import re
from collections.abc import Iterator

from ._base import Diagnostic
from ._envelope import Broken, Found, unwrap
from ._json import TOO_DEEP, lenient_parser

MAX_LINE = 64 * 2**20
MAX_DOCUMENT = 256 * 2**20
_MAX_FAULTS = 100

_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_STRINGS = re.compile(_STRING)
_STRING_OR_OBJECT = re.compile(_STRING + r"|\{")
_START = re.compile(r'(?:\[\s?)?\{\s*+(?:"|$)')
_MESSAGE_START = re.compile(r'\{\s*+"jsonrpc"')
_TRACE_OF_ACP = re.compile(r'"(?:jsonrpc|method|sessionUpdate|sessionId|stopReason)\\?"\s?:|"\}\}+\s*$')


def scan_line(text: str, line: int) -> Iterator[tuple[str, Found | Broken | Diagnostic]]:
    """Each message on a line, with the text before it. A log line gives nothing."""
    start = _START.search(text)
    prefix = text[: start.start()] if start else text
    is_json = start is not None and not prefix.strip("\ufeff \t\0")
    found = broke = False
    if prefix.rstrip().endswith('":'):  # The line has lost its start, so this is only a part of a message.
        start, broke = _MESSAGE_START.search(text), True
    faults = 0
    while start and faults < _MAX_FAULTS:
        try:
            value, end = lenient_parser.raw_decode(text, start.start())
        except RecursionError:
            yield prefix, Diagnostic("too-deep", TOO_DEEP, line=line)
            return
        except ValueError:
            # A writer that died in mid-line leaves the next message on the same line.
            broke, faults = True, faults + 1
            start = _MESSAGE_START.search(text, start.end())
            continue
        for each in unwrap(value):
            found = True
            yield prefix[-200:], each
        start = _START.search(text, end)
    if (broke and is_json) or ((broke or not (found or is_json)) and _TRACE_OF_ACP.search(text)):
        yield prefix, Broken(text)


def depth_change(text: str) -> int:
    bare = _STRINGS.sub("", text)
    return bare.count("{") + bare.count("[") - bare.count("}") - bare.count("]")


def document_start(text: str, following: str) -> int | None:
    """Where a pretty-printed value starts on this line, if the line after it goes on with it."""
    body, ahead = text.strip("\ufeff \t\n"), following.lstrip()
    goes_on = ahead.startswith('"') or (body.endswith(("[", ",")) and ahead.startswith(("{", "[")))
    if (
        "{" in body
        and following.startswith("{")
        and ahead.rstrip().endswith("}")
        and not body.startswith("[")
    ):
        return None  # A line that was cut at a bracket or a comma, and a whole one after it.
    if goes_on and (body.endswith(("{", "[")) or body.startswith(("{", "["))):
        start = re.search(r'(?<![\[{])[\[{]++\s*+(?:"|$)', text)
        if start and depth_change(text[start.start() :]) > 0:
            return start.start()
    return None


def scan_document(text: str, first_line: int) -> Iterator[tuple[int, Found | Broken | Diagnostic]]:
    """Each message in a document, with its line. Damage costs only the objects that it touches."""
    position = counted = faults = 0
    line, reported = first_line, -1
    while token := _STRING_OR_OBJECT.search(text, position):
        position = token.end()
        if token[0] != "{":
            continue
        line, counted = line + text.count("\n", counted, position), position
        try:
            value, end = lenient_parser.raw_decode(text, token.start())
        except RecursionError:
            yield line, Diagnostic("too-deep", TOO_DEEP, line=line)
            position = text.find("\n", position) % (len(text) + 1)
            if (faults := faults + 1) > _MAX_FAULTS:
                return
            continue
        except ValueError as error:
            at = error.pos if isinstance(error, json.JSONDecodeError) else position
            if at != reported:
                reported = at
                yield (
                    line + text.count("\n", position, min(at, len(text) - 1)),
                    Broken(text[position:at][-2000:]),
                )
            if (faults := faults + 1) > _MAX_FAULTS:
                yield (
                    line,
                    Diagnostic("broken-line", "the rest of this document is too damaged to read", line=line),
                )
                return
            continue
        inner = unwrap(value)
        if not any(isinstance(each, Found) and each.listed for each in inner):
            position = end  # Otherwise step inside, so that each message gets its own line.
            yield from ((line, each) for each in inner)
    if reported < 0 and depth_change(text) > 0:
        yield first_line + text.count("\n", 0, len(text) - 1), Broken("")
