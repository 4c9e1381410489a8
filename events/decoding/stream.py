"""Decodes frames into events lazily."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

from ..base import Event
from ..framing.frame import Frame
from ..framing.lines import frames_of
from .decoder import Decoder
from .runs import BATCH, joined


def decode_lines(lines: Iterable[str], decoder: Decoder | None = None) -> Iterator[Event]:
    """Decode lazily, with no I/O. Lines keep their endings, as a text file gives them."""
    decoder = decoder or Decoder()
    return EventStream(frames_of(lines, decoder.connection.sessions), decoder)


class EventStream(Iterator[Event]):
    """With `read_ahead`, frames are decoded in batches. That is faster, but could block on a pipe."""

    def __init__(self, frames: Iterator[Frame], decoder: Decoder, *, read_ahead: bool = False) -> None:
        self._frames, self._decode, self._enough = frames, decoder.decode, BATCH if read_ahead else 1
        self._ahead: deque[Event] = deque()

    def __next__(self) -> Event:
        ahead = self._ahead
        if not ahead:
            for frame in self._frames:
                ahead += self._decode(frame)
                if len(ahead) >= (1 if frame.may_be_large else self._enough):
                    break
            if not ahead:
                raise StopIteration
        return ahead.popleft()

    def put_back(self, event: Event) -> None:
        self._ahead.appendleft(event)

    def joined(self) -> Iterator[Event]:
        """The remaining events, with consecutive text chunks of one message joined into one."""
        ahead, self._ahead = self._ahead, deque()
        return chain.from_iterable(joined(list(ahead), self._frames, self._decode))
