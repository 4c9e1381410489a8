"""A JSON-RPC message, and the checks that it is valid."""

from types import NoneType
from typing import Any, Final, Literal

from msgspec import UNSET, Struct, UnsetType

_ID_TYPES, _PARAMS_TYPES = frozenset({int, str, float, NoneType, UnsetType}), (dict, list, NoneType)


# This is a msgspec struct because the parser fills one faster than it fills a dict.
class Message(Struct, gc=False, forbid_unknown_fields=True):
    """The fields hold whatever was sent. Where a missing field differs from null, it is `UNSET`."""

    jsonrpc: Literal["2.0"]  # `as_message` lets other values through, and `flaw` reports them.
    id: Any = UNSET
    method: Any = None
    params: Any = None
    result: Any = UNSET
    error: Any = UNSET


MESSAGE_KEYS: Final = frozenset(Message.__struct_fields__)


def given(field: Any) -> Any:
    return None if field is UNSET else field


def as_message(value: Any) -> Any:
    """Convert a dict to a `Message`, and leave other values alone.

    A missing `jsonrpc` and extra keys are accepted, because some recorders write messages that way.
    """
    if not isinstance(value, dict):
        return value
    get = value.get
    version, request_id = get("jsonrpc", "2.0"), get("id", UNSET)
    return Message(
        version, request_id, get("method"), get("params"), get("result", UNSET), get("error", UNSET)
    )


def as_plain(value: Any) -> Any:
    """The inverse of `as_message`."""
    if type(value) is not Message:
        return value
    fields = {"jsonrpc": value.jsonrpc, "id": value.id}
    fields |= {key: field for key in ("method", "params") if (field := getattr(value, key)) is not None}
    fields |= {"result": value.result, "error": value.error}
    return {key: field for key, field in fields.items() if field is not UNSET}


def as_sent(message: dict[str, Any]) -> dict[str, Any]:
    """Remove the null id that some recorders add to a notification."""
    is_notification = "method" in message and message.get("id") is None
    return {key: value for key, value in message.items() if not (is_notification and key == "id")}


def flaw(message: Any) -> str | None:
    """Describe how a value from `as_message` breaks JSON-RPC, or return None if it is valid."""
    if type(message) is not Message:
        return "a message must be an object"
    if message.jsonrpc != "2.0":
        return 'jsonrpc must be "2.0"'
    if type(message.id) not in _ID_TYPES:
        return "id must be a string or a number"
    if message.result is not UNSET or message.error is not UNSET:
        return _flaw_of_response(message)
    if not isinstance(message.method, str):
        return "it has no method, result or error"
    return None if isinstance(message.params, _PARAMS_TYPES) else "params must be an object or an array"


def _flaw_of_response(message: Message) -> str | None:
    if (error := message.error) is not UNSET and error is not None:
        if given(message.result) is not None:
            return "a response has both result and error"
        fields = error if isinstance(error, dict) else {}
        if type(fields.get("code")) is not int or not isinstance(fields.get("message"), str):
            return "an error needs an integer code and a message"
    return "a response needs an id" if message.id is UNSET else None
