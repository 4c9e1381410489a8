"""The event-sourcing framework: events, projections and `fold`. It imports nothing else of this package.

An event is a fact that has happened. A projection is a value computed from events, one event at a time:

    count = Projection(0, lambda total, event: total + 1)
    (total,) = fold(events, count)

The rest of the package applies this to ACP. `events` decodes the traffic into events, `reducer` is the step
function of the projection `TIMELINE`, and `live.Store` runs projections while the events arrive.
"""

from collections.abc import Callable, Iterable
from typing import Any, Generic, Literal, TypeAlias, TypeVar

from attrs import field, frozen

T = TypeVar("T")
Side: TypeAlias = Literal["client", "agent"]


# Events have no slots, because frozen records without them are built about twice as fast.
@frozen(slots=False, kw_only=True)
class Event:
    """Something that happened. Derive a frozen attrs class from this to define an event of your own.

    `line` is the event's position in its recording, and `time` is in seconds since the epoch.
    """

    line: int | None = None
    sender: Side | None = None
    time: float | None = None


@frozen
class Projection(Generic[T]):
    """An initial value, and a pure function from a value and an event to the next value.

    If you give the value's `type`, a store streams the value to front ends. If you also give a `version`,
    the store saves the value in its checkpoint, and uses the saved value until the version changes.
    """

    initial: T
    step: Callable[[T, Event], T]
    type: Any = field(default=None, kw_only=True)
    version: int | str | None = field(default=None, kw_only=True)


def fold(events: Iterable[Event], *projections: Projection[Any]) -> tuple[Any, ...]:
    """Run the projections over the events in one pass, and return the final value of each."""
    if not all(isinstance(projection, Projection) for projection in projections):
        raise TypeError("expected projections; Projection(initial, step) makes one")
    values = [projection.initial for projection in projections]
    for event in events:
        values = [each.step(value, event) for each, value in zip(projections, values, strict=True)]
    return tuple(values)
