"""The client's messages that `play` has not handled yet."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from acp_timeline.events.json_values import parse_json


class Inbox:
    def __init__(self, lines: Iterable[bytes], on_noise: Callable[[], object]) -> None:
        self._lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._waiting: deque[dict[str, Any]] = deque()
        self._on_noise = on_noise
        self.is_closed = False
        threading.Thread(target=self._listen, args=(lines,), daemon=True).start()

    def _listen(self, lines: Iterable[bytes]) -> None:
        for line in lines:
            self._lines.put(line)
        self._lines.put(None)

    def find(self, wanted: Callable[[Any], bool], timeout: float | None = None) -> dict[str, Any] | None:
        """The first message that is `wanted`, or None if the time is up or the client has gone."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while (message := next(filter(wanted, self._waiting), None)) is None and not self.is_closed:
            try:
                self._receive(self._lines.get(timeout=deadline and max(deadline - time.monotonic(), 0)))
            except queue.Empty:
                break
        return message

    def take(self, wanted: Callable[[Any], bool], timeout: float | None = None) -> dict[str, Any] | None:
        if (message := self.find(wanted, timeout)) is not None:
            self._waiting.remove(message)
        return message

    def _receive(self, line: bytes | None) -> None:
        if line is None:
            self.is_closed = True
            return
        try:
            message = parse_json(line.decode()) if line.strip() else []
        except (ValueError, RecursionError):
            self._on_noise()
        else:
            members = message if isinstance(message, list) else [message]
            self._waiting += (each for each in members if isinstance(each, dict))
