"""Puts the events of several connections in one order."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, TypeAlias

from ..base import Event
from ..copying import changed
from ..requests import LoadStarted, PromptEnded, PromptSent
from ..synthetic import ConnectionChanged, Disconnected, TurnsLeftOut
from ..tape_format import TIME_LIMIT
from ..updates import MessageChunk, MessageUpdate
from .copies import opens_new, without_copies
from .parts import MessageRead, Run, Visit

# An event's date, its run's rank, and its position in its file.
_Key: TypeAlias = tuple[float, int, int]
_Keyed: TypeAlias = tuple[_Key, Run, Event]


def joined(runs: Sequence[Run], visits: Iterable[Visit], mask: str) -> Iterator[Event]:
    """The events in order of time, with a `ConnectionChanged` wherever the connection changes.

    While one connection has a turn or a reload under way, other connections' events for that session wait.
    `mask` is what redaction leaves in place of a secret.
    """
    kept = list(without_copies(visits, mask))
    runs = sorted(_needed(runs, kept), key=lambda run: (run.start, run.precedence))
    ranks = {run: rank for rank, run in enumerate(runs)}
    keyed: list[_Keyed] = []
    by_session: dict[str, list[_Keyed]] = {}
    for session in _sessions(kept, ranks):
        own = list(_in_turns(session, ranks, _fork_point(session[0], by_session)))
        by_session[session[0].session_id] = own
        keyed += own
    keyed += list(_shared(ranks, keyed))
    keyed.sort(key=itemgetter(0))  # The sort is stable, so events that waited keep their order.
    last = {run: place for place, (_, run, _) in enumerate(keyed)}
    current = None
    for place, (_, run, event) in enumerate(keyed):
        if run is not current:
            yield ConnectionChanged(ranks[run] + 1, run.file)
            current = run
        yield event
        if run.is_over and place == last[run] and not _is_exit(event):
            yield Disconnected()


def _shared(ranks: Mapping[Run, int], of_sessions: Iterable[_Keyed]) -> Iterator[_Keyed]:
    """The events that belong to no session. A disconnect comes after that connection's delayed events."""
    ends: dict[Run, _Key] = {}
    for key, run, _ in of_sessions:
        ends[run] = max(key, ends.get(run, key))
    for run, rank in ranks.items():
        for date, position, event in run.shared:
            key = (date or -1, rank, position)
            waits = _is_exit(event) and position > run.last_in_session
            yield max(key, ends.get(run, key)) if waits else key, run, event


def _is_exit(event: Event) -> bool:
    return type(event.events[0] if type(event) is MessageRead and event.events else event) is Disconnected


def _needed(runs: Iterable[Run], visits: Iterable[Visit]) -> list[Run]:
    """The runs of these visits, and one copy of each run that worked on no session."""
    idle = sorted((run for run in runs if not run.has_sessions), key=lambda run: run.precedence)
    distinct = {(run.start, run.size): run for run in reversed(idle)}
    return [*distinct.values(), *dict.fromkeys(visit.run for visit in visits)]


def _sessions(visits: Iterable[Visit], ranks: Mapping[Run, int]) -> list[list[Visit]]:
    """The visits of each session. Where different sessions share an id, the second is renamed `ID~2`."""
    found: list[list[Visit]] = []
    latest: dict[str, list[Visit]] = {}
    counts: Counter[str] = Counter()
    for visit in sorted(visits, key=lambda each: (_start(each), ranks[each.run])):
        name = visit.session_id
        if name not in latest or _is_another_session(latest[name], visit):
            latest[name] = []
            found.append(latest[name])
            counts[name] += 1
        latest[name].append(visit)
        if counts[name] > 1:
            suffix = f"~{counts[name]}"
            visit.stretches = [
                [(date, at, _renamed(event, visit.members, suffix)) for date, at, event in stretch]
                for stretch in visit.stretches
            ]
    return found


def _is_another_session(earlier: Sequence[Visit], visit: Visit) -> bool:
    """Whether `visit` is a different session from `earlier`, although it has the same id.

    Some agents give every session the same id, and some logs have no ids.
    """
    return (
        visit.run.file != earlier[-1].run.file
        and (_is_new(visit) or not visit.session_id)
        and _has_turns(visit)
        and any(_has_turns(each) or not _is_new(each) for each in earlier)
    )


def _is_new(visit: Visit) -> bool:
    """Whether the session begins here. `cut` keeps `session/new` even if it drops the first turns."""
    is_new = False
    for event in visit.events():
        if type(event) in (PromptSent, TurnsLeftOut):
            return is_new and type(event) is PromptSent
        is_new |= opens_new(event)
    return is_new


def _has_turns(visit: Visit) -> bool:
    return any(type(event) in (PromptSent, PromptEnded, MessageChunk) for event in visit.events())


def _renamed(event: Event, names: set[str], suffix: str) -> Event:
    fields: dict[str, Any] = {
        field: name + suffix
        for field in ("session_id", "child_id")
        if (name := getattr(event, field, None)) in names
    }
    if type(event) is MessageRead:
        fields["events"] = [_renamed(each, names, suffix) for each in event.events]
    return changed(event, **fields)


def _start(visit: Visit) -> float:
    """A visit's start time, for sorting.

    Without dates, a visit that created the session goes first. The others go last, by length of reload.
    """
    if visit.run.start:
        return next((stretch[0][0] for stretch in visit.stretches if stretch), 0) or visit.run.start
    events = list(visit.events())
    reloaded = sum(isinstance(each, MessageChunk | MessageUpdate) and each.role == "user" for each in events)
    has_reload = any(type(each) is LoadStarted for each in events)
    return 0 if _is_new(visit) else TIME_LIMIT + (reloaded if has_reload else 0)


def _fork_point(visit: Visit, by_session: Mapping[str, list[_Keyed]]) -> _Key:
    """A fork comes after what its connection did in the parent before, even if those events were delayed."""
    line = next((event.line or 0 for event in visit.events()), 0)
    earlier = (each for parent in visit.forked_from for each in by_session.get(parent, ()))
    return max(
        (key for key, run, event in earlier if run is visit.run and (event.line or 0) <= line),
        default=(0, 0, 0),
    )


def _in_turns(visits: Sequence[Visit], ranks: Mapping[Run, int], latest: _Key) -> Iterator[_Keyed]:
    """One session's events, stretch by stretch in order of start, so that stretches never interleave."""
    stretches = []
    earliest: dict[str, float] = {}
    for visit in sorted(visits, key=lambda each: each.stretches[0][0][1] if each.stretches[0] else 0):
        # Without dates, the runs of one file keep their order.
        start = _start(visit)
        if not visit.run.start:
            start = earliest[visit.run.file] = max(start, earliest.get(visit.run.file, 0))
        rank = ranks[visit.run]
        stretches += [
            [((date or start, rank, at), visit.run, event) for date, at, event in stretch]
            for stretch in visit.stretches
            if stretch
        ]
    for stretch in sorted(stretches, key=lambda each: each[0][0]):
        for key, run, event in stretch:
            latest = max(latest, key)
            yield latest, run, event
