"""The wire messages of some sessions or turns, with the set-up that they need and nothing else."""

from collections.abc import Iterable, Iterator
from typing import Any

from attrs import evolve
from msgspec.structs import replace

from acp_timeline import events as ev
from acp_timeline.events.internals import LEFT_OUT, Frame, dig, dig_text, note
from acp_timeline.reducer import Session, State, Turn, reduce
from acp_timeline.reducer.internals import family, taking, total_so_far, with_subagents

from .owners import Owned, Ownership, Unit


def of_sessions(recording: Ownership, sessions: Iterable[Session]) -> list[Owned]:
    """All of the sessions and their subagents."""
    names = {each.id for session in sessions for each in family(recording.state, session)}
    units = {
        unit
        for unit in (message.unit for message in recording.messages)
        if unit.session_id in names or any(name in names for name, _ in unit.owners)
    }
    return _with_setup(recording, units, names, keeps_titles=True)


def of_turns(recording: Ownership, session: Session, turns: Iterable[Turn]) -> list[Owned]:
    """The turns, and what their subagents did for them."""
    runs = with_subagents(recording.state, session, turns)
    chosen = {(name, turn.id) for name in runs for turn in runs[name]}
    units = {each.unit for each in recording.messages if not chosen.isdisjoint(each.unit.owners)}
    return list(_with_totals(_with_setup(recording, units, set(runs), keeps_titles=False)))


def _with_totals(cut: list[Owned]) -> Iterator[Owned]:
    """Cost is a running total, so each gap in the cut gets a note of the total after it."""
    state = State()
    for owned in cut:
        for event in owned.events:
            total = owned.total_before
            if (
                isinstance(event, ev.UsageUpdate)
                and event.cost
                and total != total_so_far(taking(state, event.session_id))
            ):
                cost = total and {"amount": total.amount, "currency": total.currency}
                frame = Frame(
                    note(LEFT_OUT, sessionId=event.session_id, cost=cost), None, None, owned.frame.time
                )
                yield Owned(frame, [], owned.unit)
            state = reduce(state, event)
        yield owned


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
