"""A call's raw input and output: formatting them, and finding a command or the reason for a failure."""

import re
import shlex
from collections.abc import Iterator
from typing import Any, TypeGuard

from acp_timeline.events import Json
from acp_timeline.events.json_values import parse_json

from ..safe_text import json_text, printable

_LONG_LINE = 200
# Quote a string that looks like another type of value, or that begins or ends with white space.
_NEEDS_QUOTES = re.compile(r"""\A(?:true|false|null|-?[\d.]+|\{\}|\[\]|)\Z|\A[\s"]|\s\Z""")
# The usual names of fields that explain a failure, most useful first, and of fields with any output.
_REASONS = (r"(?:error_?)?(?:message|reason)|error", "stderr", "stdout")
_OUTPUT = r"(?:\w+_)?output|text"
_EXIT = re.compile(r"exit_?(?:code|status)", re.IGNORECASE)


def readable(value: Any) -> str:
    """Format a value with one field on each line. Unlike in JSON, a string keeps its line breaks."""
    return value if isinstance(value, str) else "\n".join(_lines(value))


def _lines(value: Any) -> list[str]:
    if isinstance(value, str):
        text = printable(value)
        if "\n" in text.strip():
            return text.removesuffix("\n").split("\n")
        return [json_text(value) if _NEEDS_QUOTES.search(text) else text]
    if not (value and isinstance(value, dict | list)):
        return [json_text(value)]
    lines = []
    for name, field in value.items() if isinstance(value, dict) else ((None, each) for each in value):
        first, *rest = _lines(field)
        if name is None:
            lines.append(f"- {first}")
        elif rest or (field and isinstance(field, dict | list)):
            lines += [f"{name}:", f"  {first}"]
        else:
            lines.append(f"{name}: {first}")
        lines += [f"  {line}" for line in rest]
    return lines


def packed_in(text: str) -> Any:
    """Parse the text if it is one long line of JSON with multi-line strings inside. Otherwise return None."""
    if len(text) < _LONG_LINE or text[0] not in "{[" or "\\n" not in text or "\n" in text.strip():
        return None
    try:
        return Json.of(parse_json(text)).value  # `Json` refuses what is nested too deep to walk.
    except (ValueError, RecursionError):
        return None


def command_in(raw_input: Any) -> str:
    """The command line in a call's input, under one of the usual names, or an empty string."""
    if not isinstance(raw_input, dict):
        return ""
    command = raw_input.get("command") or raw_input.get("cmd")
    if isinstance(command, str):
        return f"{command} {_joined(raw_input.get('args'))}".strip()
    several = raw_input.get("commands")
    return _joined(command) or ("\n".join(several) if _are_words(several) else "")


def _joined(words: Any) -> str:
    if not _are_words(words):
        return ""
    is_script = len(words) == 3 and words[0].endswith("sh") and words[1] in ("-c", "-lc")
    return str(words[2]) if is_script else shlex.join(words)


def _are_words(value: Any) -> TypeGuard[list[str]]:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def reasons_in(raw_output: Any) -> list[tuple[str, str]]:
    """The texts that may explain a failure, each with the name of its field."""
    if isinstance(raw_output, str):
        return [("", raw_output)] if raw_output.strip() else []
    texts = [(name, each) for name, each in _fields(raw_output) if isinstance(each, str) and each.strip()]

    def named(pattern: str) -> list[tuple[str, str]]:
        return [(name, text) for name, text in texts if re.fullmatch(pattern, name, re.IGNORECASE)][:1]

    return [each for pattern in _REASONS for each in named(pattern)] or named(_OUTPUT)


def exit_in(raw_output: Any) -> str:
    codes = (each for name, each in _fields(raw_output) if _EXIT.fullmatch(name) and type(each) is int)
    return next((f"exit {code}" for code in codes if code), "")


def _fields(value: Any) -> Iterator[tuple[str, Any]]:
    """The keys and values at every depth."""
    if isinstance(value, dict):
        yield from value.items()
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _fields(each)
