"""The application's projections in a store: their steps, and their values as data."""

import dataclasses
import logging
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import attrs

from acp_timeline.events import Event
from acp_timeline.events.internals import from_data, to_data
from acp_timeline.framework import Projection
from acp_timeline.reducer import State

Values: TypeAlias = Mapping[str, Any]
# By a projection's name: its type and version as text, and its value as data.
Cache: TypeAlias = dict[str, tuple[str, Any]]

_log = logging.getLogger("acp_timeline")


class Moment(NamedTuple):
    """The timeline and the projections' values, after the same event."""

    state: State = State()
    values: Values = MappingProxyType({})


class Projections:
    """Runs the application's projections. An error in one is logged once, and does not affect the others."""

    def __init__(self, named: Mapping[str, Projection[Any]] | None = None) -> None:
        self._named = dict(named or {})
        if not all(isinstance(each, Projection) for each in self._named.values()):
            raise TypeError("expected projections by name; Projection(initial, step) makes one")
        self.initial: Values = MappingProxyType({name: each.initial for name, each in self._named.items()})
        self._faults: set[tuple[str, str]] = set()

    def after(self, values: Values, event: Event) -> Values:
        """The very same `values` if none has changed. A step that raises leaves its value as it was."""
        news = {}
        for name, value in values.items():
            try:
                if (new := self._named[name].step(value, event)) is not value:
                    news[name] = new
            except Exception:
                self._report(
                    name, "step", f"failed at line {event.line}, and skips each event that it fails on"
                )
        return MappingProxyType({**values, **news}) if news else values

    def data(self, values: Values, names: Iterable[str]) -> dict[str, Any]:
        """Those of the named values that have a type, for a front end."""
        return {name: self._data(name, values[name]) for name in names if self._named[name].type is not None}

    def _data(self, name: str, value: Any) -> Any:
        try:
            return to_data(value, self._named[name].type)
        except Exception:
            self._report(name, "type", "has a value that cattrs cannot turn into JSON, so null is sent")
            return None

    def to_keep(self) -> set[str]:
        """Those to save in a checkpoint: they have a type and a version, and have not failed."""
        failed = {name for name, _ in self._faults}
        versioned = (name for name, each in self._named.items() if None not in (each.type, each.version))
        return set(versioned) - failed

    def cached(self, values: Values) -> Cache:
        """Only what comes back equal, so that a checkpoint never changes a value."""
        cache = {name: (self._stamp(name), self._data(name, values[name])) for name in sorted(self.to_keep())}
        for name in cache.keys() - {
            name for name, back in self.restored(cache).items() if _is_same(back, values[name])
        }:
            self._report(name, "cache", "has a value that its type does not describe, so it is not cached")
            del cache[name]
        return cache

    def restored(self, cache: Cache) -> dict[str, Any]:
        values = {}
        for name in self.to_keep():
            if name in cache and cache[name][0] == self._stamp(name):
                try:
                    values[name] = from_data(cache[name][1], self._named[name].type)
                except Exception:  # Its class has changed, though its version has not.
                    continue
        return values

    def _stamp(self, name: str) -> str:
        return repr((self._named[name].type, self._named[name].version))

    def _report(self, name: str, kind: str, what: str) -> None:
        if (name, kind) not in self._faults:
            self._faults.add((name, kind))
            _log.error("the projection %r %s", name, what, exc_info=kind != "cache")


def _is_same(back: Any, value: Any) -> bool:
    """Equal is not enough: a step that expects a `Counter` fails on an equal `dict`."""
    if type(back) is not type(value) or back != value:
        return False
    if attrs.has(type(value)) or dataclasses.is_dataclass(value):
        names = attrs.fields_dict(type(value)) if attrs.has(type(value)) else value.__dataclass_fields__
        return all(_is_same(getattr(back, name), getattr(value, name)) for name in names)
    if isinstance(value, Mapping):
        return all(_is_same(back[key], value[key]) for key in value)
    return (
        isinstance(value, str | bytes) or not isinstance(value, Sequence) or all(map(_is_same, back, value))
    )
