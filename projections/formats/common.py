"""What ATIF and OTLP share."""

from acp_timeline.events.framing.stamps import EARLIEST_DATE

from ..document.types import Data

UNKNOWN = "unknown"
# OTLP's times are 64-bit nanoseconds, which overflow in the year 2554.
_END_OF_TIME = 2**64 // 10**9


class Unfit(ValueError):
    """The timeline cannot be put in the format that was asked for. The message says what to do."""


def is_clock_time(time: float) -> bool:
    return EARLIEST_DATE <= time < _END_OF_TIME


def present(fields: Data) -> Data:
    """The fields that have a value."""
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})}
