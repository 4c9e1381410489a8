"""The client side of a connection for `pull`. It sends requests, and refuses every request of the agent."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, TypeAlias

from acp_timeline.events.base import Side
from acp_timeline.events.json_values import dig, dig_text, json_bytes, parse_json
from acp_timeline.events.tape_format import MAX_LINE

from .child import Child

Message: TypeAlias = dict[str, Any]
Observer: TypeAlias = Callable[[Side, Message], object]

_LOGIN_REQUIRED, _NO_SUCH_METHOD = -32000, -32601
_SECONDS_TO_EXIT = 2


class RequestFailed(Exception):
    """The agent answered with an error."""


class AgentLost(RequestFailed):
    """The agent has died, hangs or floods its output, so it must be stopped."""


class Client:
    """Starts the agent. `observer` gets the messages of both sides."""

    def __init__(self, command: Sequence[str], timeout: float) -> None:
        self._agent, self._timeout, self._ids = Child(command), timeout, count()
        self.observer: Observer = lambda *_: None
        self._method = ""

    def request(self, method: str, **params: Any) -> Any:
        self._agent.forget_stderr()
        self._method = method
        self._send(id=(request_id := next(self._ids)), method=method, params=params)
        deadline, answer = time.monotonic() + self._timeout, None
        try:
            while answer is None:
                answers = (each for each in self._receive(deadline) if "method" not in each)
                answer = next((each for each in answers if each.get("id") == request_id), None)
        except TimeoutError:
            raise AgentLost(f"{method} got no answer in {self._timeout:g} s; see --timeout") from None
        if answer.get("error") is not None:
            raise RequestFailed(_describe(method, answer["error"]))
        return answer.get("result")

    def cancel(self, session_id: str) -> None:
        """Send a cancel, but hide it from the observer: if recorded, it would mark an old turn cancelled."""
        message = {"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": session_id}}
        self._agent.write_line(json_bytes(message))

    def listen(self, until: Callable[[], float]) -> None:
        """Receive messages until the deadline that `until` returns. Each message may move that deadline."""
        limit = max(time.monotonic(), until()) + self._timeout
        with suppress(TimeoutError):
            while until() <= limit:
                self._receive(until())
            raise AgentLost(f"the agent was still sending after {self._timeout:g} s; see --timeout")

    def stop(self) -> None:
        self._agent.stop(_SECONDS_TO_EXIT)

    def _receive(self, deadline: float) -> list[Message]:
        try:
            line = self._agent.read_line(deadline)
        except EOFError:
            ending, last_words = self._agent.ending(), self._agent.stderr()[-300:].rpartition("\n")[2]
            cause = f"the agent {ending} during {self._method}"
            raise AgentLost(f"{cause}: {last_words}" if last_words else cause) from None
        if len(line) >= MAX_LINE:
            raise AgentLost(f"the agent sent a line of more than {MAX_LINE >> 20} MiB")
        try:
            value = parse_json(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            return []  # Some agents log to stdout.
        messages = [
            each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)
        ]
        for message in messages:
            self.observer("agent", message)
            if "id" in message and message.get("method") == "session/request_permission":
                self._send(id=message["id"], result={"outcome": {"outcome": "cancelled"}})
            elif "id" in message and "method" in message:
                self._send(id=message["id"], error={"code": _NO_SUCH_METHOD, "message": "Method not found"})
        return messages

    def _send(self, **fields: Any) -> None:
        self.observer("client", message := {"jsonrpc": "2.0", **fields})
        self._agent.write_line(json_bytes(message))


def _describe(method: str, error: Any) -> str:
    reason = dig_text(error, "data", "details") or dig_text(error, "message") or "no reason given"
    if dig(error, "code") == _LOGIN_REQUIRED:
        return f"the agent wants a login ({reason}); log in with its own command, and pull again"
    return f"{method} failed: {reason}"
