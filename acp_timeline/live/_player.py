"""A stand-in agent that answers from a recording."""

import json
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from acp_timeline.events._json import dig, dig_text, parse_json

from ._script import Exchange

_CANNOT_ANSWER, _PARSE_ERROR = -32601, -32700
# A client that is being tested may never send the cancel that the recorded one did.
_CANCEL_SECONDS = 2.0


class _ClientGone(Exception):
    pass


class Player:
    """Plays one exchange at a time. What the client sends meanwhile waits its turn."""

    def __init__(
        self, script: list[Exchange], lines: Iterable[bytes], write: Callable[[bytes], object]
    ) -> None:
        self._unplayed: dict[str, list[Exchange]] = {}
        for exchange in script:
            self._unplayed.setdefault(exchange.method, []).append(exchange)
        self._lines, self._write = lines, write
        self._inbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._waiting: deque[Any] = deque()
        self._terminals: dict[str | None, str | None] = {}

    def run(self) -> None:
        """Answer until the client closes its end."""
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            while True:
                message = self._take(lambda _: True)
                if dig_text(message, "method") and message.get("id") is not None:
                    self._answer(message)
        except _ClientGone:
            return

    def _listen(self) -> None:
        for line in self._lines:
            self._inbox.put(line)
        self._inbox.put(None)

    def _take(self, wanted: Callable[[Any], bool], timeout: float | None = None) -> Any:
        """The client's first message that is `wanted`, or None if none comes in time."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            for place, message in enumerate(self._waiting):
                if wanted(message):
                    del self._waiting[place]
                    return message
            try:
                line = self._inbox.get(timeout=deadline and max(deadline - time.monotonic(), 0))
            except queue.Empty:
                return None
            if line is None:
                self._inbox.put(None)
                if timeout is None:
                    raise _ClientGone
                return None
            try:
                message = parse_json(line.decode()) if line.strip() else []
            except (ValueError, RecursionError):
                self._fail(None, _PARSE_ERROR, "the line is not JSON")
            else:
                self._waiting += message if isinstance(message, list) else [message]

    def _answer(self, request: dict[str, Any]) -> None:
        method, session = request["method"], dig_text(request, "params", "sessionId")
        unplayed = self._unplayed.get(method, [])
        fitting = [each for each in unplayed if each.session_id in (None, "", session)]
        prompt = dig(request, "params", "prompt")
        exchange = next((each for each in fitting if each.prompt == prompt), fitting[0] if fitting else None)
        if exchange is not None:
            unplayed.remove(exchange)
            for action, message in exchange.steps:
                self._act(action, message, request["id"])
        if exchange is None or not any(action == "answer" for action, _ in exchange.steps):
            where = f" in session {session}" if session else ""
            self._fail(request["id"], _CANNOT_ANSWER, f"the recording has no answer left for {method}{where}")

    def _act(self, action: str, message: dict[str, Any], request_id: object) -> None:
        if action == "cancel":
            self._take(lambda each: dig(each, "method") == "session/cancel", _CANCEL_SECONDS)
        elif action == "await":
            answer = self._take(
                lambda each: dig(each, "method") is None and dig(each, "id") == message.get("id")
            )
            if recorded := dig_text(message, "result", "terminalId"):
                self._terminals[recorded] = dig_text(answer, "result", "terminalId")
        else:
            keys = ("id", "result", "error") if action == "answer" else ("id", "method", "params")
            frame = {key: message[key] for key in keys if key in message}
            self._send(frame | {"id": request_id} if action == "answer" else frame)

    def _fail(self, request_id: object, code: int, cause: str) -> None:
        self._send({"id": request_id, "error": {"code": code, "message": f"acp-timeline play: {cause}"}})

    def _send(self, frame: dict[str, Any]) -> None:
        text = json.dumps({"jsonrpc": "2.0", **frame}, separators=(",", ":"))
        for recorded, live in self._terminals.items():  # The client names its terminals, anew each time.
            text = text.replace(f'"terminalId":{json.dumps(recorded)}', f'"terminalId":\0{json.dumps(live)}')
        self._write(text.replace("\0", "").encode() + b"\n")
