"""Fast parsers for the wrapper, or *envelope*, that a recorder puts around each message.

Lines of a recording have the same shape. Once `search` has found it, a typed parser reads later lines.
The parser returns the frame that `search` would, or None if the line has another shape.
"""

import functools
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeAlias

import msgspec

from ..base import Side
from ..json_values import parse_strictly
from ..message import MESSAGE_KEYS, Message
from ..tape_format import TIME_LIMIT
from .frame import Frame
from .search import OWN_KEYS, OWN_SENDERS, is_own
from .stamps import (
    EARLIEST_DATE,
    epoch_seconds,
    names_its_unit,
    role_of,
    stamp_from_prefix,
    unit_of,
)

Envelope: TypeAlias = Callable[[str, int], Frame | None]

_UNREADABLE = (ValueError, RecursionError)
# A string with no `{` or `[`, in which `search` would not look for a message.
_Word = Annotated[str, msgspec.Meta(pattern=r"^[^{\[]*$")]
_Scalar = int | float | bool | None | _Word

_parse_message = msgspec.json.Decoder(Message).decode


class _Shape(NamedTuple):
    """A wrapper's keys by their role. For a numeric time, `unit` is the number of ticks per second."""

    keys: tuple[tuple[str, str], ...]
    unit: float | None
    holds_text: bool
    is_own: bool


def bare(text: str, line: int) -> Frame | None:
    try:
        return Frame(_parse_message(text), line)
    except _UNREADABLE:
        return None


def learn(text: str) -> Envelope | None:
    """A parser for lines shaped like this one, or None unless it is a message or wraps one directly."""
    start = text.find("{")
    if start > 0:
        inner = learn(text[start:])
        return inner and _prefixed(inner)
    try:
        record = parse_strictly(text)
    except _UNREADABLE:
        return None
    if not isinstance(record, dict) or "jsonrpc" in record:
        return bare if bare(text, 0) else None
    keys = {_role(key, value) or f"other{place}": key for place, (key, value) in enumerate(record.items())}
    if (
        len(keys) < len(record)
        or "message" not in keys
        or not all(key.lstrip("@").isidentifier() for key in record)
    ):
        return None
    holds_text, unit = (
        isinstance(record[keys["message"]], str),
        unit_of(keys.get("time", ""), record.get(keys.get("time"))),
    )
    shape = _Shape(tuple(keys.items()), unit, holds_text, is_own(record))
    return None if shape.is_own and holds_text else _wrapped(shape)


def _role(key: str, value: Any) -> str | None:
    if isinstance(value, dict | list) or (isinstance(value, str) and value.startswith("{")):
        # If a record has one of these keys, `search` treats the record itself as the message.
        return None if key in MESSAGE_KEYS else "message"
    return role_of(key[:40])


@functools.lru_cache(maxsize=32)
def _prefixed(inner: Envelope) -> Envelope:
    def read(text: str, line: int) -> Frame | None:
        start = text.find("{")
        prefix = text[:start]
        frame = inner(text[start:], line) if 0 < start <= 200 and '"' not in prefix else None
        if frame is None or prefix.rstrip().endswith("["):
            return None
        stamp_from_prefix(frame, prefix)
        return frame

    return read


@functools.lru_cache(maxsize=32)
def _wrapped(shape: _Shape) -> Envelope:
    parse, (_, unit, holds_text, is_ours) = _parser(shape), shape
    # `search` treats these labels specially, so lines that have them are left to it.
    unfit = {"stderr", "", *(OWN_SENDERS if {key for _, key in shape.keys} == OWN_KEYS else ())}

    def read(text: str, line: int) -> Frame | None:
        try:
            record = parse(text)
            message = _parse_message(record.message) if holds_text else record.message
        except _UNREADABLE:
            return None
        time, label = record.time / unit if unit else epoch_seconds(record.time), record.label
        if is_ours:
            return Frame(message, line, label, time)
        return None if label in unfit else Frame(message, line, None, time, label)

    return read


def _parser(shape: _Shape) -> Callable[[str], Any]:
    keys, unit = dict(shape.keys), shape.unit or 1
    least = 0 if names_its_unit(keys.get("time", "")) else EARLIEST_DATE * unit
    in_unit = msgspec.Meta(ge=least, le=TIME_LIMIT * unit)
    types: dict[str, Any] = {
        "message": str if shape.holds_text else Message,
        "label": Side | None if shape.is_own else str,
        "time": Annotated[float, in_unit] if shape.unit else _Word,
    }
    wrapper = msgspec.defstruct(
        "Wrapper",
        [(role, types.get(role, _Scalar)) for role in keys],
        namespace={role: None for role in ("label", "time") if role not in keys},
        rename=keys,
        forbid_unknown_fields=True,
        gc=False,
    )
    return msgspec.json.Decoder(wrapper).decode
