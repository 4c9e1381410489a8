"""A recording keeps its shape from line to line. Once a search has found it, a typed parser reads it.

An envelope gives the frame that a search would give, or None where the line does not fit.
"""

import functools
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import msgspec

from .._json import parse_strictly
from .._rpc import MESSAGE_KEYS
from .frame import Frame
from .search import OWN_KEYS, OWN_SENDERS
from .stamps import epoch_seconds, role_of, stamp_from_prefix

Envelope: TypeAlias = Callable[[str], Frame | None]

_UNREADABLE = (ValueError, RecursionError)
# Text that a search would pass over.
_Word = Annotated[str, msgspec.Meta(pattern=r"^[^{\[]*$")]
_Scalar = int | float | bool | None | _Word
_FIELD_TYPES: dict[str, Any] = {"message": dict | str, "label": str | None, "time": int | float | _Word}


def bare(text: str) -> Frame | None:
    try:
        message = parse_strictly(text)
    except _UNREADABLE:
        return None
    fits = type(message) is dict and "jsonrpc" in message and MESSAGE_KEYS.issuperset(message)
    return Frame(message) if fits else None


def learn(text: str) -> Envelope | None:
    """The envelope of a line, if it holds one message at the top of one object."""
    start = text.find("{")
    if start > 0:
        inner = learn(text[start:])
        return inner and _prefixed(inner)
    try:
        record = parse_strictly(text)
    except _UNREADABLE:
        return None
    if not isinstance(record, dict) or "jsonrpc" in record:
        return bare if bare(text) else None
    shape = tuple((key, _role(key, value)) for key, value in record.items())
    roles = [role for _, role in shape if role]
    return _wrapped(shape) if "message" in roles and len(roles) == len(set(roles)) else None


def _role(key: str, value: Any) -> str | None:
    if isinstance(value, dict | list) or (isinstance(value, str) and value.startswith("{")):
        # Under these keys, a search takes the record itself for a message.
        return None if key in MESSAGE_KEYS else "message"
    return role_of(key[:40])


@functools.lru_cache(maxsize=32)
def _prefixed(inner: Envelope) -> Envelope:
    def read(text: str) -> Frame | None:
        start = text.find("{")
        prefix = text[:start]
        frame = inner(text[start:]) if 0 < start <= 200 and '"' not in prefix else None
        if frame is None or prefix.rstrip().endswith("["):
            return None
        stamp_from_prefix(frame, prefix)
        return frame

    return read


@functools.lru_cache(maxsize=32)
def _wrapped(shape: tuple[tuple[str, str | None], ...]) -> Envelope | None:
    names = {role or f"other{place}": key for place, (key, role) in enumerate(shape)}
    if any(not key.replace("@", "_").isidentifier() for key in names.values()):
        return None
    absent = {role: None for role in ("label", "time") if role not in names}
    fields = [(name, _FIELD_TYPES.get(name, _Scalar)) for name in names]
    wrapper = msgspec.defstruct(
        "Wrapper", fields, namespace=absent, rename=names, forbid_unknown_fields=True, gc=False
    )
    parse: Callable[[str], Any] = msgspec.json.Decoder(wrapper).decode
    is_own = set(names.values()) == OWN_KEYS

    def read(text: str) -> Frame | None:
        try:
            record = parse(text)
            message, label = record.message, record.label
            if type(message) is str:
                message = None if is_own else parse_strictly(message)
        except _UNREADABLE:
            return None
        if type(message) is not dict or "jsonrpc" not in message or not MESSAGE_KEYS.issuperset(message):
            return None
        if is_own and label in OWN_SENDERS:
            return Frame(message, None, label, epoch_seconds(record.time))
        return (
            None
            if label == "stderr"
            else Frame(message, None, None, epoch_seconds(record.time), label or None)
        )

    return read
