"""Reading a recording for a person who waits."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from acp_timeline.events import Decoder, Event
from acp_timeline.events.internals import MAX_LINE, EventStream

from ..files import StrPath, open_binary
from ..reading import read_frames
from .output import progress, warn

_LONG_FILE = 20 * 2**20


def read_with_progress(path: str) -> Iterator[Event]:
    """As `read`, with a progress bar. A line that may never end is reported at once."""
    decoder = Decoder()

    def report(line: int) -> None:
        warn(f"{path}: line {line} is longer than {MAX_LINE // 2**20} Mi characters; looking for its end")

    return EventStream(read_frames(path, decoder, _with_progress, report), decoder)


@contextmanager
def _with_progress(path: StrPath) -> Iterator[IO[bytes]]:
    with open_binary(path) as file:
        size = os.fstat(file.fileno()).st_size if sys.stderr.isatty() else 0
        if size < _LONG_FILE:
            yield file
        else:
            with progress() as bar:
                yield bar.wrap_file(file, size, description="Reading")  # type: ignore[arg-type]
