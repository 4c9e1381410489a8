"""Recorded text, made safe to show."""

import json
import re
from typing import Any

# Terminal escape sequences (ECMA-48 and ECMA-35). A match never spans lines, so a missing terminator cannot
# hide text.
ESCAPE = re.compile(
    r"""(?:\x1b\[|\x9b) [0-?]*+ [ -/]*+ [@-~]  # A control sequence, such as a colour.
    | \x1b[\]PX^_] [^\x07\x1b\x9c\n]*+ (?:\x07|\x1b\\|\x9c)  # A control string, such as a title.
    | [\x90\x98\x9d-\x9f] [ -~]*+ (?:\x07|\x1b\\|\x9c)  # The same in 8 bits.
    | \x1b (?![\[\]PX^_]) [ -/]*+ [0-~]  # Any other, such as the choice of a character set.
    """,
    re.VERBOSE,
)
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")
_INDENTED = json.JSONEncoder(ensure_ascii=False, indent=2)
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def without_escapes(text: str) -> str:
    return ESCAPE.sub("", text)


def printable(text: object) -> str:
    """Drop complete escape sequences, and spell out other control characters, as in `\\x07`.

    Tabs and newlines stay, and a carriage return becomes a newline.
    """
    plain = without_escapes(str(text)).replace("\r\n", "\n")
    return _UNSAFE.sub(lambda found: "\n" if found[0] == "\r" else ascii(found[0])[1:-1], plain)


def one_line(text: object, width: int | None = None) -> str:
    line = " ".join(printable(text).split())
    return line if width is None or len(line) <= width else line[: width - 1] + "…"


def json_text(value: Any, *, compact: bool = False) -> str:
    """JSON that is safe for strict parsers and for terminals. A lone surrogate becomes U+FFFD."""
    text = (_COMPACT if compact else _INDENTED).encode(value)
    return _UNSAFE_IN_JSON.sub(_safe_in_json, text)


def _safe_in_json(found: re.Match[str]) -> str:
    paired = found[0].encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return "".join(each if each >= "\ufffd" else f"\\u{ord(each):04x}" for each in paired)
