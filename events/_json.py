"""JSON parsing, and the immutable form in which opaque payloads are kept."""

import json
import math
from typing import Any, Self

import msgspec
from attrs import frozen

MAX_DEPTH = 200
TOO_DEEP = f"the message is nested more than {MAX_DEPTH} levels deep, and was left out"

parse_strictly = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


lenient_parser = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def parse_json(text: str) -> Any:
    """Parse one value. Agents do send lone surrogates, which only the slower parser reads."""
    try:
        return parse_strictly(text)
    except ValueError:
        return lenient_parser.decode(text)


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        groups = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for group in groups for child in group if isinstance(child, dict | list)]
        if not level:
            return False
    return True


@frozen(weakref_slot=False)
class Json:
    """A JSON value held as text, so that nobody can change it and its keys keep their order."""

    text: str

    @classmethod
    def of(cls, value: Any) -> Self:
        """Freeze `value`. Raises `RecursionError` past `MAX_DEPTH` levels of nesting."""
        try:
            text = _encode(value).decode()
        except UnicodeEncodeError:
            text = json.dumps(value, separators=(",", ":"))
        if (
            text.count("[") + text.count("{") > MAX_DEPTH
            and isinstance(value, dict | list)
            and _too_deep(value)
        ):
            raise RecursionError
        return cls(text)

    @property
    def value(self) -> Any:
        """A fresh copy, as plain data."""
        return parse_json(self.text)


def dig(value: Any, *path: str) -> Any:
    """The value under `path` in nested objects, or None where the path leads nowhere."""
    if isinstance(value, Json):
        value = value.value
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def dig_text(value: Any, *path: str) -> str | None:
    """As `dig`, where only a string will do."""
    return found if isinstance(found := dig(value, *path), str) else None


def dig_list(value: Any, *path: str) -> list[Any]:
    """As `dig`, where only a list will do."""
    return found if isinstance(found := dig(value, *path), list) else []
