"""The results of framing: frames, and faults in place of unreadable lines."""

from typing import Any

from msgspec import Struct

from ..base import Side


# Not attrs: one is made for each line, and a struct costs a fifth as much.
class Frame(Struct, gc=False):
    """A `Message` or a batch, or a `Fault` in its place.

    The other fields come from the recorder: its `label` for the direction, the `hop` of a proxy, and
    whether the message was `listed` in an array. Readers do not read ahead of a frame that `may_be_large`.
    """

    message: Any
    line: int | None = None
    sender: Side | None = None
    time: float | None = None
    label: str | None = None
    hop: str | None = None
    listed: bool = False
    may_be_large: bool = False


class Fault(Struct):
    """What is wrong with a recording. If a message was lost, `lost` holds its remaining text."""

    code: str
    cause: str
    lost: str | None = None


class Unread(Struct):
    """A record that names a session but has no message. Framing only counts these."""

    session_id: str


def broken(text: str, line: int | None = None) -> Frame:
    return Frame(Fault("broken-line", "the JSON is cut short or damaged, and was left out", text), line)
