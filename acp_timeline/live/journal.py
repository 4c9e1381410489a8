"""A store's file: an append-only recording that has one writer at a time."""

import errno
import logging
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from acp_timeline.events import Decoder, Event
from acp_timeline.events.framing.lines import Framer
from acp_timeline.events.json_values import TOO_DEEP, json_bytes
from acp_timeline.framework import Side
from acp_timeline.projections.redaction.credentials import LOGIN_METHODS

from ..files import InputError, StrPath
from ..tape import Tape
from . import checkpoint
from .projecting import Projections, Snapshot

_log = logging.getLogger("acp_timeline")


class Journal:
    """Appends messages to the file, and keeps `snapshot` equal to the result of folding the file's lines.

    `writer_crashed` is true if the previous writer ended without closing the journal.
    """

    def __init__(self, path: StrPath, decoder: Decoder, projections: Projections) -> None:
        self._path = Path(path).expanduser().resolve()
        self._decoder, self._projections, self._framer = decoder, projections, Framer()
        with ExitStack() as stack:
            try:
                _require_json_lines(self._path, path)
                # A leftover lock file means a crash. If its writer is still running, `Tape` raises.
                was_locked = Path(f"{self._path}.lock").exists()
                self._tape = Tape(self._path)
                stack.callback(self._tape.close)
                self.snapshot, self._position = checkpoint.restore(self._path, decoder, projections)
                if not self._position.saved_size:
                    checkpoint.discard(self._path)
            except OSError as error:
                raise InputError(f"{path}: {error.strerror}") from error
            self._closing = stack.pop_all()
        self.writer_crashed = was_locked and self._position.lines > 0
        requests = decoder.connection.requests
        self._tape.logins = [call.request_id for name in LOGIN_METHODS for call in requests.of_method(name)]

    def append(self, message: Any, sender: Side | None, time: float) -> list[Event]:
        """Write the message, and decode the written line, so that a later open gets the same events."""
        if not self._is_intact():
            raise OSError(errno.ESTALE, "the journal was deleted, replaced or changed", str(self._path))
        try:
            sent = json_bytes(message)
        except RecursionError:
            sent = json_bytes(TOO_DEEP)
        try:
            line, position = self._tape.append(time, sender, sent), self._position
        except OSError as error:
            reason = f"the journal cannot be written: {error.strerror}"
            raise OSError(error.errno, reason, str(self._path)) from error
        position.size, position.lines = position.size + len(line), position.lines + 1
        position.checksum = zlib.crc32(line, position.checksum)
        frames = self._framer.frames([line.decode()], position.lines)
        return [event for frame in frames for event in self._decoder.decode(frame)]

    def advance(self, before: Snapshot, after: Snapshot, event: Event) -> None:
        """Apply an event that `append` returned, and that took the store from `before` to `after`.

        `after` is reused as `snapshot`, unless the store has applied an event that is not in the journal.
        """
        self.snapshot = after if self.snapshot is before else self._projections.advance(self.snapshot, event)

    def _is_intact(self) -> bool:
        return self._tape.size() == self._position.size

    def sync(self) -> None:
        self._tape.sync()

    def save_checkpoint(self) -> None:
        position, (state, values) = self._position, self.snapshot
        if not self._is_intact():
            checkpoint.discard(self._path)
        elif position.saved_size != position.size or self._projections.savable() - set(position.saved_values):
            checkpoint.save(self._path, state, self._projections.save(values), position, self._decoder)

    def close(self) -> None:
        with self._closing:
            self.sync()
            try:
                self.save_checkpoint()
            except (OSError, TypeError) as error:
                _log.warning("no checkpoint was saved, so the next open will be slower: %s", error)


def _require_json_lines(path: Path, name: StrPath) -> None:
    """Raise unless the file is new, empty or JSON Lines. Appending would damage any other kind of file."""
    if not path.parent.is_dir():
        raise InputError(f"{name}: no such folder")
    if path.exists():
        with path.open("rb") as file:
            lines = (each.removeprefix(b"\xef\xbb\xbf") for each in iter(lambda: file.readline(2**16), b""))
            first = next((each for each in lines if each.strip()), b"")
            is_pretty = first.strip() == b"{" and file.readline(2**16).strip().startswith(b'"')
        if is_pretty or b"\0" in first or first.strip()[:1] not in (b"", b"{"):
            raise InputError(f"{name}: not a journal, which holds one JSON object a line, in plain UTF-8")
