"""Your own folds over the same events."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from attrs import field, frozen

from acp_timeline.events import Event
from acp_timeline.reducer import State, reduce

T = TypeVar("T")


@frozen
class Projection(Generic[T]):
    """An initial value, and a pure function from a value and an event to the next value.

    With the value's `type`, a store streams it to front ends. With a `version` too, a checkpoint keeps it
    until the version changes.
    """

    initial: T
    step: Callable[[T, Event], T]
    type: Any = field(default=None, kw_only=True)
    version: int | str | None = field(default=None, kw_only=True)


TIMELINE = Projection(State(), reduce)


def fold(events: Iterable[Event], *projections: Projection[Any]) -> tuple[Any, ...]:
    """The final value of each projection, in one pass. Give `TIMELINE` to get the timeline beside yours."""
    if not all(isinstance(projection, Projection) for projection in projections):
        raise TypeError("expected projections; Projection(initial, step) makes one")
    values = [projection.initial for projection in projections]
    for event in events:
        values = [
            projection.step(value, event) for projection, value in zip(projections, values, strict=True)
        ]
    return tuple(values)
