"""Finds the records in text that is not simply one JSON value: log lines, and damaged ones."""

import ast
import json
import re
from collections.abc import Iterator

from ..json_values import TOO_DEEP, lenient_parser, parse_json
from .frame import Fault, Frame, broken
from .search import search
from .stamps import stamp_from_prefix

MAX_FAULTS = 100
TRACE_OF_ACP = re.compile(r'"(?:jsonrpc|method|sessionUpdate|sessionId|stopReason)\\?"\s?:')

_MAX_LITERAL = 4 * 2**20
_MAX_WITHOUT_TRACE = 2**20
_START = re.compile(r'(?:\[\s?)?\{\s*+(?:"|$)')
_MESSAGE_START = re.compile(r'\{\s*+"jsonrpc"')
_MESSAGE_END = re.compile(r'"\}\}+\s*$')


def too_deep(line: int | None = None) -> Frame:
    return Frame(Fault("too-deep", TOO_DEEP, ""), line)


def scan_line(text: str) -> Iterator[Frame]:
    """The frames on one line. A line of ordinary log text has none."""
    if len(text) > _MAX_WITHOUT_TRACE and not (TRACE_OF_ACP.search(text) or "'jsonrpc'" in text):
        return  # Parsing it could take gigabytes, for no result.
    try:
        frames = search(parse_json(text))
    except (ValueError, RecursionError):
        prefix, brace, rest = text.partition("{")
        # Skip a printed dict that is not a whole message: it is debug output about a logged one.
        is_literal = rest.startswith("'") and "'jsonrpc'" in rest
        yield from _in_literal(prefix, brace + rest) if is_literal else _in_text(text)
    else:
        yield from frames


def _in_literal(prefix: str, text: str) -> Iterator[Frame]:
    """A message that Python printed as a dict."""
    if len(text) > _MAX_LITERAL:
        cause = f"a Python literal is longer than {_MAX_LITERAL // 2**20} Mi characters, and was left out"
        yield Frame(Fault("line-too-long", cause, text[:2000].replace("'", '"')))
        return
    try:
        record = parse_json(json.dumps(ast.literal_eval(text.strip())))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        as_json = text[:2000].replace("'", '"')
        yield from list(_in_text(prefix + text)) or (
            [broken(as_json)] if TRACE_OF_ACP.search(as_json) else []
        )
        return
    for frame in search(record):
        stamp_from_prefix(frame, prefix[-200:])
        yield frame


def _in_text(text: str) -> Iterator[Frame]:
    start = _START.search(text)
    prefix = text[: start.start()] if start else text
    is_json = start is not None and not prefix.strip("\ufeff \t\0")
    found = broke = False
    if prefix.rstrip().endswith('":'):  # The line has lost its start, so this is only a part of a message.
        start, broke = _MESSAGE_START.search(text), True
    faults = 0
    while start and faults < MAX_FAULTS:
        try:
            value, end = lenient_parser.raw_decode(text, start.start())
        except RecursionError:
            yield too_deep()
            return
        except ValueError:
            # A writer that died in mid-line leaves the next message on the same line.
            broke, faults = True, faults + 1
            start = _MESSAGE_START.search(text, start.end())
            continue
        for frame in search(value):
            found = True
            stamp_from_prefix(frame, prefix[-200:])
            yield frame
        start = _START.search(text, end)
    was_meant = (broke or not (found or is_json)) and (TRACE_OF_ACP.search(text) or _MESSAGE_END.search(text))
    if (broke and is_json) or was_meant:
        yield broken(text)
