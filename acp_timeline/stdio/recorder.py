"""A stdio proxy that records what passes between an editor and an agent."""

import os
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
# After the agent exits, a child of its own may hold the pipe open for good.
_DRAIN_SECONDS = 0.5
# Python runs a handler only once the main thread wakes. A signal that lands on another thread, or just
# before a wait begins, does not wake it, so no wait may be endless.
_WAKE_SECONDS = 0.05


def record(path: str, command: Sequence[str], *, mask: bool = True) -> int:
    """Run `command` behind this process's stdin and stdout, and return its exit code."""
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


def _forward(number: int, agent: "subprocess.Popen[bytes]") -> None:
    # Windows cannot send a SIGINT. Its console has already given Ctrl-C to the agent.
    if not (sys.platform == "win32" and number == signal.SIGINT):
        agent.send_signal(number)


def _hang_up(descriptor: int) -> None:
    """Close a pipe's end, but keep its number taken: a file object still holds it."""
    with open(os.devnull, "r+b") as nothing:
        os.dup2(nothing.fileno(), descriptor)


def _write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


class _Pump(threading.Thread):
    """Copies one direction. A line is recorded before its end goes on, so no answer can precede it."""

    def __init__(self, source: int, sink: int, sender: Side, tape: Recording) -> None:
        super().__init__(daemon=True)
        self._source, self._sink, self._sender, self._tape = source, sink, sender, tape
        self.idle_since: float | None = None

    def run(self) -> None:
        line = bytearray()
        try:
            while data := self._read():
                *ends, rest = data.split(b"\n")
                for end in ends:
                    self._tape.add(self._sender, bytes(line + end))
                    line.clear()
                line += rest if len(line) <= MAX_LINE else b""
                _write_all(self._sink, data)
            self._tape.add(self._sender, bytes(line))
        except OSError:
            pass  # The other end has gone, which closing passes on.
        finally:
            _hang_up(self._sink)
            _hang_up(self._source)

    def _read(self) -> bytes:
        self.idle_since = time.monotonic()
        data = os.read(self._source, 2**16)
        self.idle_since = None
        return data
