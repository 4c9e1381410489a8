"""The session and the turns that `--session` and `--turns` name."""

import re
from argparse import ArgumentTypeError
from collections.abc import Iterable, Sequence
from itertools import islice

from acp_timeline.reducer import Session, State, Turn

from ..files import InputError

_RANGE = re.compile(r"([1-9]\d{0,8})(?:(-)([1-9]\d{0,8})?)?")


def turn_ranges(text: str) -> list[tuple[int, int | None]]:
    ranges: list[tuple[int, int | None]] = []
    for part in text.split(","):
        found = _RANGE.fullmatch(part.strip())
        if not found or int(found[3] or found[1]) < int(found[1]):
            raise ArgumentTypeError(f"expected turns from 1 up, such as 3, 3-5, 3- or 1,4, got {text!r}")
        ranges.append((int(found[1]), None if found[2] and not found[3] else int(found[3] or found[1])))
    return ranges


def named_session(state: State, name: str, recording: str, others: Iterable[str] = ()) -> Session:
    """The session whose id is `name`, or the only one whose id starts with `name`.

    A prefix prefers a parent to its subagents, whose ids may start with the parent's id.

    `others` are the ids of a folder's sessions, for the error message.
    """
    alike = [each for each in state.sessions if name and each.id.startswith(name)]
    alike = [each for each in alike if each.parent_id is None] or alike
    if session := state.session(name) or (alike[0] if len(alike) == 1 else None):
        return session
    if alike:
        raise InputError(f"{recording}: several sessions begin with {name}: {_listed(alike)}")
    known = ", ".join(islice(others, 20)) or _listed(state.sessions)
    raise InputError(f"{recording}: no session {name}; it has: {known}")


def chosen_turns(
    state: State, named: Sequence[Session], ranges: list[tuple[int, int | None]], recording: str
) -> tuple[Session, list[Turn]]:
    sessions = named or [each for each in state.sessions if each.turns and not each.parent_id]
    if len(sessions) != 1:
        raise InputError(f"{recording}: --turns needs one --session with turns, of: {_listed(sessions)}")
    turns = sessions[0].turns
    for first, last in ranges:
        if (last or first) > len(turns):
            raise InputError(f"{recording}: no turn {last or first}; the session has {len(turns)}")
    places = {place for first, last in ranges for place in range(first - 1, last or len(turns))}
    return sessions[0], [turns[place] for place in sorted(places)]


def _listed(sessions: Iterable[Session]) -> str:
    return ", ".join([each.id for each in sessions][:20]) or "none"
