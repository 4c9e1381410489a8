"""Copying frozen records with changes.

Each event copies four records. With `attrs.evolve`, that alone would miss the bounds in `benchmarks/`.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import attrs

from acp_timeline.events import KEEP, Json, Keep, Upsert
from acp_timeline.events.internals import written

T = TypeVar("T")


def changed(record: T, /, **fields: Any) -> T:
    """A faster `attrs.evolve`, for records with no validators or converters."""
    cls: Any = type(record)
    copy: T = _drafter(cls)(record)
    for name in fields:
        setattr(copy, name, fields[name])
    copy.__class__ = cls
    return copy


def copier(cls: type[T], *names: str, freeze: bool = True) -> Callable[..., T]:
    """`changed` for fixed fields: a function from a record and values for `names` to the copy."""
    values = {name: f"record.{name}" for name in attrs.fields_dict(cast(type, cls))}
    return written(cls, ["record", *names], values | {name: name for name in names}, {}, freeze=freeze)


_drafter = functools.cache(functools.partial(copier, freeze=False))


def kept(old: T, news: T | Keep) -> T:
    return old if news is KEEP else news


def patch_of(event: Upsert, meta: Json | None, *names: str) -> dict[str, Any]:
    """Those of the event's fields that were not left out, and `meta` as the event leaves it."""
    given = event.__dict__
    fields = {name: value for name in names if (value := given[name]) is not KEEP}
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
