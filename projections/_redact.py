"""Best-effort masking of secrets in exported data."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from ._export import Data, exported
from ._safe import without_escapes

MASK = "[redacted]"

_SECRET_NAME = r"(?:api[_-]?key|secret(?:[_-]?(?:access[_-]?)?key)?|token|passw(?:or)?d|authorization|cookie)"
_TOKENS = re.compile(
    r"""-----BEGIN\ [A-Z ]{0,30}PRIVATE\ KEY-----[\s\S]*?(?:-----END\ [A-Z ]{0,30}PRIVATE\ KEY-----|\Z)
    | (?<![A-Za-z0-9_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*
    | (?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=[0-9\[]m))  # Also after an escape, spelled out or not.
      (?: [sr]k[-_][\w-]{16,} | gh[pousr]_\w{20,} | github_pat_\w{20,} | glpat-[\w-]{16,}
        | xox[a-z]-[\w-]{10,} | (?:AKIA|ASIA)[0-9A-Z]{16} | AIza[\w-]{30,} | (?:npm|hf)_[A-Za-z0-9]{30,}
        | pypi-[\w-]{30,} )""",
    re.VERBOSE | re.ASCII,
)
# The first group of each is context, which stays.
_SECRET_LEAD = rf"""(?:{_SECRET_NAME}\\?["']? ?[:=] ?|(?<![\w-])--[\w-]{{0,30}}?{_SECRET_NAME} )"""
_IN_CONTEXT = (
    re.compile(r"(\b(?:Bearer|Basic) )(?=[A-Za-z]*+[\d._~+/=-]\S|[A-Za-z]{20})[\w.~+/=-]{8,}"),
    re.compile(rf"""({_SECRET_LEAD}\\?["'])(?!Bearer |Basic )[^"'\\\n]{{4,}}""", re.IGNORECASE),
    # Unquoted, a value that is a call is code.
    re.compile(rf"""({_SECRET_LEAD})(?!Bearer |Basic |[\w.]++\()[^\s"'\\,;&]{{6,}}""", re.IGNORECASE),
    re.compile(r"(://[^\s/:@]{0,200}:)[^\s/]{1,200}(?=@)"),
    re.compile(r"""((?:/home/|/Users/|\\Users\\{1,2}))[^\s/\\"'`:,;)\]]+"""),
    re.compile(r"(/-(?:home|Users)-)\w+"),  # Some agents name a folder after the project's path.
)
_SECRET_KEY = re.compile(rf"{_SECRET_NAME}$", re.IGNORECASE)
# Views branch on these fields. Under a payload's key nothing is ours, so anything may be masked there.
_OWN_VOCABULARY = frozenset(
    {"kind", "type", "role", "source", "access", "status", "stop_reason", "outcome", "action", "code"}
)
_PAYLOADS = frozenset(
    {
        "raw_input",
        "raw_output",
        "meta",
        "request_meta",
        "extra",
        "payload",
        "params",
        "result",
        "details",
        "data",
    }
)


def redact(data: Data, patterns: Iterable[str | re.Pattern[str]] = ()) -> Data:
    """A copy of exported data with token shapes, home folder names and your own patterns masked."""
    listed = [patterns] if isinstance(patterns, str) else patterns
    masked: Data = _Redactor([re.compile(pattern) for pattern in listed]).value(exported(data), opaque=False)
    return masked


class _Redactor:
    def __init__(self, patterns: list[re.Pattern[str]]) -> None:
        self._patterns = [*patterns, _TOKENS]

    def text(self, text: str) -> str:
        # Colour may cut a secret in two, and views drop the colour.
        plain = without_escapes(text)
        masked = self._masked(plain)
        return masked if masked != plain or plain == text else self._masked(text)

    def _masked(self, text: str) -> str:
        for pattern in self._patterns:
            text = pattern.sub(lambda found: found[0] and MASK, text)
        for pattern in _IN_CONTEXT:
            text = pattern.sub(
                lambda found: found[0] if found[0].endswith(MASK[:-1]) else found[1] + MASK, text
            )
        return text

    def value(self, value: Any, opaque: bool) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.value(each, opaque) for each in self._rejoined(value)]
        if not isinstance(value, dict):
            return value
        masked = {}
        for key, field in value.items():
            name = value.get("name") if key == "value" else key
            is_binary = key in ("data", "blob") and ("mime_type" in value or "mimeType" in value)
            if isinstance(field, str) and (is_binary or (key in _OWN_VOCABULARY and not opaque)):
                masked[key] = field
            elif opaque and _is_secret(name, field):
                masked[self.text(key)] = MASK
            else:
                masked[self.text(key) if opaque else key] = self.value(field, opaque or key in _PAYLOADS)
        return masked

    def _rejoined(self, values: list[Any]) -> list[Any]:
        """Make one block of adjacent text blocks, where a secret runs across them."""
        result = []
        for is_text, group in groupby(values, lambda each: _text_of(each) is not None):
            run = list(group)
            texts = [_text_of(each) or "" for each in run] if is_text and len(run) > 1 else []
            if texts and self.text("".join(texts)) != "".join(map(self.text, texts)):
                block = {"type": "text", "text": "".join(texts)}
                run = [block if run[0]["type"] == "text" else {"type": "content", "content": block}]
            result += run
        return result


def _is_secret(name: Any, field: Any) -> bool:
    # The last delta of a terminal may be any piece of a secret. The whole output stands elsewhere.
    if name in ("terminal_output", "terminal_output_delta"):
        return True
    return isinstance(name, str) and type(field) in (str, int) and _SECRET_KEY.search(name) is not None


def _text_of(value: Any) -> str | None:
    block = value.get("content") if isinstance(value, dict) and value.get("type") == "content" else value
    text = block.get("text") if isinstance(block, dict) and block.get("type") == "text" else None
    return text if isinstance(text, str) else None
