"""The application's own event, which the journal keeps, and the projection that the page shows of it."""

from attrs import frozen

from acp_timeline import Projection
from acp_timeline.events import Event


@frozen
class Marked(Event):
    session_id: str
    turn_id: str
    on: bool


def step(marks, event):
    if not isinstance(event, Marked):
        return marks
    turn = {(event.session_id, event.turn_id)}
    return tuple(sorted(set(marks) | turn if event.on else set(marks) - turn))


EVENTS = {"marked": Marked}
PROJECTIONS = {"bookmarks": Projection((), step, type=tuple[tuple[str, str], ...], version=1)}
