"""The application's own events, and the projections that the page gets as patches."""

from attrs import frozen

from acp_timeline import Event, Projection


@frozen
class Marked(Event):
    session_id: str
    turn_id: str
    on: bool


@frozen
class Announced(Event):
    """A text for the top of the form. It is not in `EVENTS`, so the journal does not keep it."""

    text: str


def mark(marks, event):
    if not isinstance(event, Marked):
        return marks
    return (marks.union if event.on else marks.difference)({(event.session_id, event.turn_id)})


EVENTS = {"marked": Marked}
PROJECTIONS = {
    "bookmarks": Projection(frozenset(), mark, type=frozenset[tuple[str, str]], version=2),
    "notice": Projection("", lambda old, event: event.text if type(event) is Announced else old, type=str),
}
