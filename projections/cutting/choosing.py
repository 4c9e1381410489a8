"""Chooses the messages of some sessions or turns, with the set-up that they need and nothing else."""

from collections.abc import Iterable
from typing import Any

from attrs import evolve
from msgspec.structs import replace

from acp_timeline import events as ev
from acp_timeline.events.framing.frame import Frame
from acp_timeline.events.json_values import dig, dig_text
from acp_timeline.reducer import Session, Turn
from acp_timeline.reducer.family import family, with_subagents

from .notes import with_notes
from .owners import Owned, Ownership, Unit
from .secrets import replaced


def of_sessions(recording: Ownership, sessions: Iterable[Session]) -> list[Owned]:
    """All messages of the sessions and of their subagents."""
    runs = {each.id: each.turns for session in sessions for each in family(recording.state, session)}
    units = {
        unit
        for unit in (message.unit for message in recording.messages)
        if unit.session_id in runs or any(name in runs for name, _ in unit.owners)
    }
    return with_notes(_with_setup(recording, units, set(runs), keeps_titles=True), runs)


def of_turns(recording: Ownership, session: Session, turns: Iterable[Turn]) -> list[Owned]:
    """The messages of the turns, and of what subagents did for them."""
    runs = with_subagents(recording.state, session, turns)
    chosen = {(name, turn.id) for name in runs for turn in runs[name]}
    # Keep a reload only if it added to a chosen turn. Its copies of the other chosen turns are then kept too,
    # since they show the order.
    units = {
        unit
        for unit in (message.unit for message in recording.messages)
        if chosen & unit.owners and (unit.reload_added is None or chosen & unit.reload_added)
    }
    return with_notes(_with_setup(recording, units, set(runs), keeps_titles=False), runs)


def _with_setup(
    recording: Ownership, units: set[Unit], names: set[str], *, keeps_titles: bool
) -> list[Owned]:
    """The units' messages, plus the set-up messages that precede them on the same connections."""
    ends = {
        each.unit.connection: place for place, each in enumerate(recording.messages) if each.unit in units
    }
    opened = {None, *names, *(unit.session_id for unit in units)}
    for session in reversed(list(recording.state.sessions)):
        if session.id in opened:
            opened.add(session.forked_from)
    others = {session.id for session in recording.state.sessions} - opened
    others -= {  # A subagent that never ran still belongs to the turn that started it.
        event.child_id
        for each in recording.messages
        if each.unit in units and each.unit.session_id is not None
        for event in each.events
        if isinstance(event, ev.SubagentUpdate)
    }

    def is_needed(unit: Unit) -> bool:
        return unit.is_setup and unit.session_id in opened and unit.start < ends.get(unit.connection, 0)

    kept = (each for each in recording.messages if each.unit in units or is_needed(each.unit))
    return [_narrowed(each, others, keeps_titles) for each in kept]


def _narrowed(owned: Owned, others: set[str], keeps_titles: bool) -> Owned:
    """Removes what could reveal the parts left out: a session's title, and vendors' lists of sessions."""
    message = owned.frame.message
    if any(getattr(each, "extension", False) for each in owned.events):
        message = _without(message, others)
    elif not keeps_titles and dig(message, "params", "update", "sessionUpdate") == "session_info_update":
        update = {key: value for key, value in message["params"]["update"].items() if key != "title"}
        message = {**message, "params": {**message["params"], "update": update}}
    return evolve(owned, frame=replace(owned.frame, message=message))


def _without(value: Any, sessions: set[str]) -> Any:
    if isinstance(value, dict):
        return {key: _without(each, sessions) for key, each in value.items()}
    if isinstance(value, list):
        return [_without(each, sessions) for each in value if dig_text(each, "sessionId") not in sessions]
    return value


def with_session_ids(frame: Frame, events: list[ev.Event]) -> Frame:
    """The frame with its events' session ids. Joining files renames a repeated session id to `ID~2`."""
    names = (getattr(event, key, None) or "" for event in events for key in ("session_id", "child_id"))
    for name in {name for name in names if "~" in name}:
        frame = replace(frame, message=replaced(frame.message, "sessionId", name.rpartition("~")[0], name))
    return frame
