"""Runs the timeline and the application's projections for a store, and converts their values to JSON."""

import dataclasses
import logging
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import attrs

from acp_timeline.events import Event
from acp_timeline.events.own_values import from_data, to_data
from acp_timeline.framework import Projection
from acp_timeline.reducer import State, reduce

Values: TypeAlias = Mapping[str, Any]
# For each projection's name: its type and version as text, and its value as JSON data.
SavedValues: TypeAlias = dict[str, tuple[str, Any]]

_log = logging.getLogger("acp_timeline")


class Snapshot(NamedTuple):
    """The timeline and the values of the application's projections, after the same event."""

    state: State = State()
    values: Values = MappingProxyType({})


class Projections:
    """The application's projections. An error in one is logged once, and does not affect the others."""

    def __init__(self, named: Mapping[str, Projection[Any]] | None = None) -> None:
        self._named = dict(named or {})
        if not all(isinstance(each, Projection) for each in self._named.values()):
            raise TypeError("expected projections by name; Projection(initial, step) makes one")
        self.initial: Values = MappingProxyType({name: each.initial for name, each in self._named.items()})
        self._reported: set[tuple[str, str]] = set()

    def advance(self, before: Snapshot, event: Event) -> Snapshot:
        """Apply the event to the timeline and to each projection. Return `before` if nothing changes."""
        state, values = reduce(before.state, event), self.step(before.values, event)
        return before if state is before.state and values is before.values else Snapshot(state, values)

    def step(self, values: Values, event: Event) -> Values:
        """Return `values` itself if nothing changes. A projection whose step raises keeps its value."""
        changed = {}
        for name, value in values.items():
            try:
                if (new := self._named[name].step(value, event)) is not value:
                    changed[name] = new
            except Exception:
                self._report(
                    name, "step", f"failed at line {event.line}, and skips each event that it fails on"
                )
        return MappingProxyType({**values, **changed}) if changed else values

    def data(self, values: Values, names: Iterable[str]) -> dict[str, Any]:
        """The named values as JSON data for a front end. Projections without a `type` are left out."""
        return {name: self._data(name, values[name]) for name in names if self._named[name].type is not None}

    def _data(self, name: str, value: Any) -> Any:
        try:
            return to_data(value, self._named[name].type)
        except Exception:
            self._report(name, "type", "has a value that cattrs cannot turn into JSON, so null is sent")
            return None

    def savable(self) -> set[str]:
        """The projections that a checkpoint may contain: those with a type and a version, and no error."""
        versioned = {name for name, each in self._named.items() if None not in (each.type, each.version)}
        return versioned - {name for name, _ in self._reported}

    def save(self, values: Values) -> SavedValues:
        """The values for a checkpoint. A value that would not load back exactly the same is left out."""
        saved = {name: (self._stamp(name), self._data(name, values[name])) for name in sorted(self.savable())}
        loaded = self.load(saved)
        for name in list(saved):
            if name not in loaded or not _is_same(loaded[name], values[name]):
                self._report(name, "save", "has a value that its type does not describe, so it is not cached")
                del saved[name]
        return saved

    def load(self, saved: SavedValues) -> dict[str, Any]:
        values = {}
        for name in self.savable():
            if name in saved and saved[name][0] == self._stamp(name):
                try:
                    values[name] = from_data(saved[name][1], self._named[name].type)
                except Exception:  # The value's class has changed, although the version has not.
                    continue
        return values

    def _stamp(self, name: str) -> str:
        return repr((self._named[name].type, self._named[name].version))

    def _report(self, name: str, kind: str, problem: str) -> None:
        if (name, kind) not in self._reported:
            self._reported.add((name, kind))
            _log.error("the projection %r %s", name, problem, exc_info=kind != "save")


def _is_same(loaded: Any, value: Any) -> bool:
    """Compare the types too, at every depth: a step that expects a `Counter` fails on an equal `dict`."""
    if type(loaded) is not type(value) or loaded != value:
        return False
    if attrs.has(type(value)) or dataclasses.is_dataclass(value):
        names = attrs.fields_dict(type(value)) if attrs.has(type(value)) else value.__dataclass_fields__
        return all(_is_same(getattr(loaded, name), getattr(value, name)) for name in names)
    if isinstance(value, Mapping):
        return all(_is_same(loaded[key], value[key]) for key in value)
    is_sequence = isinstance(value, Sequence) and not isinstance(value, str | bytes)
    return not is_sequence or all(map(_is_same, loaded, value))
