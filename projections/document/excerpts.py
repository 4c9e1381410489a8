"""Documents for part of a timeline. They contain nothing from the turns and sessions that are left out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import nlargest

from acp_timeline.events.copying import changed
from acp_timeline.events.framing.stamps import epoch_seconds
from acp_timeline.reducer import Plan, Session, State, Turn
from acp_timeline.reducer.containers.index import Index
from acp_timeline.reducer.containers.vector import EMPTY, vector
from acp_timeline.reducer.family import family, with_subagents

from .export import outline, session_outline, turn_data
from .lazy import built
from .types import Data, Document


def of_session(state: State, session: Session) -> Document:
    """A whole session, with its subagents' sessions."""
    sessions = family(state, session)
    return _document(state, list(map(session_outline, sessions)), sessions)


def newest(sessions: Sequence[Session], count: int) -> dict[str, Sequence[Turn]]:
    """The newest `count` turns across all these sessions, by session id. The newest session comes last."""
    by_id = {each.id: each for each in sessions}
    shares = reversed(newest_turns(sessions, count).items())
    return {name: by_id[name].turns[-share:] for name, share in shares}


def newest_turns(sessions: Iterable[Session], count: int) -> Counter[str]:
    """For each session, how many of the newest `count` turns it has."""
    ages = ((age, place, each.id) for place, each in enumerate(sessions) for age in _ages(each))
    return Counter(name for *_, name in nlargest(count, ages))


def _ages(session: Session) -> Iterator[tuple[float, int]]:
    """A sort key of time and line number for each turn. For a single recording, only the line counts.

    In a folder, a turn without a start time, such as a reloaded one, takes the time of the turn before it.
    """
    time = 0.0 if any(turn.started_at for turn in session.turns) else epoch_seconds(session.updated_at) or 0
    for turn in session.turns:
        time = max(time, turn.started_at or 0)
        yield time if turn.file else 0, turn.line or 0


def of_turns(state: State, chosen: Mapping[str, Sequence[Turn]]) -> Document:
    """The chosen turns of each session, and the subagents' turns that worked for them."""
    kept: dict[str, list[Turn]] = {}
    for session in filter(None, map(state.session, chosen)):
        kept |= with_subagents(state, session, chosen[session.id])
    sessions = [each for each in state.sessions if each.id in kept]
    parts = [_narrowed(each, kept[each.id]) for each in sessions]
    return _document(state, [_with_turns(*each) for each in zip(sessions, parts, strict=True)], parts)


def _narrowed(session: Session, turns: list[Turn]) -> Session:
    """Keeps only these turns, and drops whatever also describes the others: title, `_meta` and total cost."""
    if len(turns) == len(session.turns):
        return session
    ids = {turn.id for turn in turns}
    plans = (item for turn in turns for item in turn.items if isinstance(item, Plan))
    return changed(
        session,
        turns=vector(turns),
        title=None,
        meta=None,
        background=None,
        context=session.context and changed(session.context, cost=None),
        plans=Index(
            (each.plan.plan_id, each.plan) for each in plans if not (each.removed or each.parent_tool_call_id)
        ),
        notices=vector(each for each in session.notices if each.turn_id in ids),
        activity=vector(each for each in session.activity if each.turn_id in ids),
        extensions=vector(each for each in session.extensions if each.turn_id in ids),
        _doubts=vector(each for turn in turns for each in turn.diagnostics),
    )


def _with_turns(whole: Session, part: Session) -> Data:
    """The outline of `part`, with its turns numbered as in the `whole` session."""
    return session_outline(part) | {"turns": [turn_data(whole, turn) for turn in part.turns]}


def _document(state: State, outlines: list[Data], sessions: list[Session]) -> Document:
    """Leaves out the logs that belong to no session, since they may mention any session."""
    data: Document = built(
        outline(changed(state, sessions=vector(sessions), activity=EMPTY, extensions=EMPTY))
        | {"sessions": outlines}
    )
    return data
