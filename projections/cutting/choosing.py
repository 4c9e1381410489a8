"""The wire messages of some sessions or turns, with the set-up that they need and nothing else."""

from collections.abc import Collection, Iterable
from typing import Any

from attrs import evolve
from msgspec.structs import replace

from acp_timeline import events as ev
from acp_timeline.events.internals import dig, dig_text
from acp_timeline.reducer import Subagent

from ..document.excerpts import one_session
from ..document.rules import shown
from .owners import Owned, Ownership, TurnKey, Unit


def of_sessions(recording: Ownership, names: Iterable[str]) -> list[Owned]:
    """All of the sessions and their subagents, with the turns that a load replaced."""
    family = {each.id for name in names for each in one_session(recording.state, name).sessions}
    units = {
        unit
        for unit in (message.unit for message in recording.messages)
        if unit.session_id in family or any(name in family for name, _ in unit.owners)
    }
    return _with_setup(recording, units, family, keeps_titles=True)


def of_turns(recording: Ownership, turns: Collection[TurnKey]) -> list[Owned]:
    """The turns, and what their subagents did for them."""
    work, chosen = _delegated(recording), set(turns)
    waiting = list(turns)
    for turn in waiting:
        waiting += (more := work.get(turn, set()) - chosen)
        chosen |= more
    units = {each.unit for each in recording.messages if not chosen.isdisjoint(each.unit.owners)}
    return _with_setup(recording, units, {name for name, _ in chosen}, keeps_titles=False)


def _delegated(recording: Ownership) -> dict[TurnKey, set[TurnKey]]:
    """The subagents' turns that each turn started."""
    state = recording.state
    pointers = {
        (session.id, item.session_id): (session.id, turn.id)
        for session in state.sessions
        for turn in shown(session).turns
        for item in turn.items
        if isinstance(item, Subagent)
    }
    work: dict[TurnKey, set[TurnKey]] = {}
    for child in state.sessions:
        home = None if child.parent_id is None else pointers.get((child.parent_id, child.id))
        for turn in shown(child).turns:
            if home := recording.reruns.get((child.id, turn.id), home):
                work.setdefault(home, set()).add((child.id, turn.id))
    return work


def _with_setup(
    recording: Ownership, units: set[Unit], names: set[str], *, keeps_titles: bool
) -> list[Owned]:
    """Set-up counts on the connections that are used, up to the last message that is chosen."""
    ends = {
        each.unit.connection: place for place, each in enumerate(recording.messages) if each.unit in units
    }
    opened = {None, *names, *(unit.session_id for unit in units)}
    for session in reversed(list(recording.state.sessions)):
        if session.id in opened:
            opened.add(session.forked_from)
    others = {session.id for session in recording.state.sessions} - opened
    others -= {  # A child that never got to work is still its turn's.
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
    """A title may quote any turn, and a vendor's call may list every session."""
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
