"""The text of a JSON-RPC error."""

from acp_timeline.events.json_values import dig_text

from .types import Error


def error_cause(error: Error) -> str | None:
    """The cause in `data`, unless the message has it too. Many agents' message is only "Internal error"."""
    data = error.get("data")
    cause = data if isinstance(data, str) else dig_text(data, "details") or dig_text(data, "message")
    return cause if cause and cause not in error["message"] else None


def error_text(error: Error | None) -> str | None:
    """The message, followed by its cause."""
    return ": ".join(filter(None, (error["message"], error_cause(error)))) if error else None
