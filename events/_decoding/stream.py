"""A recording's events, as they are asked for."""

from collections import deque
from collections.abc import Iterable, Iterator

from .._base import Event
from .._framing.frame import Frame
from .._framing.lines import frames_of
from .decoder import Decoder
from .runs import joined


def decode_lines(lines: Iterable[str], decoder: Decoder | None = None) -> Iterator[Event]:
    """Decode lazily, with no I/O. Lines keep their endings, as a text file gives them."""
    decoder = decoder or Decoder()
    return EventStream(frames_of(lines, decoder._connection.sessions), decoder)


class EventStream(Iterator[Event]):
    def __init__(self, frames: Iterator[Frame], decoder: Decoder) -> None:
        self._frames, self._decode = frames, decoder._decode
        self._ahead: deque[Event] = deque()

    def __next__(self) -> Event:
        ahead = self._ahead
        while not ahead:
            ahead += self._decode(next(self._frames))
        return ahead.popleft()

    def put_back(self, event: Event) -> None:
        self._ahead.appendleft(event)

    def joined(self) -> Iterator[Event]:
        """The rest of the events, with each run of one message's text as one chunk."""
        ahead, self._ahead = self._ahead, deque()
        return joined(ahead, self._frames, self._decode)
