"""Recorded text, made safe to show."""

import json
import re
from typing import Any

_COLOUR_OR_TITLE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)")
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def without_escapes(text: str) -> str:
    return _COLOUR_OR_TITLE.sub("", text)


def printable(text: object) -> str:
    """Whole escape sequences are dropped. Any other control character is spelled out."""
    plain = without_escapes(str(text)).replace("\r\n", "\n")
    return _UNSAFE.sub(lambda found: "\n" if found[0] == "\r" else ascii(found[0])[1:-1], plain)


def one_line(text: object, width: int | None = None) -> str:
    line = " ".join(printable(text).split())
    return line if width is None or len(line) <= width else line[: width - 1] + "…"


def json_text(value: Any) -> str:
    """Indented JSON that keeps every character, with those that a terminal would act on escaped."""
    text = json.dumps(value, ensure_ascii=False, indent=2)
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
