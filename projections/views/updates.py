"""For a view that is kept up to date: which turns changed, and the data to draw one of them again."""

from collections.abc import Iterator, Sequence
from typing import cast

from acp_timeline.events import Notice, Request, Response
from acp_timeline.reducer import Session, State, Turn
from acp_timeline.reducer.containers.vector import changed_places
from acp_timeline.reducer.family import with_subagents

from ..document.derived import Directives
from ..document.export import session_outline, turn_row
from ..document.lazy import built
from ..document.types import Document

# The keys of a session that no view draws, and that can be large.
UNDRAWN = dict.fromkeys(("extensions", "available_commands", "config_options", "plans"), ())


def changed_turns(old: State, new: State) -> list[tuple[str, str]]:
    """The session id and turn id of each turn that may look different in `new`.

    A change in a subagent's work is reported as a change in the turn that the subagent works for.
    """
    found: dict[tuple[str, str], None] = {}
    for place in changed_places(old.sessions, new.sessions):
        session = new.sessions[place]
        for turn in _changed_in(old.session(session.id) or Session(session.id), session):
            found[_top_turn(new, session, turn)] = None
    return list(found)


def _changed_in(old: Session, new: Session) -> Iterator[Turn]:
    is_renamed = old.cwd != new.cwd  # Paths are shown relative to it.
    places = range(len(new.turns)) if is_renamed else changed_places(old.turns, new.turns)
    yield from (new.turns[place] for place in places)
    logged: list[Notice | Request | Response] = [
        *(new.notices[place] for place in changed_places(old.notices, new.notices) if new.parent_id),
        *filter(_is_failure, (new.activity[place] for place in changed_places(old.activity, new.activity))),
    ]
    for each in logged:
        if turn := new.turn(each.turn_id) if each.turn_id else None:
            yield turn
        elif new.parent_id:  # What a subagent logs between its runs is shown with the first.
            yield from new.turns[:1]


def _top_turn(state: State, session: Session, turn: Turn) -> tuple[str, str]:
    while session.parent_id is not None and (parent := state.session(session.parent_id)):
        if not (turn.parent_turn_id and (parent_turn := parent.turn(turn.parent_turn_id))):
            break
        session, turn = parent, parent_turn
    return session.id, turn.id


def _is_failure(call: Request | Response) -> bool:
    return isinstance(call, Response) and call.error is not None


def excerpt(state: State, session: Session, turns: Sequence[Turn]) -> Document:
    """These turns and their subagents' work, with the session first. No other turn is built."""
    sessions = []
    for name, runs in ({session.id: turns} | with_subagents(state, session, turns)).items():
        owner = state.session(name) or session
        ids = {None if owner is session or run is owner.turns[0] else run.id for run in runs}
        ids |= {run.id for run in runs}
        places = (owner.place_of(run.id) or 0 for run in runs)
        parts = {
            "turns": [turn_row(owner.turns, place, Directives.of(owner)) for place in places],
            "notices": [each for each in owner.notices if each.turn_id in ids],
            "activity": [each for each in owner.activity if each.turn_id in ids and _is_failure(each)],
        }
        sessions.append(built(session_outline(owner) | UNDRAWN | parts))
    return cast(Document, {"sessions": sessions})
