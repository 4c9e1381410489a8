"""Finds the JSON-RPC messages inside whatever a recorder wrapped them in.

One rule serves every tool: a value is a message, or else its fields, items and JSON strings are searched.
"""

import functools
import re
from datetime import UTC, datetime
from typing import Any

from attrs import evolve, frozen

from ._json import dig, parse_json
from ._pairing import SENDERS

_MAX_WRAPPING = 4
_OWN_FIELDS = ("params", "result", "error", "update")
_LABEL_KEY = re.compile(r"dir|direction|from|sender|side|source|stream|way|who", re.IGNORECASE)
_TIME_KEY = re.compile(
    r"t|ts|at|date|time|timestamp|(?:time|ts|t|at|timestamp)_?(?:ms|ns|us)|\w+(?:_at|At)", re.I
)
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?")


@frozen
class Found:
    """A message or a batch. `label` is the recorder's word for its direction. `listed`: in an array."""

    message: Any
    label: str | None = None
    time: float | None = None
    listed: bool = False


@frozen
class Broken:
    """Text that was meant to be a message."""

    text: str


def unwrap(value: Any, depth: int = 0) -> list[Found | Broken]:
    if isinstance(value, dict) and "jsonrpc" in value:
        return [Found(value, *_label_and_time(value))]
    if depth > _MAX_WRAPPING:
        return []
    if isinstance(value, dict):
        return _unwrap_object(value, depth)
    if isinstance(value, list):
        if value and all(
            isinstance(member, dict) and "jsonrpc" in member and len(member) < 5 for member in value
        ):
            return [Found(value, listed=True)]
        inner = [found for member in value for found in unwrap(member, depth + 1)]
        return [evolve(found, listed=True) if isinstance(found, Found) else found for found in inner]
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return unwrap(parse_json(value), depth + 1)
        except (ValueError, RecursionError):
            return [Broken(value)] if '"jsonrpc"' in value else []
    return []


def _unwrap_object(record: dict[str, Any], depth: int) -> list[Found | Broken]:
    label, time = _label_and_time(record)
    if label == "stderr":
        return []
    if "sessionUpdate" in record:
        return [Found({"method": "session/update", "params": {"update": record}})]
    bare = _bare_message(record)
    # Some wrappers hold the message twice, as text and parsed.
    groups: list[list[Found | Broken]] = []
    for key, field in record.items():
        if not (bare and key in _OWN_FIELDS) and (group := unwrap(field, depth + 1)) and group not in groups:
            groups.append(group)
    inner = [found for group in groups for found in group]
    messages = [found for found in inner if isinstance(found, Found)]
    if messages:
        # A document's own time is when it was saved, not when its messages passed.
        own_time = time if len(messages) <= 2 else None
        return [evolve(each, label=each.label or label, time=each.time or own_time) for each in messages]
    return [Found(bare, label, time)] if bare else inner


def _bare_message(record: dict[str, Any]) -> dict[str, Any] | None:
    """A message that has lost its `jsonrpc`, or more of its frame."""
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
    if "sessionId" in record and dig(record, "update", "sessionUpdate") is not None:
        params = {key: record[key] for key in ("sessionId", "update", "_meta") if key in record}
        return {"method": "session/update", "params": params}
    return None


def _label_and_time(record: dict[str, Any]) -> tuple[str | None, float | None]:
    label = time = None
    for key, value in record.items():
        is_label, is_time = _role_of(key[:40])
        if is_label and isinstance(value, str):
            label = label or value
        elif is_time:
            time = time or epoch_seconds(value)
    return label, time


@functools.lru_cache(maxsize=256)
def _role_of(key: str) -> tuple[bool, bool]:
    name = key.lstrip("_@")
    return _LABEL_KEY.fullmatch(name) is not None, _TIME_KEY.fullmatch(name) is not None


def in_prefix(prefix: str) -> tuple[str | None, float | None]:
    """The label and time in the text before a message. The label is its last words, less any numbers."""
    stamp = _ISO_TIME.search(prefix)
    words = re.sub(r"[\d.,]+", " ", _ISO_TIME.sub("", prefix)).split()
    return " ".join(words[-2:]) or None, epoch_seconds(stamp[0]) if stamp else None


def epoch_seconds(value: Any) -> float | None:
    """ISO 8601 (UTC unless it says otherwise), or a count of s, ms, µs or ns, told apart by size."""
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            return None
    if type(value) not in (int, float) or not 0 <= value < 1e20:
        return None
    return float(next(value / unit for unit in (1, 10**3, 10**6, 10**9) if value / unit <= 1e11))
