"""Copying frozen records with changes."""

from typing import Any, TypeVar

from acp_timeline.events import KEEP, Json, Upsert

T = TypeVar("T")

_new, _set = object.__new__, object.__setattr__


def changed(record: T, /, **fields: Any) -> T:
    """`attrs.evolve` for records with no validators or converters, at a quarter of its cost."""
    copy = _new(type(record))
    _set(copy, "__dict__", record.__dict__ | fields)
    return copy


def with_field(record: T, name: str, value: Any) -> T:
    """`changed` for one field, a third faster again. For the paths that most events take."""
    copy, fields = _new(type(record)), record.__dict__.copy()
    fields[name] = value
    _set(copy, "__dict__", fields)
    return copy


def patch_of(event: Upsert, meta: Json | None, *names: str) -> dict[str, Any]:
    """Those of the event's fields that were not left out, and `meta` as the event leaves it."""
    given = event.__dict__
    fields = {name: value for name in names if (value := given[name]) is not KEEP}
    if event.meta is not KEEP:
        fields["meta"] = _merged(meta, event.meta) if event.merges_meta and event.meta else event.meta
    return fields


def _merged(old: Json | None, patch: Json) -> Json | None:
    base, news = old.value if old else None, patch.value
    if not isinstance(news, dict):
        return old
    merged = (base if isinstance(base, dict) else {}) | news
    return Json.of({key: value for key, value in merged.items() if value is not None})
