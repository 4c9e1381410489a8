"""JSON parsing, and the immutable form in which opaque payloads are kept."""

import json
import math
from typing import Any

import msgspec
from attrs import frozen

from .copying import maker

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


def json_bytes(value: Any) -> bytes:
    """Compact JSON from which `parse_json` gives `value` again, lone surrogates included."""
    try:
        return _encode(value)
    except UnicodeEncodeError:
        return json.dumps(value, separators=(",", ":")).encode()


def _too_deep(value: Any, data: bytes) -> bool:
    # Most values have too few brackets to be too deep. `replace` counts them ten times as fast as `count`.
    if len(data) - len(data.replace(b"[", b"").replace(b"{", b"")) <= MAX_DEPTH:
        return False
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        groups = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for group in groups for child in group if isinstance(child, dict | list)]
        if not level:
            return False
    return True


@frozen(weakref_slot=False, eq=False)
class Json:
    """A JSON value stored as text, so that it is immutable. Two are equal if their values are."""

    text: str

    @staticmethod
    def of(value: Any) -> "Json":
        """Freeze `value`. Raises `RecursionError` past `MAX_DEPTH` levels of nesting."""
        try:
            data = _encode(value)
        except UnicodeEncodeError:
            data = json_bytes(value)
        if len(data) > 2 * MAX_DEPTH and _too_deep(value, data):
            raise RecursionError
        return _json(data.decode())

    @property
    def value(self) -> Any:
        """A fresh copy, as plain data."""
        return parse_json(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Json) and (self.text == other.text or self.value == other.value)

    def __hash__(self) -> int:
        value = self.value
        return hash(len(value) if isinstance(value, dict | list) else value)


_json = maker(Json)


def optional(value: Any) -> Json | None:
    return None if value is None else Json.of(value)


def dig(value: Any, *path: str) -> Any:
    """The value under `path` in nested objects, or None if there is none."""
    if type(value) is Json:
        value = value.value
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def dig_text(value: Any, *path: str) -> str | None:
    """Like `dig`, but returns None unless the value is a string."""
    return found if isinstance(found := dig(value, *path), str) else None


def dig_list(value: Any, *path: str) -> list[Any]:
    """Like `dig`, but returns an empty list unless the value is a list."""
    return found if isinstance(found := dig(value, *path), list) else []


def as_count(value: Any) -> int | None:
    """The value as a non-negative integer, or None. JSON has one kind of number, so 20.0 counts too."""
    return int(value) if type(value) in (int, float) and 0 <= value < 2**53 and value % 1 == 0 else None
