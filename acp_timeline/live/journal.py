"""A store's file: a recording of its wire messages, with one writer."""

import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from acp_timeline.events import Decoder, Event
from acp_timeline.events.internals import TIME_LIMIT, TOO_DEEP, Framer, Side, json_bytes

from ..files import InputError, StrPath
from ..tape import LOGIN_METHODS, Tape
from . import checkpoint


class Journal:
    """`progress.state` is for its owner to keep up: it is what the events of `append` lead to."""

    def __init__(self, path: StrPath, decoder: Decoder) -> None:
        from filelock import FileLock, Timeout  # Loaded on use: `record` and `play` share this package.

        self._path, self._decoder, self._framer = Path(path).expanduser().resolve(), decoder, Framer()
        with ExitStack() as stack:
            try:
                _require_lines_of_json(self._path, path)
                stack.enter_context(FileLock(f"{self._path}.lock", timeout=0, mode=0o600, thread_local=False))
                self._tape = Tape(self._path)
                stack.callback(self._tape.close)
                self.progress, self._saved_size = checkpoint.restore(self._path, decoder)
            except Timeout as error:
                raise InputError(f"{path}: another store has this journal open") from error
            except OSError as error:
                raise InputError(f"{path}: {error.strerror}") from error
            self._closing = stack.pop_all()
        requests = self.progress.connection.requests
        self._tape.logins = [call.request_id for name in LOGIN_METHODS for call in requests.of_method(name)]

    def append(self, message: Any, sender: Side | None, time: float) -> list[Event]:
        """Write the message, and give the events that its line holds, just as a later open will."""
        try:
            sent = json_bytes(message)
        except RecursionError:
            sent = json_bytes(TOO_DEEP)
        # A reader tells the unit by the size, so a clock that began lately must be written in seconds.
        stamp = round(time * 1000) if time * 1000 > TIME_LIMIT else time
        line, progress = self._tape.append(stamp, sender, sent), self.progress
        progress.size, progress.lines = progress.size + len(line), progress.lines + 1
        progress.checksum = zlib.crc32(line, progress.checksum)
        frames = self._framer.frames([line.decode()], progress.lines)
        return [event for frame in frames for event in self._decoder._decode(frame)]

    def sync(self) -> None:
        self._tape.sync()

    def save_checkpoint(self) -> None:
        if self._saved_size != self.progress.size:
            checkpoint.save(self._path, self.progress, self._decoder)
            self._saved_size = self.progress.size

    def close(self) -> None:
        self._closing.close()


def _require_lines_of_json(path: Path, name: StrPath) -> None:
    """Lines added to anything else would spoil it, and could not be read again."""
    if not path.parent.is_dir():
        raise InputError(f"{name}: no such folder")
    if path.exists():
        with path.open("rb") as file:
            first = file.readline(2**16).removeprefix(b"\xef\xbb\xbf")
            is_pretty = first.strip() == b"{" and file.readline(2**16).strip().startswith(b'"')
        if is_pretty or b"\0" in first or first.strip()[:1] not in (b"", b"{"):
            raise InputError(f"{name}: not a journal, which holds one JSON object a line, in plain UTF-8")
