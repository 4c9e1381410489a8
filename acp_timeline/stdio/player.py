"""A stand-in agent that answers from a recording."""

import json
import time
from collections.abc import Callable, Iterable
from typing import Any

from acp_timeline.events.decoding.methods import REQUEST_CANCELLED
from acp_timeline.events.json_values import dig, dig_text
from acp_timeline.events.message import as_message, flaw

from .demo import for_a_demo
from .departures import Departure, check_answer, check_request, place, plain
from .inbox import Inbox
from .script import Exchange, Move, Script

_CANNOT_ANSWER, _INVALID_REQUEST, _PARSE_ERROR = -32601, -32600, -32700
# Seconds to wait for the client to cancel or steer as the recorded one did. It may never do so.
_PATIENCE, _STRICT_PATIENCE = 2.0, 10.0


class _ClientGone(Exception):
    pass


class Player:
    """Plays one exchange at a time. Requests that arrive meanwhile wait in the inbox."""

    def __init__(
        self,
        script: Script,
        lines: Iterable[bytes],
        write: Callable[[bytes], object],
        *,
        strict: bool = False,
        speed: float | None = None,
        demo: bool = False,
    ) -> None:
        self.unplayed = list(script.exchanges)
        self._is_v2, self._write, self._strict, self._speed = script.is_v2, write, strict, speed
        self._demo = demo
        self._prompts = [each for each in script.exchanges if each.method == "session/prompt"]
        self._repeats = 0
        self._patience = _STRICT_PATIENCE if strict else _PATIENCE
        self._inbox = Inbox(lines, lambda: self._refuse(_PARSE_ERROR, "the client's line is not JSON"))
        self._open: list[object] = []
        self._terminals: dict[str | None, str | None] = {}

    def run(self) -> None:
        """Answer until the client closes its end. If strict, a `Departure` ends it at once."""
        try:
            while (message := self._inbox.take(lambda _: True)) is not None:
                if _is_request(message):
                    self._serve(message)
                elif fault := flaw(as_message(message)):
                    self._refuse(_INVALID_REQUEST, f"the client's message is not JSON-RPC: {fault}")
        except _ClientGone:
            return
        except Departure as departure:
            for request_id in self._open:
                self._fail(request_id, _INVALID_REQUEST, str(departure))
            raise

    def _serve(self, request: dict[str, Any]) -> None:
        self._open.append(request["id"])
        if self._demo and not any(each in self.unplayed for each in self._prompts):
            self.unplayed, self._repeats = [*self.unplayed, *self._prompts], self._repeats + 1
        if exchange := self._exchange_for(request):
            self.unplayed.remove(exchange)
            self._play(for_a_demo(exchange, self._repeats) if self._demo else exchange, request)
        if request["id"] in self._open:
            session = dig_text(request, "params", "sessionId")
            where = f" in session {session}" if session else ""
            cause = f"the recording has no answer left for {request['method']}{where}"
            self._answer(request, {"error": _error(_CANNOT_ANSWER, cause)})

    def _exchange_for(self, request: dict[str, Any]) -> Exchange | None:
        method, session = request["method"], dig_text(request, "params", "sessionId")
        possible = [each for each in self.unplayed if each.session_id in (None, "", session)]
        if self._strict:
            expected = next(
                (each for each in possible if each.method == method or each.params is not None), None
            )
            check_request(request, expected)
            return expected
        fitting = [each for each in possible if each.method == method]
        prompt = plain(dig(request, "params", "prompt"))
        alike = (each for each in fitting if plain(dig(each.params, "prompt")) == prompt)
        return next(alike, fitting[0] if fitting else None)

    def _play(self, exchange: Exchange, request: dict[str, Any]) -> None:
        # `then` is a recorded time, and `now` is the matching moment of this run.
        then, now = exchange.time, time.monotonic()
        has_cancel = any(move.action == "cancel" for move in exchange.moves)
        for number, move in enumerate(exchange.moves):
            if then is None or move.action not in ("send", "answer"):
                self._act(move, request)
                then, now = move.time, time.monotonic()
                continue
            if self._speed and move.time is not None:
                is_cancelled = self._pause(now + (move.time - then) / self._speed, request)
                # If the recording has a cancel too, keep playing up to that cancel, without pauses.
                if is_cancelled and not has_cancel and self._end_cancelled(exchange.moves[number:], request):
                    return
            self._act(move, request)

    def _pause(self, until: float, request: dict[str, Any]) -> bool:
        """Wait, or return True if the client cancels. A cancel after a later prompt does not count."""
        if request["method"] == "session/prompt":
            wanted = _of_session(request, "session/cancel", "session/prompt")
            if dig(self._inbox.find(wanted, max(until - time.monotonic(), 0)), "method") == "session/cancel":
                return True
        time.sleep(max(until - time.monotonic(), 0))
        return False

    def _end_cancelled(self, rest: list[Move], request: dict[str, Any]) -> bool:
        """End the turn as cancelled. Returns False if it was already over."""
        if request["id"] in self._open:
            v2 = {"error": _error(REQUEST_CANCELLED, "the prompt was cancelled")}
            self._answer(request, v2 if self._is_v2 else {"result": {"stopReason": "cancelled"}})
        elif any(dig(each.message, "params", "update", "state") == "idle" for each in rest):
            update = {"sessionUpdate": "state_update", "state": "idle", "stopReason": "cancelled"}
            params = {"sessionId": dig(request, "params", "sessionId"), "update": update}
            self._send({"method": "session/update", "params": params})
        else:
            return False
        return True

    def _act(self, move: Move, request: dict[str, Any]) -> None:
        if move.action == "send":
            self._send(move.message)
        elif move.action == "answer":
            self._answer(request, move.message)
        elif move.action == "response":
            self._await_response(move)
        elif move.action == "cancel" or any(each.line == move.line for each in self.unplayed):
            method = move.message["method"]
            message = self._inbox.take(_of_session(request, method), self._patience)
            if message is None and self._strict:
                raise Departure(f"the client did not send {method}, as {place(move.line)} does")
            if message and _is_request(message):
                self._serve(message)

    def _await_response(self, move: Move) -> None:
        answer = self._inbox.take(
            lambda each: "method" not in each and each.get("id") == move.message.get("id")
        )
        if answer is None:
            cause = f"the client left without answering {move.message['method']}"
            raise Departure(cause) if self._strict else _ClientGone
        if self._strict:
            check_answer(answer, move)
        if recorded := dig_text(move.message, "result", "terminalId"):
            self._terminals[recorded] = dig_text(answer, "result", "terminalId")

    def _answer(self, request: dict[str, Any], outcome: dict[str, Any]) -> None:
        if request["id"] in self._open:
            self._open.remove(request["id"])
        self._send({"id": request["id"], **outcome})

    def _refuse(self, code: int, cause: str) -> None:
        self._fail(None, code, cause)
        if self._strict:
            raise Departure(cause)

    def _fail(self, request_id: object, code: int, cause: str) -> None:
        self._send({"id": request_id, "error": _error(code, cause)})

    def _send(self, frame: dict[str, Any]) -> None:
        text = json.dumps({"jsonrpc": "2.0", **frame}, separators=(",", ":"))
        for recorded, live in self._terminals.items():  # The client picks new terminal ids in each run.
            text = text.replace(f'"terminalId":{json.dumps(recorded)}', f'"terminalId":\0{json.dumps(live)}')
        self._write(text.replace("\0", "").encode() + b"\n")


def _is_request(message: dict[str, Any]) -> bool:
    return bool(dig_text(message, "method")) and type(message.get("id")) in (int, float, str)


def _of_session(request: dict[str, Any], *methods: str) -> Callable[[Any], bool]:
    session = dig(request, "params", "sessionId")
    return lambda each: each.get("method") in methods and dig(each, "params", "sessionId") == session


def _error(code: int, cause: str) -> dict[str, Any]:
    return {"code": code, "message": f"acp-timeline play: {cause}"}
