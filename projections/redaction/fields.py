"""Classifies the fields of exported data and wire messages, so that each is masked in the right way.

A field is `opaque` if it lies inside a payload, whose keys neither ACP nor this package defines.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from .names import Secrecy, is_secret, secrecy
from .spans import secret_spans

# These keys hold payloads, in which anything may be masked.
WIRE_PAYLOADS = frozenset({"rawInput", "rawOutput", "_meta", "data"})
EXPORT_PAYLOADS = frozenset(
    {
        "raw_input",
        "raw_output",
        "meta",
        "request_meta",
        "extra",
        "payload",
        "params",
        "result",
        "details",
        "data",
    }
)
# In an export, each of these has only a terminal's last delta, which may be any piece of a secret.
TERMINAL_DELTAS = frozenset({"terminal_output", "terminal_output_delta", "mcp_output_delta"})

_VOCABULARY = re.compile(
    r"""kind|type|role|source|access|status|state|outcome|action|code|mode|severity|priority|operation|position
    | format|category|theme|currency|method|jsonrpc|sessionUpdate|tool_kind|stop_?[rR]eason
    | mime_?[tT]ype|fileType|apiType|supported|archived""",
    re.VERBOSE,
)
_TERM = re.compile(r"[\w./+$-]{1,80}")
_OWN_LINK = re.compile(r"id|\w+(?:_id|Id)|forked_from|after_tool")
_TOOL_DATA = frozenset({"rawInput", "rawOutput", "raw_input", "raw_output", "toolResponse"})
_CREDENTIAL_ID = re.compile(r"(?i)key|secret|token")
_OUR_ID = re.compile(r"g\d+-t\d+|i\d+")
_VENDOR_LINK = re.compile(r"(?i:(?:session|tool_?call|tool_?use|terminal)_?id)$|^sessionKey$")
_PATH = re.compile(r"path|oldPath|cwd|uri|url|additionalDirectories")
_ROOT = re.compile(r"/|\\\\|[A-Za-z]:[\\/]|[a-z]+:///?")
_BASE64 = re.compile(r"[\w+/\r\n-]*+=*+\s*+", re.ASCII)


@lru_cache(4096)
def is_link(key: str, opaque: bool) -> bool:
    """Whether a field holds an id, which other fields may name."""
    return bool((not opaque and _OWN_LINK.fullmatch(key)) or _VENDOR_LINK.search(key))


def protocol_ids(value: Any) -> set[str]:
    """The ids that the protocol or a vendor assigned. A tool's input and output are not searched."""
    ids, pending = set(), [value]
    while pending:
        if isinstance(holder := pending.pop(), list):
            pending += holder
        elif isinstance(holder, dict):
            for key, field in holder.items():
                if isinstance(field, str):
                    if is_link(key, False) and not _CREDENTIAL_ID.search(key):
                        ids.add(field)
                elif field and key not in _TOOL_DATA and not is_form_answer(holder, key):
                    pending.append(field)
    return ids


def is_structure(key: str, text: str, opaque: bool) -> bool:
    """Whether a field must stay unmasked: an id that this package assigned, or a term such as a status."""
    if key == "id" and not opaque:
        return _OUR_ID.fullmatch(text) is not None
    return bool(not opaque and _VOCABULARY.fullmatch(key) and _TERM.fullmatch(text) and _is_harmless(text))


@lru_cache(4096)
def _is_harmless(term: str) -> bool:
    return not secret_spans(term)


def is_file_bytes(holder: dict[str, Any], key: str, text: str) -> bool:
    is_file = key == "blob" or (key == "data" and ("mime_type" in holder or "mimeType" in holder))
    return is_file and _BASE64.fullmatch(text) is not None


def is_form_answer(holder: dict[str, Any], key: str) -> bool:
    is_answer = holder.get("kind") == "elicitation" or holder.get("action") in ("accept", "decline", "cancel")
    return key == "content" and is_answer


def is_setting(parent: str, holder: dict[str, Any], key: str) -> bool:
    """Whether a field is the value of an environment variable or a header, whatever its name."""
    is_pair = "name" in holder and "value" in holder
    return parent in ("env", "headers") and (key == "value" if is_pair else isinstance(holder[key], str))


def name_of(parent: str, holder: dict[str, Any], key: str) -> str:
    """The name by which a field is judged to be secret. It is usually `key`.

    For a key such as `value`, it is the `name` beside it, or else the key of the enclosing object.
    """
    if key not in ("value", "Value", "default") or parent == "options":  # An option's name is its label.
        return key
    names = (holder.get(each) for each in ("name", "Name", "key", "Key"))
    return next((name for name in names if isinstance(name, str)), parent)


def is_named_secret(name: str, value: Any) -> bool:
    if type(value) is int:
        return secrecy(name) is Secrecy.CERTAIN
    return isinstance(value, str) and is_secret(name, value)


def is_terminal_bytes(parent: str, holder: dict[str, Any], key: str) -> bool:
    return key == "data" and (parent == "output" or holder.get("sessionUpdate") == "terminal_output_chunk")


def root_of(key: str, text: str) -> str:
    """The prefix that makes a path or a URI absolute, such as `/` or `file:///`."""
    found = _PATH.fullmatch(key) and _ROOT.match(text)
    return found[0] if found else ""


def text_of(value: Any) -> str | None:
    """The text of a text block, bare or as a tool's content."""
    block = value.get("content") if isinstance(value, dict) and value.get("type") == "content" else value
    text = block.get("text") if isinstance(block, dict) and block.get("type") == "text" else None
    return text if isinstance(text, str) else None


def messages_by_speaker(items: list[Any]) -> Iterable[list[int]]:
    """The indexes of the messages of each speaker that has several. A tool call may split a word in two."""
    places: dict[object, list[int]] = {}
    for place, item in enumerate(items):
        if isinstance(item, dict) and "message_id" in item and item.get("kind") != "restated":
            places.setdefault((item.get("role", item["kind"]), item["parent_tool_call_id"]), []).append(place)
    return (each for each in places.values() if len(each) > 1)


def text_blocks(message: dict[str, Any]) -> list[dict[str, Any]]:
    """The dicts that have a message's text: its blocks, or else the message itself."""
    return [each for each in message["content"] if "text" in each] if "content" in message else [message]
