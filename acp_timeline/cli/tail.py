"""Read a file that is still being written, as `tail -f` does."""

import io
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ..compression import MAGIC
from ..files import StrPath, open_binary

POLL_SECONDS = 0.05
_REMEMBERED = 256


@contextmanager
def growing(path: StrPath, before_waiting: Callable[[], None]) -> Iterator[IO[bytes]]:
    with open_binary(path) as file:
        yield io.BufferedReader(_Tail(file.fileno(), None if path == "-" else path, before_waiting), 2**16)


class _Tail(io.RawIOBase):
    """Waits for more data at the end of a file. A pipe ends when its writer closes it."""

    def __init__(self, descriptor: int, path: StrPath | None, before_waiting: Callable[[], None]) -> None:
        self._descriptor, self._path, self._before_waiting = descriptor, path, before_waiting
        self._is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
        self._latest = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._is_file:
            self._before_waiting()
        while not (data := os.read(self._descriptor, len(buffer))) and self._is_file:
            self._before_waiting()
            time.sleep(POLL_SECONDS)
            self._require_same_file()
        if self._is_file and not self._latest and data.startswith(MAGIC):
            raise OSError("a compressed file cannot be followed")
        self._latest = (self._latest + data)[-_REMEMBERED:]
        buffer[: len(data)] = data
        return len(data)

    def _require_same_file(self) -> None:
        again = "start again to follow the new recording"
        os.lseek(self._descriptor, -len(self._latest), os.SEEK_CUR)
        if os.read(self._descriptor, len(self._latest)) != self._latest:
            raise OSError(f"the file was truncated or overwritten; {again}")
        path = None if self._path is None else Path(self._path).expanduser()
        if path and not (path.exists() and os.path.samestat(path.stat(), os.fstat(self._descriptor))):
            raise OSError(f"the file was replaced or removed; {again}")
