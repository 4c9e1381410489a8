"""A child process that reads and writes lines: an agent for `pull`, or an adapter for `laws`."""

import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import IO, Any

from acp_timeline.events.tape_format import MAX_LINE

from ..files import InputError

_STDERR_KEPT = 2000
# A child that writes faster than we read is made to wait, and does not fill our memory.
_LINES_AHEAD = 8


def exit_on_signals() -> None:
    """Raise `SystemExit` on SIGTERM and the like, so that the caller's clean-up stops its children.

    A child has its own process group, so a signal to this process or its group does not reach it.
    """
    for name in {"SIGTERM", "SIGHUP", "SIGQUIT"} & signal.Signals.__members__.keys():
        if signal.getsignal(signal.Signals[name]) is not signal.SIG_IGN:  # As under `nohup`.
            signal.signal(signal.Signals[name], lambda number, _: sys.exit(128 + number))


class Child:
    """Runs `command` in its own process group. Pipe I/O has no timeout, so each pipe gets a thread."""

    def __init__(self, command: Sequence[str]) -> None:
        with ExitStack() as stack:
            self._stderr = stack.enter_context(tempfile.TemporaryFile("a+b", buffering=0))
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            try:
                self._process = subprocess.Popen(
                    command, stderr=self._stderr, start_new_session=True, **pipes
                )
            except OSError as error:
                raise InputError(f"cannot start {command[0]}: {error.strerror}") from error
            stack.pop_all()
        # In both queues, empty bytes stand for the end.
        self._input: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._output: queue.Queue[bytes] = queue.Queue(_LINES_AHEAD)
        self._is_listening = True
        threading.Thread(target=self._write_input, args=(self._process.stdin,), daemon=True).start()
        threading.Thread(target=self._read_output, args=(self._process.stdout,), daemon=True).start()

    def _write_input(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:  # If the child has died, `read_line` reports it.
            while line := self._input.get():
                pipe.write(line)
                pipe.flush()

    def _read_output(self, pipe: IO[bytes]) -> None:
        with pipe:
            while line := pipe.readline(MAX_LINE):
                if self._is_listening:
                    self._output.put(line)
        self._output.put(b"")

    def write_line(self, line: bytes) -> None:
        """Never blocks, even if the child does not read."""
        self._input.put(line + b"\n")

    def read_line(self, deadline: float) -> bytes:
        """Raises `TimeoutError` when `time.monotonic()` reaches `deadline`, and `EOFError` if output ends."""
        try:
            if (seconds := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            line = self._output.get(timeout=seconds)
        except queue.Empty:
            if self._process.poll() is None:
                raise TimeoutError from None
            raise EOFError from None  # It has exited, but a child of its own keeps the pipe open.
        if not line:
            self._output.put(line)
            raise EOFError
        return line

    def ending(self) -> str:
        """After an `EOFError`, what the child did, such as "exited with code 1"."""
        try:
            code = self._process.wait(1)
        except subprocess.TimeoutExpired:
            return "closed its stdout"
        return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"

    def stderr(self) -> str:
        """The end of what the child wrote to stderr since `forget_stderr`."""
        self._stderr.seek(max(self._stderr.seek(0, os.SEEK_END) - _STDERR_KEPT, 0))
        return self._stderr.read(_STDERR_KEPT).decode(errors="replace").strip()

    def forget_stderr(self) -> None:
        self._stderr.truncate(0)

    def stop(self, grace: float = 0) -> None:
        """Close the child's stdin, wait up to `grace` seconds, and then kill its whole process group."""
        try:
            self._input.put(b"")
            self._is_listening = False
            with suppress(queue.Empty):
                while True:
                    self._output.get_nowait()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(grace)
        finally:
            self._kill_group()
            self._process.wait()
            self._stderr.close()

    def _kill_group(self) -> None:
        """A launcher such as `npx` has children, which may outlive it."""
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                subprocess.run(["taskkill", "/F", "/T", "/PID", str(self._process.pid)], capture_output=True)
            else:
                os.killpg(self._process.pid, signal.SIGKILL)
