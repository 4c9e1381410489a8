"""Splits a file's events into the parts that joining works with.

A file has a `Run` for each connection. A run has a `Visit` for each session that it worked on, which
includes the session's subagents. A visit has a stretch for each turn, reload or other client request.
"""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from attrs import Factory, define, frozen

from .. import requests as rq
from ..base import Event
from ..framing.frame import Frame
from ..framing.stamps import EARLIEST_DATE
from ..synthetic import ConnectionChanged
from ..updates import StateUpdate, SubagentUpdate, WorkEnded

# An event's date (0 if the file has none), its position in the file, and the event.
Entry: TypeAlias = tuple[float, int, Event]
Stretch: TypeAlias = list[Entry]


@frozen(slots=False)
class MessageRead(Event):
    """Follows the `events` of one message, for a reader that needs the message itself."""

    file: str
    frame: Frame
    events: list[Event]
    session_id: str | None


@define(eq=False)
class Run:
    """One connection. `shared` has the events that belong to no session, such as the handshake."""

    file: str
    shared: list[Entry] = Factory(list)
    start: float = 0
    end: float = 0
    size: int = 0
    agent: str | None = None
    # The position of the last event that belongs to a session.
    last_in_session: int = -1
    # Whether the connection is known to have closed.
    is_over: bool = False
    # Of two runs that hold the same turn, the one with the lower value is the original.
    precedence: tuple[Any, ...] = ()

    @property
    def has_sessions(self) -> bool:
        return self.last_in_session >= 0


@define(eq=False)
class Visit:
    """`members` are the session and its subagents. `forked_from` has the sessions that they are forks of."""

    run: Run
    session_id: str
    members: set[str] = Factory(set)
    forked_from: set[str] = Factory(set)
    stretches: list[Stretch] = Factory(list)
    # The prompts and reloads that are not over yet.
    open: set[object] = Factory(set)

    def events(self) -> Iterator[Event]:
        return (event for stretch in self.stretches for _, _, event in stretch)


def split(file: str, events: Sequence[Event]) -> tuple[list[Run], list[Visit]]:
    roots = _roots(events)
    runs: list[Run] = []
    visits: dict[tuple[Run, str], Visit] = {}
    latest: dict[int, Run] = {}
    number = 0
    for position, event in enumerate(events):
        if type(event) is ConnectionChanged:  # `cut` made this file from several connections.
            number = event.connection
            continue
        if (run := latest.get(number)) is None or _begins_connection(event):
            run = latest[number] = Run(file)
            runs.append(run)
        if event.time and event.time > max(run.end, EARLIEST_DATE):
            run.start, run.end = run.start or event.time, event.time
        run.size += 1
        if (name := getattr(event, "session_id", None)) is None:
            if type(event) is rq.Handshake and event.sender == "agent":
                run.agent = event.name
            run.shared.append((run.end, position, event))
            continue
        root, run.last_in_session = roots.get(name, name), position
        if (visit := visits.get((run, root))) is None:
            visit = visits[run, root] = Visit(run, root, stretches=[[]])
        elif type(event) is rq.Request and event.sender == "client" and name == root and not visit.open:
            visit.stretches.append([])
        visit.stretches[-1].append((run.end, position, event))
        visit.members.add(name)
        if type(event) is SubagentUpdate:
            visit.members.add(event.child_id)
        elif name == root and type(event) in _STARTS_AND_ENDS:
            _track(visit, event)
    for run in runs:
        run.is_over = run not in latest.values()
    return runs, list(visits.values())


def has_prompt(stretch: Stretch) -> bool:
    return any(type(event) is rq.PromptSent for _, _, event in stretch)


def _begins_connection(event: Event) -> bool:
    """In a recording of the agent's side alone, the answer to `initialize` is the only sign."""
    if type(event) is rq.Response:
        return event.method == "initialize" and event.request is None
    return type(event) is rq.Request and event.method == "initialize"


def _roots(events: Sequence[Event]) -> dict[str, str]:
    """For each subagent, the top session that it works for."""
    roots: dict[str, str] = {}
    for event in events:
        if type(event) is SubagentUpdate and event.child_id not in roots:
            root = roots.get(event.session_id, event.session_id)
            if event.child_id in roots.values():
                roots = {name: root if top == event.child_id else top for name, top in roots.items()}
            roots[event.child_id] = root
    return roots


_STARTS_AND_ENDS = {
    *(rq.PromptSent, rq.PromptAccepted, rq.PromptEnded, WorkEnded, StateUpdate),
    *(rq.LoadStarted, rq.ResumeStarted, rq.Response, rq.SessionOpened),
}


def _track(visit: Visit, event: Event) -> None:
    """Keep `visit.open` up to date, so that a request in the middle of a turn begins no stretch."""
    match event:
        case rq.PromptSent():
            visit.open.add(("prompt", event.request_id))
        case rq.PromptEnded():
            visit.open.discard(("prompt", event.request_id))
        case rq.PromptAccepted():
            visit.open.discard(("prompt", event.request_id))
            visit.open.add("work")
        case StateUpdate(state="idle"):
            visit.open.discard("work")
        case StateUpdate():
            visit.open.add("work")
        case WorkEnded():
            visit.open.clear()
        case rq.LoadStarted() | rq.ResumeStarted():
            visit.open.add("reload")
        case rq.Response(sender="agent"):
            visit.open.discard("reload")
        case rq.SessionOpened(forked_from=str(parent)):
            visit.forked_from.add(parent)
