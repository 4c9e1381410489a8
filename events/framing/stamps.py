"""What recorders write beside a message: a time, and a label for its direction."""

import functools
import re
from datetime import UTC, datetime
from typing import Any, Literal

from ..base import Side
from ..message import Message
from ..rpc import OTHER_SIDE, SENDERS, method_by_shape
from ..tape_format import TIME_LIMIT
from .frame import Frame

# In seconds. A smaller time is not a date: it counts from the start of the recording, or from boot.
EARLIEST_DATE = 1e9
_UNITS = {"s": 1.0, "sec": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_MAX_LABELS = 16
_LABEL_KEY = re.compile(r"dir|direction|from|sender|side|source|stream|way|who", re.IGNORECASE)
_TIME_KEY = re.compile(
    r"t|ts|at|date|time|timestamp|(?:time|ts|t|at|timestamp|elapsed|offset)(?:_?(ms|ns|us|sec)|_(s))|\w+(?:_at|At)",
    re.I,
)
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?")
_NUMBERS = re.compile(r"[\d.,]+")
# A proxy's prefix names the hop: `C` for the client, then numbers. Any other word there is a direction.
_HOP = re.compile(r"(C|\d+) (?:[→←]|->|<-) \+[\d.]+ ?ms ")


@functools.lru_cache(maxsize=256)
def role_of(key: str) -> Literal["label", "time"] | None:
    name = key.lstrip("_@")
    return "label" if _LABEL_KEY.fullmatch(name) else "time" if _TIME_KEY.fullmatch(name) else None


def label_and_time(record: dict[str, Any]) -> tuple[str | None, float | None]:
    label = time = None
    for key, value in record.items():
        role = role_of(key[:40])
        if role == "label" and isinstance(value, str):
            label = label or value
        elif role == "time" and time is None:
            time = seconds_in(value, unit_of(key, value))
    return label, time


def stamp_from_prefix(frame: Frame, prefix: str) -> None:
    """Set the frame's time, hop and label from the text before its message on the line.

    The label is the last two words of that text, ignoring numbers.
    """
    if not _NUMBERS.search(prefix):
        frame.label = frame.label or " ".join(prefix.split()[-2:]) or None
        return
    if stamp := _ISO_TIME.search(prefix):
        frame.time = frame.time or epoch_seconds(stamp[0])
        prefix = prefix.replace(stamp[0], "").lstrip()
    if hop := _HOP.match(prefix):
        frame.hop = hop[1]
    frame.label = frame.label or " ".join(_NUMBERS.sub(" ", prefix).split()[-2:]) or None


def unit_of(key: str, value: Any) -> float | None:
    """The ticks per second of a numeric time: from the key's name, or else from the value's magnitude."""
    named = _TIME_KEY.fullmatch(key[:40].lstrip("_@"))
    if type(value) not in (int, float) or not named:
        return None
    if name := named[1] or named[2]:
        return _UNITS[name.lower()] if 0 <= value <= TIME_LIMIT * _UNITS[name.lower()] else None
    return next(
        (unit for unit in _UNITS.values() if EARLIEST_DATE * unit <= value <= TIME_LIMIT * unit), None
    )


def names_its_unit(key: str) -> bool:
    return bool((named := _TIME_KEY.fullmatch(key[:40].lstrip("_@"))) and named.lastindex)


def seconds_in(value: Any, unit: float | None) -> float | None:
    return value / unit if unit else epoch_seconds(value) if isinstance(value, str) else None


def epoch_seconds(value: Any) -> float | None:
    """Convert a time to seconds since the epoch, or return None.

    A string is ISO 8601, in UTC by default. A number is in s, ms, µs or ns, depending on its magnitude.
    """
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            return None
    is_number = type(value) in (int, float)
    return next(
        (value / unit for unit in _UNITS.values() if is_number and 0 <= value <= TIME_LIMIT * unit), None
    )


class Directions:
    """Learns which side each of a tool's direction labels stands for, from methods whose sender is known."""

    def __init__(self) -> None:
        self._sides: dict[str | None, Side | None] = {}
        self._trusted = False
        self._hop: str | None = None

    def settle(self, frame: Frame) -> bool:
        """Set a labelled frame's sender. Return False for a proxy's copy: only the first hop is read."""
        if frame.hop is not None:
            self._hop = self._hop or frame.hop
            if frame.hop != self._hop:
                return False
        message, side = frame.message, self._sides.get(frame.label)
        method = message.method if type(message) is Message else None
        known = SENDERS.get(method) if type(method) is str else None
        if known is None and frame.label not in self._sides:
            known = OTHER_SIDE[SENDERS.get(method_by_shape(getattr(message, "result", None)) or "")]
        if known is not None and known != side and len(self._sides) < _MAX_LABELS:
            # A label that appears on both sides is not a direction.
            side = self._sides[frame.label] = None if frame.label in self._sides else known
            self._trusted = {"client", "agent"} <= set(self._sides.values())
        frame.sender = side if self._trusted else None
        return True
