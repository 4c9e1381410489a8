"""A stdio proxy that records what passes between an editor and an agent."""

import json
import os
import signal
import stat
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from acp_timeline.events._base import Side
from acp_timeline.events._json import parse_json
from acp_timeline.events._scan import MAX_LINE

from .._files import InputError

_MASK = "[masked]"
_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_AUTH_METHODS = ("authenticate", "auth/login", "providers/set")
# After the agent exits, a child of its own may hold the pipe open for good.
_DRAIN_SECONDS = 0.5


def record(path: str, command: Sequence[str], *, mask: bool = True) -> int:
    """Run `command` behind this process's stdin and stdout, and return its exit code."""
    try:
        agent = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    except OSError as error:
        raise InputError(f"cannot start {command[0]}: {error.strerror}") from error
    assert agent.stdin and agent.stdout
    for name in _SIGNALS:
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: agent.send_signal(number))
    tape = _Tape(path, mask)
    inward = _Pump(sys.stdin.fileno(), agent.stdin.fileno(), "client", tape, agent.stdin.close)
    outward = _Pump(agent.stdout.fileno(), sys.stdout.fileno(), "agent", tape, agent.stdout.close)
    inward.start()
    outward.start()
    code = agent.wait()
    while outward.is_alive() and time.monotonic() - (outward.idle_since or time.monotonic()) < _DRAIN_SECONDS:
        outward.join(0.05)
    tape.close()
    return code if code >= 0 else 128 - code


def _write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


class _Pump(threading.Thread):
    """Copies one direction. A line is recorded before its end goes on, so no answer can precede it."""

    def __init__(
        self, source: int, sink: int, sender: Side, tape: "_Tape", close: Callable[[], None]
    ) -> None:
        super().__init__(daemon=True)
        self._source, self._sink, self._sender, self._tape, self._close = source, sink, sender, tape, close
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
            self._close()

    def _read(self) -> bytes:
        self.idle_since = time.monotonic()
        data = os.read(self._source, 2**16)
        self.idle_since = None
        return data


class _Tape:
    """The recording. If it cannot be written, it says so once and the conversation goes on."""

    def __init__(self, path: str, mask: bool) -> None:
        self._path, self._mask = path, mask
        self._lock = threading.Lock()
        self._auth_ids: list[object] = []
        self._descriptor: int | None = None
        try:
            descriptor = os.open(os.path.expanduser(path), os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
            facts = os.fstat(descriptor)
            if stat.S_ISREG(facts.st_mode):
                os.chmod(os.path.expanduser(path), 0o600)
                os.lseek(descriptor, max(facts.st_size - 1, 0), os.SEEK_SET)
                if os.read(descriptor, 1) not in (b"", b"\n"):  # An earlier run was killed in mid-line.
                    os.write(descriptor, b"\n")
            self._descriptor = descriptor
        except OSError as error:
            self._give_up(error)

    def add(self, sender: Side, line: bytes) -> None:
        with self._lock:
            if self._descriptor is None or not line.strip():
                return
            head = f'{{"ts":{time.time_ns() // 10**6},"dir":"{sender}","msg":'.encode()
            try:
                _write_all(self._descriptor, head + self._as_json(sender, line) + b"}\n")
            except OSError as error:
                self._give_up(error)

    def close(self) -> None:
        with self._lock:
            self._descriptor = None

    def _give_up(self, error: OSError) -> None:
        self._descriptor = None
        print(
            f"acp-timeline: not recording, {self._path} cannot be written: {error.strerror}", file=sys.stderr
        )

    def _as_json(self, sender: Side, line: bytes) -> bytes:
        try:
            message = parse_json(line.decode())
        except (ValueError, RecursionError):
            # What cannot be parsed cannot be masked, so of a client's line only the start is kept.
            return json.dumps(
                line[: 48 if self._mask and sender == "client" else 2000].decode(errors="replace")
            ).encode()
        members = message if isinstance(message, list) else [message]
        masked = [
            self._mask_secrets(sender, each) for each in members if self._mask and isinstance(each, dict)
        ]
        return json.dumps(message).encode() if any(masked) else line.strip().replace(b"\r", b" ")

    def _mask_secrets(self, sender: Side, message: dict[str, Any]) -> bool:
        """Mask in place, and say whether there was anything to mask."""
        params = message.get("params")
        if message.get("method") in _AUTH_METHODS:
            self._auth_ids.append(message.get("id"))
            message["params"] = _masked(params)
            return True
        if sender == "agent" and "method" not in message and message.get("id") in self._auth_ids:
            self._auth_ids.remove(message.get("id"))
            message.update({"result": _masked(message["result"])} if "result" in message else {})
            return True
        servers = params.get("mcpServers") if isinstance(params, dict) else None
        listed = (
            servers.values() if isinstance(servers, dict) else servers if isinstance(servers, list) else ()
        )
        for server in listed:
            if isinstance(server, dict):
                server.update({key: _masked(server[key]) for key in ("env", "headers") if key in server})
        return bool(listed)


def _masked(value: Any) -> Any:
    """Strings go. Structure stays, with the names of variables and of the way to log in."""
    if isinstance(value, dict):
        kept = ("methodId", "name") if "value" in value else ("methodId",)
        return {key: field if key in kept else _masked(field) for key, field in value.items()}
    return (
        [_masked(each) for each in value]
        if isinstance(value, list)
        else _MASK
        if isinstance(value, str)
        else value
    )
