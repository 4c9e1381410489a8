"""Applying the fields of a patch."""

from typing import Any, TypeVar

from acp_timeline.events import KEEP, Json, Keep, Upsert

T = TypeVar("T")


def kept(old: T, new: T | Keep) -> T:
    return old if new is KEEP else new


def patch_of(event: Upsert, meta: Json | None, *names: str) -> dict[str, Any]:
    """The named fields that the event sets, and the value of `meta` after the event."""
    fields = {name: value for name in names if (value := getattr(event, name)) is not KEEP}
    if event.meta is not KEEP:
        fields["meta"] = patched_meta(meta, event)
    return fields


def patched_meta(old: Json | None, event: Upsert) -> Json | None:
    if not isinstance(event.meta, Json):
        return old if event.meta is KEEP else None
    if not event.merges_meta:
        return event.meta
    base, new = old.value if old else None, event.meta.value
    if not isinstance(new, dict):
        return old
    merged = (base if isinstance(base, dict) else {}) | new
    return Json.of({key: value for key, value in merged.items() if value is not None})
