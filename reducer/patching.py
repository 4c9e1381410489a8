"""Applying the fields of a patch."""

from typing import Any, TypeVar

from acp_timeline.events import KEEP, Json, Keep, Upsert

T = TypeVar("T")


def kept(old: T, news: T | Keep) -> T:
    return old if news is KEEP else news


def patch_of(event: Upsert, meta: Json | None, *names: str) -> dict[str, Any]:
    """Those of the event's fields that were not left out, and `meta` as the event leaves it."""
    fields = {name: value for name in names if (value := getattr(event, name)) is not KEEP}
    if event.meta is not KEEP:
        fields["meta"] = patched_meta(meta, event)
    return fields


def patched_meta(old: Json | None, event: Upsert) -> Json | None:
    if not isinstance(event.meta, Json):
        return old if event.meta is KEEP else None
    if not event.merges_meta:
        return event.meta
    base, news = old.value if old else None, event.meta.value
    if not isinstance(news, dict):
        return old
    merged = (base if isinstance(base, dict) else {}) | news
    return Json.of({key: value for key, value in merged.items() if value is not None})
