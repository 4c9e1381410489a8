"""For a view that is kept up to date: which turns changed, and the data to draw one of them again."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar, cast

from acp_timeline.events import Notice, Request, Response
from acp_timeline.reducer import Session, State, Subagent, Turn
from acp_timeline.reducer.containers.vector import changed_places
from acp_timeline.reducer.family import lineage, with_subagents

from ..document.export import session_outline, turn_data
from ..document.lazy import built
from ..document.types import Document

T = TypeVar("T")
# The keys of a session that no view draws, and that can be large.
UNDRAWN = dict.fromkeys(("extensions", "available_commands", "config_options", "plans"), ())


def changed_turns(old: State, new: State) -> list[tuple[str, str]]:
    """The session id and turn id of each turn that may look different in `new`.

    A change in a subagent's work is reported as a change in the turn that the subagent works for.
    """
    return list(dict.fromkeys(work[-1] for work in changed_work(old, new)))


def changed_work(old: State, new: State) -> Iterator[list[tuple[str, str]]]:
    """For each turn that changed: its ids, then the ids of the turn that it works for, and so on."""
    for session in changed_sessions(old, new):
        for turn in _changed_in(old.session(session.id) or Session(session.id), session):
            yield list(_with_parents(new, session, turn))


def changed_sessions(old: State, new: State, also: Iterable[str] = ()) -> list[Session]:
    """The sessions that changed, and the named ones."""
    ids = dict.fromkeys(
        [*(new.sessions[place].id for place in changed_places(old.sessions, new.sessions)), *also]
    )
    return [session for name in ids if (session := new.session(name))]


def has_new_asides(old: Session, new: Session) -> bool:
    return new.notices is not old.notices or any(map(_is_failure, _changed(old.activity, new.activity)))


def _changed_in(old: Session, new: Session) -> Iterator[Turn]:
    # Paths are shown relative to the cwd.
    yield from _changed(old.turns, new.turns) if old.cwd == new.cwd else new.turns
    logged: list[Notice | Request | Response] = [
        *(() if new.parent_id is None else _changed(old.notices, new.notices)),
        *filter(_is_failure, _changed(old.activity, new.activity)),
    ]
    for each in logged:
        if turn := new.turn(each.turn_id) if each.turn_id else None:
            yield turn
        elif new.parent_id is not None:  # A subagent's entries outside any turn are shown in its first.
            yield from new.turns[:1]


def _changed(old: Sequence[T], new: Sequence[T]) -> list[T]:
    return [new[place] for place in changed_places(old, new)]


def _with_parents(state: State, session: Session, turn: Turn) -> Iterator[tuple[str, str]]:
    yield session.id, turn.id
    for parent in islice(lineage(state, session.id), 1, None):
        if not (turn.parent_turn_id and (parent_turn := parent.turn(turn.parent_turn_id))):
            return
        turn = parent_turn
        yield parent.id, turn.id


def _is_failure(call: Request | Response) -> bool:
    return isinstance(call, Response) and call.error is not None


def excerpt(state: State, session: Session, turns: Sequence[Turn]) -> Document:
    """These turns and their subagents' work, with the session first. No other turn is built."""
    sessions = []
    for name, runs in with_subagents(state, session, turns).items():
        owner = state.session(name) or session
        ids: set[str | None] = {run.id for run in runs}
        if runs[0] is owner.turns[0]:
            ids.add(None)
        parts = {
            "turns": [],
            "notices": [each for each in owner.notices if each.turn_id in ids],
            "activity": [each for each in owner.activity if each.turn_id in ids and _is_failure(each)],
        }
        data = built(session_outline(owner) | UNDRAWN | parts)
        sessions.append(data | {"turns": [turn_data(owner, run) for run in runs]})
    # A message between sessions may name a subagent that was started in an earlier turn.
    items = (item for each in sessions for turn in each["turns"] for item in turn["items"])
    if any("route" in item for item in items):
        pointers = (item for turn in session.turns for item in turn.items if isinstance(item, Subagent))
        sessions[0]["subagents"] = [built(each) for each in pointers]
    return cast(Document, {"sessions": sessions})
