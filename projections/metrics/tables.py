"""The rows of recordings that are read together, each under the recording that tells of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from attrs import Factory, define

from acp_timeline.events import Event
from acp_timeline.events.internals import EventStream
from acp_timeline.reducer import State, replay

from ..document.types import Data
from .histories import histories
from .rows import FIELDS, rows_in_turns, session_rows
from .stats import SessionStats
from .stretches import Stretch, stretches

COLUMNS = {
    by: ["file", *names, *(() if by == "session" else ["turn_in_file"])] for by, names in FIELDS.items()
}


@define
class Table:
    """`numbers` has the number in this recording of each turn, by its session and line."""

    diagnostics: int
    roots: tuple[str, ...]
    numbers: dict[tuple[str, int | None], int]
    sessions: list[SessionStats] = Factory(list)
    rows: list[Data] = Factory(list)


def tables(
    recordings: Mapping[str, Callable[[], Iterable[Event]]], by: str, since: float | None
) -> dict[str, Table]:
    """A session's row goes with the latest recording of it, and a turn's with the first."""
    found: dict[str, Table] = {}
    for state, latest, origins in _bodies(recordings, found):
        for stats, row in session_rows(state, since):
            found[latest].sessions.append(stats)
            if by == "session":
                found[latest].rows.append(row | {"file": latest, "diagnostics": found[latest].diagnostics})
        for line, row in () if by == "session" else rows_in_turns(state, by, since):
            name = origins.get((row["session_id"], row["turn_id"]), latest)
            number = found[name].numbers.get((row["session_id"], line)) if origins else row["turn"]
            found[name].rows.append(row | {"file": name, "turn_in_file": number})
    for table in found.values():
        table.rows = [{column: row[column] for column in COLUMNS[by]} for row in table.rows]
    return found


def _bodies(
    recordings: Mapping[str, Callable[[], Iterable[Event]]], found: dict[str, Table]
) -> Iterator[tuple[State, str, Mapping[tuple[str, str], str]]]:
    """One recording is one history already. It puts an empty table for each in `found`."""
    if len(recordings) == 1:
        ((name, read),) = recordings.items()
        found[name] = _empty_table(state := replay(read()))
        yield state, name, {}
        return
    parts: list[list[Stretch]] = []
    for name, read in recordings.items():
        stream = read()
        events = list(stream.joined() if isinstance(stream, EventStream) else stream)
        found[name] = _empty_table(state := replay(events))
        parts.append(stretches(name, events, state))
    parts.sort(key=lambda part: -sum(len(each.events) for each in part))
    for history in histories(each for part in parts for each in part):
        yield history.state, history.latest.recording, history.origins


def _empty_table(state: State) -> Table:
    roots = tuple(each.id for each in state.sessions if each.parent_id is None)
    turns = ((each.id, turn.line, n) for each in state.sessions for n, turn in enumerate(each.turns, 1))
    return Table(len(state.diagnostics), roots, {(name, line): number for name, line, number in turns})
