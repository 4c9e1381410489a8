"""The rows of recordings that are read together, each under the recording that tells of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeAlias

from attrs import Factory, define

from acp_timeline.events import Event
from acp_timeline.events.internals import EventStream
from acp_timeline.reducer import State, replay

from ..document.types import Data
from .histories import histories
from .rows import FIELDS, rows_in_turns, session_rows
from .stats import SessionStats
from .stretches import stretches

COLUMNS = {
    by: ["file", *names, *(() if by == "session" else ["turn_in_file"])] for by, names in FIELDS.items()
}


_Read: TypeAlias = Callable[[], Iterable[Event]]
# A session's id, a turn's line, and which of the turns on that line it is.
_Spot: TypeAlias = tuple[str, int | None, int]


@define
class Table:
    """One recording's part. `numbers` has the number that each turn has in that recording alone."""

    diagnostics: int
    roots: tuple[str, ...]
    numbers: dict[_Spot, int]
    sessions: list[SessionStats] = Factory(list)
    rows: list[Data] = Factory(list)


def table_alone(name: str, read: _Read, by: str, since: float | None) -> Table:
    """It is final unless another recording has one of its `roots`."""
    table = _empty_table(state := replay(read()))
    _fill({name: table}, state, name, {}, by, since)
    return table


def tables_together(recordings: Mapping[str, _Read], by: str, since: float | None) -> dict[str, Table]:
    found, parts = {}, []
    for name, read in recordings.items():
        stream = read()
        events = list(stream.joined() if isinstance(stream, EventStream) else stream)
        found[name] = _empty_table(state := replay(events))
        parts.append(stretches(name, events, state))
    parts.sort(key=lambda part: -sum(len(each.events) for each in part))
    for each in histories(stretch for part in parts for stretch in part):
        _fill(found, each.state, each.latest.recording, each.origins, by, since)
    return found


def _fill(
    tables: Mapping[str, Table],
    state: State,
    latest: str,
    origins: Mapping[tuple[str, str], str],
    by: str,
    since: float | None,
) -> None:
    """A session's row goes with the `latest` recording of it, and a turn's with its origin."""

    def add(name: str, row: Data) -> None:
        row |= {"file": name, "diagnostics": tables[name].diagnostics}
        tables[name].rows.append({column: row[column] for column in COLUMNS[by]})

    for stats, row in session_rows(state, since):
        tables[latest].sessions.append(stats)
        if by == "session":
            add(latest, row)
    if by != "session":
        spots = dict(_spots(state, origins))
        for row in rows_in_turns(state, by, since):
            name = origins.get(turn := (row["session_id"], row["turn_id"]), latest)
            add(name, row | {"turn_in_file": tables[name].numbers.get(spots[turn])})


def _spots(state: State, origins: Mapping[tuple[str, str], str]) -> Iterator[tuple[tuple[str, str], _Spot]]:
    """Where each turn stands in its recording. A document on one line has all its turns there."""
    counts: Counter[object] = Counter()
    for session in state.sessions:
        for turn in session.turns:
            counts[place := (origins.get((session.id, turn.id)), session.id, turn.line)] += 1
            yield (session.id, turn.id), (session.id, turn.line, counts[place])


def _empty_table(state: State) -> Table:
    roots = tuple(each.id for each in state.sessions if each.parent_id is None)
    numbers = (number for each in state.sessions for number in range(1, len(each.turns) + 1))
    spots = (spot for _, spot in _spots(state, {}))
    return Table(len(state.diagnostics), roots, dict(zip(spots, numbers, strict=True)))
