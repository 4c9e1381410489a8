"""The wire messages of some sessions or turns, with the set-up that they need and nothing else."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from attrs import asdict, evolve
from msgspec.structs import replace

from acp_timeline import events as ev
from acp_timeline.events.internals import LEFT_OUT, Frame, dig, dig_text, note
from acp_timeline.reducer import Session, Turn, replay
from acp_timeline.reducer.internals import family, with_subagents
from acp_timeline.reducer.spending import totals_before

from ..document.tokens import tokens_of
from .owners import Owned, Ownership, Unit
from .secrets import replaced


def of_sessions(recording: Ownership, sessions: Iterable[Session]) -> list[Owned]:
    """All of the sessions and their subagents."""
    runs = {each.id: each.turns for session in sessions for each in family(recording.state, session)}
    names = set(runs)
    units = {
        unit
        for unit in (message.unit for message in recording.messages)
        if unit.session_id in names or any(name in names for name, _ in unit.owners)
    }
    return list(_with_totals(_with_setup(recording, units, names, keeps_titles=True), runs))


def of_turns(recording: Ownership, session: Session, turns: Iterable[Turn]) -> list[Owned]:
    """The turns, and what their subagents did for them."""
    runs = with_subagents(recording.state, session, turns)
    chosen = {(name, turn.id) for name in runs for turn in runs[name]}
    # A reload is needed only if it added to these turns. Its copies of the others then show the order.
    units = {
        unit
        for unit in (message.unit for message in recording.messages)
        if chosen & unit.owners and (unit.reload_added is None or chosen & unit.reload_added)
    }
    return list(_with_totals(_with_setup(recording, units, set(runs), keeps_titles=False), runs))


def _with_totals(cut: list[Owned], runs: Mapping[str, Sequence[Turn]]) -> Iterator[Owned]:
    """Figures come from running totals. If the cut alone gives others, note the totals before each turn."""
    alone = replay(
        e for owned in cut for e in (ev.ConnectionChanged(owned.unit.connection[0]), *owned.events)
    )
    waiting = {
        (name, turn.id): turn
        for name, turns in runs.items()
        if _figures(turns) != _figures(session.turns if (session := alone.session(name)) else ())
        for turn in turns
    }
    for owned in cut:
        for name in sorted(owned.unit.owners & waiting.keys()) if any(map(_has_total, owned.events)) else ():
            cost, tokens = totals_before(waiting.pop(name))
            totals = {"cost": cost and asdict(cost), **({"tokens": tokens.value} if tokens else {})}
            frame = Frame(note(LEFT_OUT, sessionId=name[0], **totals), None, None, owned.frame.time)
            yield Owned(frame, [], owned.unit)
        yield owned


def _figures(turns: Iterable[Turn]) -> list[object]:
    return [(turn.cost, tokens_of(turn)) for turn in turns]


def _has_total(event: ev.Event) -> bool:
    if isinstance(event, ev.UsageUpdate):
        return bool(event.cost or event.tokens)
    return isinstance(event, ev.PromptEnded | ev.StateUpdate) and event.usage is not None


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


def with_session_ids(frame: Frame, events: list[ev.Event]) -> Frame:
    """The frame with the ids that its events have. Joining renames a second session with one id to `ID~2`."""
    names = (getattr(event, key, None) or "" for event in events for key in ("session_id", "child_id"))
    for name in {name for name in names if "~" in name}:
        frame = replace(frame, message=replaced(frame.message, "sessionId", name.rpartition("~")[0], name))
    return frame
