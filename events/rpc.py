"""ACP's methods, and which side calls each."""

from typing import Any

from .base import Side

_CLIENT_METHODS = """initialize authenticate logout auth/login auth/logout session/new session/load
    session/resume session/fork session/list session/delete session/close session/prompt session/cancel
    session/set_mode session/set_config_option session/set_title auth/status
    tool_call/cancel terminal/cancel"""
_AGENT_METHODS = """session/update session/request_permission fs/read_text_file fs/write_text_file
    terminal/create terminal/output terminal/wait_for_exit terminal/kill terminal/release
    elicitation/create elicitation/complete auth/status_update"""

SENDERS: dict[str, Side | None] = {
    **dict.fromkeys(_CLIENT_METHODS.split(), "client"),
    **dict.fromkeys(_AGENT_METHODS.split(), "agent"),
    "$/cancel_request": None,
}
OTHER_SIDE: dict[Side | None, Side | None] = {"client": "agent", "agent": "client", None: None}

# Maps a key of a result to the method that returns such a result. The first matching key wins.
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
            # A permission's `outcome` is an object. A string `outcome` comes from an extension method.
            if key in result and not (key == "outcome" and isinstance(result[key], str)):
                return RESULT_KEYS[key]
    return None
