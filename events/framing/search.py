"""Finds the JSON-RPC messages inside whatever a recorder wrapped them in.

One rule serves every tool: a value is a message, or else its fields, items and JSON strings are searched.
"""

import re
from typing import Any

from ..dialects import RECORD_READERS
from ..json_values import dig, dig_text, parse_json
from ..rpc import SENDERS
from .frame import Fault, Frame, Unread, broken
from .stamps import epoch_seconds, label_and_time

# Our own recorder's line. Its `dir` is the sender, and its `msg` is what was sent, whatever that is.
OWN_KEYS = frozenset({"ts", "dir", "msg"})
OWN_SENDERS = ("client", "agent", None)

_EXPORT_KEYS = frozenset({"format", "client", "agent", "sessions", "diagnostics"})
_MAX_WRAPPING = 4
_CONTENT_KEYS = ("params", "result", "error", "update")


def search(record: Any) -> list[Frame]:
    """The frames in one record. Their line is not set yet."""
    if isinstance(record, dict) and is_own(record):
        message = record["msg"]
        if isinstance(message, str) and '"jsonrpc"' in message:
            return _stamped(_in_value(message, 1) or [broken(message)], record)
        return _stamped([Frame(message)], record)
    if isinstance(record, dict) and record.keys() >= _EXPORT_KEYS:
        return [Frame(Fault("unread-records", "this is a timeline's export, not a recording"))]
    return _in_record(record, 0)


def is_own(record: dict[str, Any]) -> bool:
    return record.keys() == OWN_KEYS and record["dir"] in OWN_SENDERS


def is_message(frame: Frame) -> bool:
    return isinstance(frame.message, dict | list)


def _stamped(frames: list[Frame], own_record: dict[str, Any]) -> list[Frame]:
    for frame in frames:
        frame.sender, frame.time = own_record["dir"], epoch_seconds(own_record["ts"])
    return frames


def _in_record(record: Any, depth: int) -> list[Frame]:
    if frames := _in_value(record, depth):
        return frames
    session = _named_session(record, depth) if dig(record, "_direction") != "stderr" else None
    return [] if session is None else [Frame(Unread(session))]


def _in_value(value: Any, depth: int) -> list[Frame]:
    if isinstance(value, dict) and "jsonrpc" in value:
        label, time = label_and_time(value)
        return [Frame(value, time=time, label=label)]
    if depth > _MAX_WRAPPING:
        return []
    if isinstance(value, dict):
        return _in_object(value, depth)
    if isinstance(value, list):
        if value and all(isinstance(each, dict) and "jsonrpc" in each and len(each) < 5 for each in value):
            return [Frame(value, listed=True)]
        frames = [frame for member in value for frame in _in_record(member, depth + 1)]
        for frame in frames:
            frame.listed = True
        return frames
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return _in_value(parse_json(value), depth + 1)
        except (ValueError, RecursionError):
            return [broken(value)] if '"jsonrpc"' in value else []
    return []


def _in_object(record: dict[str, Any], depth: int) -> list[Frame]:
    label, time = label_and_time(record)
    if label == "stderr":
        return []
    if "sessionUpdate" in record:
        return [Frame({"method": "session/update", "params": {"update": record}})]
    for read_record in RECORD_READERS:
        if messages := read_record(record):
            return [Frame(message, time=time) for message in messages]
    bare = _bare_message(record)
    # Some wrappers hold the message twice, as text and parsed.
    groups: list[list[Frame]] = []
    for key, field in record.items():
        if not (bare and key in _CONTENT_KEYS) and (group := _in_value(field, depth + 1)):
            groups += [] if group in groups else [group]
    inner = [frame for group in groups for frame in group]
    found = list(filter(is_message, inner))
    if not found:
        return [Frame(bare, time=time, label=label)] if bare else inner
    for frame in found:
        frame.label = frame.label or label
        # A document's own time is when it was saved, not when its messages passed.
        frame.time = time if frame.time is None and len(found) <= 2 else frame.time
    return [frame for frame in inner if is_message(frame) or frame.listed]


def _bare_message(record: dict[str, Any]) -> dict[str, Any] | None:
    """Rebuild a message that was logged without `jsonrpc`, or without other JSON-RPC fields too."""
    method, params = record.get("method"), record.get("params")
    if "id" in record and "params" in record and "response" in (record.get("_type"), record.get("type")):
        failed = isinstance(dig(params, "code"), int) and dig(params, "message") is not None
        return {"id": record["id"], "error" if failed else "result": params}
    if "id" in record and ("result" in record or dig(record, "error", "code") is not None):
        return record
    if isinstance(method, str) and (
        method in SENDERS or (re.match(r"_\w|\w+/\w", method) and "params" in record)
    ):
        return record
    session = record.get("sessionId", record.get("session_id"))
    if session is not None and dig(record, "update", "sessionUpdate") is not None:
        params = {"sessionId": session} | {key: record[key] for key in ("update", "_meta") if key in record}
        return {"method": "session/update", "params": params}
    return None


def _named_session(value: Any, depth: int) -> str | None:
    if not isinstance(value, dict) or depth > _MAX_WRAPPING:
        return None
    inner = (_named_session(field, depth + 1) for field in value.values())
    return dig_text(value, "sessionId") or dig_text(value, "session_id") or next(filter(None, inner), None)
