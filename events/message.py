"""A JSON-RPC message, and how it may break the rules."""

from types import NoneType
from typing import Any, Final, Literal

from msgspec import UNSET, Struct, UnsetType

_ID_TYPES, _PARAMS_TYPES = frozenset({int, str, float, NoneType, UnsetType}), (dict, list, NoneType)


# Not attrs: the parser fills a struct itself, and does so faster than a dict.
class Message(Struct, gc=False, forbid_unknown_fields=True):
    """The fields hold whatever was sent. `UNSET` is one that was left out, where null means another thing."""

    jsonrpc: Literal["2.0"]  # Only the parser insists. Any other comes by `as_message`, and is a flaw.
    id: Any = UNSET
    method: Any = None
    params: Any = None
    result: Any = UNSET
    error: Any = UNSET


MESSAGE_KEYS: Final = frozenset(Message.__struct_fields__)


def given(field: Any) -> Any:
    return None if field is UNSET else field


def as_message(value: Any) -> Any:
    """An object as a `Message`, and anything else as it is. Recorders drop `jsonrpc`, and add keys."""
    if not isinstance(value, dict):
        return value
    get = value.get
    version, request_id = get("jsonrpc", "2.0"), get("id", UNSET)
    return Message(
        version, request_id, get("method"), get("params"), get("result", UNSET), get("error", UNSET)
    )


def as_plain(value: Any) -> Any:
    """The way back from `as_message`."""
    if type(value) is not Message:
        return value
    fields = {"jsonrpc": value.jsonrpc, "id": value.id}
    fields |= {key: field for key in ("method", "params") if (field := getattr(value, key)) is not None}
    fields |= {"result": value.result, "error": value.error}
    return {key: field for key, field in fields.items() if field is not UNSET}


def as_sent(message: dict[str, Any]) -> dict[str, Any]:
    """Some recorders give a notification a null id."""
    is_notification = "method" in message and message.get("id") is None
    return {key: value for key, value in message.items() if not (is_notification and key == "id")}


def flaw(message: Any) -> str | None:
    """How a value from `as_message` breaks JSON-RPC."""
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
    if (error := given(message.error)) is not None:
        if given(message.result) is not None:
            return "a response has both result and error"
        fields = error if isinstance(error, dict) else {}
        if type(fields.get("code")) is not int or not isinstance(fields.get("message"), str):
            return "an error needs an integer code and a message"
    return "a response needs an id" if message.id is UNSET else None
