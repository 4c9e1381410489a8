"""An agent that we started only to ask it things. All that it asks in return is refused."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import count
from typing import Any

from acp_timeline.events.internals import MAX_LINE, Side, dig, dig_text, json_bytes

from ..files import InputError
from .inbox import Inbox

_LOGIN_REQUIRED, _NO_SUCH_METHOD = -32000, -32601
_SECONDS_TO_EXIT = 2


class NoAnswer(Exception):
    """A request failed. If the agent `is_lost`, it has died or hangs."""

    def __init__(self, cause: str, *, is_lost: bool = False) -> None:
        super().__init__(cause)
        self.is_lost = is_lost


class AgentProcess:
    """`hear` gets each message of either side."""

    def __init__(
        self, command: Sequence[str], timeout: float, hear: Callable[[Side, dict[str, Any]], object]
    ) -> None:
        self._timeout, self._hear, self._ids = timeout, hear, count()
        with ExitStack() as stack:
            self._log = stack.enter_context(tempfile.TemporaryFile())
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
            try:
                self._process = subprocess.Popen(command, start_new_session=True, **pipes)
            except OSError as error:
                raise InputError(f"cannot start {command[0]}: {error.strerror}") from error
            self._closing = stack.pop_all()
        assert self._process.stdin and self._process.stdout
        self._input = self._process.stdin
        self._inbox = Inbox(iter(partial(self._process.stdout.readline, MAX_LINE), b""), lambda: None)

    def call(self, method: str, **params: Any) -> Any:
        self._send(id=(request_id := next(self._ids)), method=method, params=params)
        deadline = time.monotonic() + self._timeout
        while (left := deadline - time.monotonic()) > 0 and (message := self._take(left)) is not None:
            if "method" not in message and message.get("id") == request_id:
                if message.get("error") is None:
                    return message.get("result")
                raise NoAnswer(_cause(method, message["error"]))
        if not self._inbox.is_closed:
            raise NoAnswer(f"{method} got no answer in {self._timeout:g} s; see --timeout", is_lost=True)
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - 300, 0))
        words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise NoAnswer(f"the agent exited during {method}{f': {words}' if words else ''}", is_lost=True)

    def wait_for_quiet(self, seconds: float) -> None:
        deadline = time.monotonic() + self._timeout
        while time.monotonic() < deadline and self._take(seconds) is not None:
            pass

    def _take(self, seconds: float) -> dict[str, Any] | None:
        if (message := self._inbox.take(lambda _: True, seconds)) is not None:
            self._hear("agent", message)
            if "id" in message and message.get("method") == "session/request_permission":
                self._send(id=message["id"], result={"outcome": {"outcome": "cancelled"}})
            elif "id" in message and "method" in message:
                self._send(id=message["id"], error={"code": _NO_SUCH_METHOD, "message": "Method not found"})
        return message

    def _send(self, **fields: Any) -> None:
        self._hear("client", message := {"jsonrpc": "2.0", **fields})
        with suppress(OSError):  # The end of its output tells that it has gone.
            self._input.write(json_bytes(message) + b"\n")
            self._input.flush()

    def close(self) -> None:
        with self._closing:
            with suppress(OSError):
                self._input.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_SECONDS_TO_EXIT)
            if self._process.poll() is None:
                if hasattr(os, "killpg"):  # A launcher such as npx leaves the real agent in its group.
                    os.killpg(self._process.pid, signal.SIGKILL)
                self._process.kill()
                self._process.wait()


def _cause(method: str, error: Any) -> str:
    words = dig_text(error, "data", "details") or dig_text(error, "message") or "no reason given"
    if dig(error, "code") == _LOGIN_REQUIRED:
        return f"the agent wants a login ({words}); log in with its own command, and pull again"
    return f"{method} failed: {words}"
