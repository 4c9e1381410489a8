"""A store's file: a recording of its wire messages, with one writer."""

import errno
import logging
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from acp_timeline.events import Decoder, Event
from acp_timeline.events.internals import TOO_DEEP, Framer, Side, json_bytes
from acp_timeline.projections.redaction.credentials import LOGIN_METHODS
from acp_timeline.reducer import reduce

from ..files import InputError, StrPath
from ..tape import Tape
from . import checkpoint
from .projecting import Moment, Projections

_log = logging.getLogger("acp_timeline")


class Journal:
    """An append-only recording. `progress.state` and `values` are what its lines lead to."""

    def __init__(self, path: StrPath, decoder: Decoder, projections: Projections) -> None:
        self._projections = projections
        self._path, self._decoder, self._framer = Path(path).expanduser().resolve(), decoder, Framer()
        with ExitStack() as stack:
            try:
                _require_lines_of_json(self._path, path)
                self._tape = Tape(self._path)
                stack.callback(self._tape.close)
                self.progress, self.values, self._saved_size = checkpoint.restore(
                    self._path, decoder, projections
                )
                if not self._saved_size:
                    checkpoint.discard(self._path)
            except OSError as error:
                raise InputError(f"{path}: {error.strerror}") from error
            self._closing = stack.pop_all()
        requests = self.progress.connection.requests
        self._tape.logins = [call.request_id for name in LOGIN_METHODS for call in requests.of_method(name)]

    def append(self, message: Any, sender: Side | None, time: float) -> list[Event]:
        """Write the message, and give the events that its line holds, just as a later open will."""
        if not self._is_intact():
            raise OSError(errno.ESTALE, "the journal was deleted, replaced or changed", str(self._path))
        try:
            sent = json_bytes(message)
        except RecursionError:
            sent = json_bytes(TOO_DEEP)
        line, progress = self._tape.append(time, sender, sent), self.progress
        progress.size, progress.lines = progress.size + len(line), progress.lines + 1
        progress.checksum = zlib.crc32(line, progress.checksum)
        frames = self._framer.frames([line.decode()], progress.lines)
        return [event for frame in frames for event in self._decoder.decode(frame)]

    def advance(self, before: Moment, after: Moment, event: Event) -> None:
        """Take the store's step. Once the store has had an event that is not kept, the two fold apart."""
        state, values = self.progress.state, self.values
        self.progress.state = after.state if state is before.state else reduce(state, event)
        self.values = after.values if values is before.values else self._projections.after(values, event)

    def _is_intact(self) -> bool:
        return self._tape.size() == self.progress.size

    def sync(self) -> None:
        self._tape.sync()

    def save_checkpoint(self) -> None:
        if not self._is_intact():
            checkpoint.discard(self._path)
        elif (
            self._saved_size != self.progress.size or self._projections.to_keep() - self.progress.cache.keys()
        ):
            self.progress.cache = self._projections.cached(self.values)
            checkpoint.save(self._path, self.progress, self._decoder)
            self._saved_size = self.progress.size

    def close(self) -> None:
        with self._closing:
            self.sync()
            try:
                self.save_checkpoint()
            except (OSError, TypeError) as error:
                _log.warning("no checkpoint was saved, so the next open will be slower: %s", error)


def _require_lines_of_json(path: Path, name: StrPath) -> None:
    """Lines added to anything else would spoil it, and could not be read again."""
    if not path.parent.is_dir():
        raise InputError(f"{name}: no such folder")
    if path.exists():
        with path.open("rb") as file:
            lines = (each.removeprefix(b"\xef\xbb\xbf") for each in iter(lambda: file.readline(2**16), b""))
            first = next((each for each in lines if each.strip()), b"")
            is_pretty = first.strip() == b"{" and file.readline(2**16).strip().startswith(b'"')
        if is_pretty or b"\0" in first or first.strip()[:1] not in (b"", b"{"):
            raise InputError(f"{name}: not a journal, which holds one JSON object a line, in plain UTF-8")
