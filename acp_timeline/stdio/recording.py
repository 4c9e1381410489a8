"""The file that `record` writes. If writing fails, recording stops with one warning and no exception."""

import os
import threading
import time
from contextlib import suppress
from itertools import count

from acp_timeline.events.base import Side
from acp_timeline.events.json_values import json_bytes
from acp_timeline.events.tape_format import DISCONNECTED, note
from acp_timeline.projections.safe_text import one_line

from ..tape import Taken, Tape


class Recording:
    """`target` is a file to append to, or a folder in which to start a file."""

    def __init__(self, target: str, mask: bool) -> None:
        self._target, self._mask, self._lock = os.path.expanduser(target), mask, threading.Lock()
        self._tape: Tape | None = None
        self._has_lines = False
        try:
            self._tape = self._open()
        except Exception as error:
            self._give_up(error)

    def _open(self) -> Tape:
        if self._target.endswith(("/", os.sep)) or os.path.isdir(self._target):
            os.makedirs(self._target, 0o700, exist_ok=True)
            return Tape(_new_file(os.path.join(self._target, "")), mask=self._mask)
        try:
            return Tape(self._target, mask=self._mask)
        except Taken:
            sibling = _new_file(f"{self._target.removesuffix('.jsonl')}.")
            _warn(f"{self._target} is being written by another window, so this run goes to {sibling}")
            return Tape(sibling, mask=self._mask)

    def add(self, sender: Side | None, line: bytes) -> None:
        with self._lock:
            try:
                if self._tape and line.strip():
                    if self._tape.size() is None:
                        self._tape = self._reopen(self._tape)
                    self._tape.append(time.time(), sender, line)
                    self._has_lines = True
            except Exception as error:
                self._give_up(error)

    def _reopen(self, lost: Tape) -> Tape:
        _warn(f"the recording in {self._target} was deleted or moved, so the rest goes to a new file")
        lost.close()
        tape = self._open()
        tape.logins = lost.logins
        return tape

    def note_exit(self, code: int) -> None:
        if self._has_lines:
            self.add(None, json_bytes(note(DISCONNECTED, exitCode=code)))

    def close(self) -> None:
        with self._lock:
            self._close()

    def _close(self) -> None:
        tape, self._tape = self._tape, None
        if tape:
            with suppress(OSError):
                tape.close()

    def _give_up(self, error: Exception) -> None:
        self._close()
        cause = error.strerror if isinstance(error, OSError) else repr(error)
        _warn(f"not recording, {self._target} cannot be written: {cause}")


def _new_file(start: str) -> str:
    """Create an empty file whose name is `start` and the time, with a number if that name is taken."""
    stamp, numbers = time.strftime("%Y-%m-%dT%H-%M-%S"), count(2)
    name = f"{start}{stamp}.jsonl"
    while True:
        try:
            os.close(os.open(name, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except FileExistsError:
            name = f"{start}{stamp}_{next(numbers)}.jsonl"
        else:
            return name


def _warn(message: str) -> None:
    """Warn from a thread, so that a broken or full stderr pipe cannot block the conversation."""

    def write() -> None:
        with suppress(OSError):
            os.write(2, f"acp-timeline: {one_line(message)}\n".encode())

    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    writer.join(1)
