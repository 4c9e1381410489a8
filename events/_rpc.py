"""ACP's methods, and which side calls each."""

from typing import Any, Final

from ._base import Side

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
MESSAGE_KEYS: Final = frozenset({"jsonrpc", "id", "method", "params", "result", "error"})

_ID_TYPES, _PARAMS_TYPES = (int, str, float, type(None)), (dict, list, type(None))

# A key of a result, and a method that is answered with it. The first match counts.
RESULT_KEYS = {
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
    """The method that a result seems to answer."""
    if isinstance(result, dict):
        for key in RESULT_KEYS:
            # A permission's outcome is an object. Extensions answer with a word.
            if key in result and not (key == "outcome" and isinstance(result[key], str)):
                return RESULT_KEYS[key]
    return None


def flaw(message: Any) -> str | None:
    """How a message breaks JSON-RPC. A missing `jsonrpc` is no flaw: recorders drop it."""
    if not isinstance(message, dict):
        return "a message must be an object"
    if message.get("jsonrpc", "2.0") != "2.0":
        return 'jsonrpc must be "2.0"'
    if "id" in message and type(message["id"]) not in _ID_TYPES:
        return "id must be a string or a number"
    if "result" in message or "error" in message:
        return _flaw_of_response(message)
    if not isinstance(message.get("method"), str):
        return "it has no method, result or error"
    return (
        None if isinstance(message.get("params"), _PARAMS_TYPES) else "params must be an object or an array"
    )


def _flaw_of_response(message: dict[str, Any]) -> str | None:
    if (error := message.get("error")) is not None:
        if message.get("result") is not None:
            return "a response has both result and error"
        fields = error if isinstance(error, dict) else {}
        if type(fields.get("code")) is not int or not isinstance(fields.get("message"), str):
            return "an error needs an integer code and a message"
    return None if "id" in message else "a response needs an id"


def as_sent(message: dict[str, Any]) -> dict[str, Any]:
    """Undo what recorders do to a message: they drop `jsonrpc`, add keys, and give null ids."""
    is_notification = "method" in message and message.get("id") is None
    keys = MESSAGE_KEYS - {"id"} if is_notification else MESSAGE_KEYS
    return {"jsonrpc": "2.0"} | {key: value for key, value in message.items() if key in keys}
