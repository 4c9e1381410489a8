"""A stdio proxy that records what passes between an editor and an agent."""

import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence

from acp_timeline.events.base import Side
from acp_timeline.events.tape_format import MAX_LINE

from ..files import InputError
from .recording import Recording

_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
# After the agent exits, a child of its own may hold the pipe open forever.
_DRAIN_SECONDS = 0.5
# Python runs a handler only once the main thread wakes. A signal that lands on another thread, or just
# before a wait begins, does not wake it, so every wait has a timeout.
_WAKE_SECONDS = 0.05


def record(path: str, command: Sequence[str], *, mask: bool = True) -> int:
    """Run `command` behind this process's stdin and stdout, and return its exit code."""
    if sys.stderr is None:
        _open_stderr()
    try:
        agent = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    except OSError as error:
        raise InputError(f"cannot start {command[0]}: {error.strerror}") from error
    assert agent.stdin and agent.stdout
    for name in _SIGNALS:
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: _forward(number, agent))
    tape = Recording(path, mask)
    inward = _Pump(sys.stdin.fileno(), agent.stdin.fileno(), "client", tape)
    outward = _Pump(agent.stdout.fileno(), sys.stdout.fileno(), "agent", tape)
    inward.start()
    outward.start()
    while (code := agent.poll()) is None:
        time.sleep(_WAKE_SECONDS)
    while outward.is_alive() and time.monotonic() - (outward.idle_since or time.monotonic()) < _DRAIN_SECONDS:
        outward.join(_WAKE_SECONDS)
    tape.note_exit(code := code if code >= 0 else 128 - code)
    tape.close()
    return code


def _open_stderr() -> None:
    """Open the null device as stderr, for a process that was started without one.

    Otherwise `print` would write warnings to stdout, and the next pipe or file would get descriptor 2.
    """
    sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    os.set_inheritable(sys.stderr.fileno(), True)


def _forward(number: int, agent: "subprocess.Popen[bytes]") -> None:
    # Windows cannot send a SIGINT. Its console has already given Ctrl-C to the agent.
    if not (sys.platform == "win32" and number == signal.SIGINT):
        agent.send_signal(number)


def _hang_up(descriptor: int) -> None:
    """Close one end of a pipe, but keep its descriptor number in use, since a file object still owns it."""
    with open(os.devnull, "r+b") as nothing:
        os.dup2(nothing.fileno(), descriptor)


# An editor may hand us non-blocking pipes. It shares that setting with us, so we must not change it.


def _read(descriptor: int) -> bytes:
    while True:
        try:
            return os.read(descriptor, 2**16)
        except BlockingIOError:
            select.select([descriptor], [], [])


def _write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            select.select([], [descriptor], [])


class _Pump(threading.Thread):
    """Copies traffic in one direction. It records a line before forwarding it, so responses come after it."""

    def __init__(self, source: int, sink: int, sender: Side, tape: Recording) -> None:
        super().__init__(daemon=True)
        self._source, self._sink, self._sender, self._tape = source, sink, sender, tape
        self.idle_since: float | None = None

    def run(self) -> None:
        line = bytearray()
        try:
            while data := self._next_block():
                *ends, rest = data.split(b"\n")
                for end in ends:
                    self._tape.add(self._sender, bytes(line + end))
                    line.clear()
                line += rest if len(line) <= MAX_LINE else b""
                _write_all(self._sink, data)
            self._tape.add(self._sender, bytes(line))
        except OSError:
            pass  # One side has gone. Closing both pipes tells the other.
        finally:
            _hang_up(self._sink)
            _hang_up(self._source)

    def _next_block(self) -> bytes:
        self.idle_since = time.monotonic()
        data = _read(self._source)
        self.idle_since = None
        return data
