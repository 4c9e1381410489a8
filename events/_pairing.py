"""Who sent a message, and which request a response answers."""

from typing import Any

from attrs import frozen

from ._base import RequestId, Side
from ._json import Json

_CLIENT_METHODS = """initialize authenticate logout auth/login auth/logout session/new session/load
    session/resume session/fork session/list session/delete session/close session/prompt session/cancel
    session/set_mode session/set_config_option tool_call/cancel terminal/cancel"""
_AGENT_METHODS = """session/update session/request_permission fs/read_text_file fs/write_text_file
    terminal/create terminal/output terminal/wait_for_exit terminal/kill terminal/release
    elicitation/create elicitation/complete"""

SENDERS: dict[str, Side | None] = {
    **dict.fromkeys(_CLIENT_METHODS.split(), "client"),
    **dict.fromkeys(_AGENT_METHODS.split(), "agent"),
    "$/cancel_request": None,
}
OTHER_SIDE: dict[Side | None, Side | None] = {"client": "agent", "agent": "client", None: None}

# A key of a result, and a method that is answered with it. The first match counts.
_RESULT_KEYS = {
    "protocolVersion": "initialize",
    "stopReason": "session/prompt",
    "messageId": "session/prompt",
    "outcome": "session/request_permission",
    "action": "elicitation/create",
    "terminalId": "terminal/create",
    "output": "terminal/output",
    "exitCode": "terminal/wait_for_exit",
    "content": "fs/read_text_file",
    "sessionId": "session/new",
    "sessions": "session/list",
    "configOptions": "session/set_config_option",
    "modes": "session/set_config_option",
}


def method_by_shape(result: Any) -> str | None:
    keys = result if isinstance(result, dict) else ()
    return next((method for key, method in _RESULT_KEYS.items() if key in keys), None)


@frozen
class Pending:
    """A request that awaits its response."""

    method: str
    sender: Side | None
    request_id: RequestId | None
    session_id: str | None
    params: Json


class OpenRequests:
    """Each side numbers its own requests, so one id can be open in both directions."""

    def __init__(self) -> None:
        self._by_id: dict[RequestId | None, list[Pending]] = {}
        self.heard_client = False
        self._agent_only = False

    def add(self, request: Pending) -> None:
        self.heard_client |= request.sender == "client"
        others = [
            other for other in self._by_id.get(request.request_id, ()) if other.sender != request.sender
        ]
        self._by_id[request.request_id] = [*others, request]

    def with_id(self, request_id: Any) -> list[Pending]:
        return self._by_id.get(request_id, []) if isinstance(request_id, str | int | float) else []

    def prompts(self) -> list[Pending]:
        return [each for group in self._by_id.values() for each in group if each.method == "session/prompt"]

    def remove(self, request: Pending) -> None:
        if rest := [other for other in self._by_id.pop(request.request_id, ()) if other is not request]:
            self._by_id[request.request_id] = rest

    def answer(self, response: dict[str, Any], sender: Side | None) -> Pending | None:
        """Take the request that `response` answers: by its sender, else its shape, else the latest."""
        candidates = self.with_id(response.get("id"))
        shape = method_by_shape(response.get("result"))
        if sender is None and shape is None and self._agent_only and not self.heard_client:
            sender = "agent"
        if sender:
            candidates = [each for each in candidates if each.sender != sender]
        elif shape:
            candidates = [each for each in candidates if each.sender in (SENDERS[shape], None)]
        if not candidates:
            self._agent_only |= shape is not None and SENDERS[shape] == "client"
            return None

        def fit(request: Pending) -> bool:
            if shape:
                return request.method == shape
            return "error" in response or request.method not in _RESULT_KEYS.values()

        request = max(reversed(candidates), key=fit)
        self.remove(request)
        return request
