"""Several recordings as one body of work: each session's stretches, in order of time, through the reducer.

So a replay adds only what it alone knows, as it does in one recording. Only copies must be left out first.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from attrs import Factory, define

from acp_timeline import events as ev
from acp_timeline.events import Event
from acp_timeline.events.internals import EARLIEST_DATE
from acp_timeline.reducer import State, Turn, reduce, replay
from acp_timeline.reducer.internals import changed_turns, taking, total_so_far

from ..redaction.text import MASK
from ..selectors import final_answer, tool_calls
from .stretches import Run, Stretch
from .totals import Totals, totals_of


@define
class Merged:
    """One session and its subagents. `origins` names the recording that first told of each turn."""

    latest: Run
    state: State = State()
    origins: dict[tuple[str, str], str] = Factory(dict)


def histories(stretches: Iterable[Stretch]) -> list[Merged]:
    """Of a turn that stands twice the first is kept, so give the stretches of longer recordings first."""
    found: list[list[Stretch]] = []
    by_id: dict[str, list[Stretch]] = {}
    by_run: dict[tuple[Run, str], list[Stretch]] = {}
    for stretch in sorted(_without_copies(stretches), key=lambda each: each.order):
        own = stretch.run, stretch.session_id
        earlier = by_run.get(own) or by_id.get(stretch.session_id)
        if earlier is None or (own not in by_run and _is_namesake(earlier, stretch)):
            found.append(earlier := [])
        by_run[own] = by_id[stretch.session_id] = earlier
        earlier.append(stretch)
    return list(map(_folded, found))


def _without_copies(stretches: Iterable[Stretch]) -> Iterator[Stretch]:
    seen: set[Hashable] = set()
    for stretch in stretches:
        marks = [_marks(stretch.session_id, turn) for turn in stretch.turns]
        if not marks or any(each[-1] not in seen for each in marks):
            seen.update(mark for each in marks for mark in each)
            yield stretch


def _marks(session_id: str, turn: Turn) -> list[Hashable]:
    """Keys that tell a copy: the turn's start and, if it is whole and not redacted, a hash of its words."""
    asked, answer = turn.prompt.text if turn.prompt else "", final_answer(turn)
    is_dated = (turn.started_at or 0) >= EARLIEST_DATE
    start = session_id, turn.agent, round(turn.started_at or 0, 3) if is_dated else (turn.line, hash(asked))
    if not turn.ended or MASK in asked + answer:
        return [start]
    return [start, (start, hash((asked, answer, *(tool.tool_call_id for tool in tool_calls(turn)))))]


def _is_namesake(earlier: Sequence[Stretch], stretch: Stretch) -> bool:
    """Whether it is another session under the same id. Some agents have only one, and some logs none."""
    return (
        stretch.run.recording != earlier[-1].run.recording
        and bool(stretch.turns)
        and (stretch.is_new or not stretch.session_id)
        and any(each.turns or not each.is_new for each in earlier)
    )


def _folded(stretches: Sequence[Stretch]) -> Merged:
    history, totals = Merged(stretches[0].run), totals_of(stretches)
    left_at: dict[Run, ev.Cost | None] = {}
    for stretch in stretches:
        run, name = stretch.run, stretch.session_id
        if run is not history.latest or not history.state.sessions:
            _apply(history, [ev.Disconnected()])
            history.latest, history.state = run, replay(run.setup, history.state)
            if totals.are_apart and run in left_at:
                history.state = reduce(history.state, ev.TurnsLeftOut(name, left_at[run]))
        _apply(history, _with_starts(stretch, totals))
        left_at[run] = total_so_far(taking(history.state, name))
    return history


def _with_starts(stretch: Stretch, totals: Totals) -> Iterator[Event]:
    for event in stretch.events:
        if id(event) in totals.starts:
            yield ev.TurnsLeftOut(stretch.session_id, totals.starts[id(event)])
        yield event


def _apply(history: Merged, events: Iterable[Event]) -> None:
    before, history.state = history.state, replay(events, history.state)
    for session_id, turn_ids in changed_turns(before, history.state).items():
        for turn_id in turn_ids:
            history.origins.setdefault((session_id, turn_id), history.latest.recording)
