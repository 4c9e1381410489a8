"""Checks that a reducer agrees with itself: laws 1, 4 and 5, using only its outlines."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from ..outlines import Outline
from ..scenes.stage import written
from .asking import Asker
from .report import Finding
from .traffic import (
    Moves,
    Writing,
    by_character,
    in_other_session,
    in_two_sessions,
    shrunk,
    with_senders,
)

# Two outlines that must be equal. One is None if the adapter failed, which has its own finding.
_Pair: TypeAlias = tuple[Outline | None, Outline | None]


def determinism(asker: Asker, version: int, conversations: Iterable[Moves]) -> list[Finding]:
    def pair(moves: Moves) -> _Pair:
        return asker.shown(moves), asker.shown(moves, again=True)

    summary = "The same conversation gives two different outlines."
    return _first("unstable", summary, pair, written, version, conversations)


def chunking(asker: Asker, version: int, conversations: Iterable[Moves]) -> list[Finding]:
    def pair(moves: Moves) -> _Pair:
        return asker.shown(moves), asker.shown(moves, by_character)

    summary = (
        "How text is cut into chunks changes what is shown. Expected is its own outline of the uncut text."
    )
    return _first("chunking", summary, pair, by_character, version, conversations)


def independence(
    asker: Asker, version: int, conversations: Iterable[Moves], given: set[str]
) -> list[Finding]:
    def pair(moves: Moves) -> _Pair:
        first, second = asker.shown(moves), asker.shown(moves, in_other_session)
        together = asker.shown(moves, in_two_sessions)
        if first is None or second is None or together is None:
            return None, None
        alone = first | second
        if "sessions" in given:
            return alone, together
        # The adapter shows only one session, which may be either of the two.
        return {session: alone.get(session, []) for session in together}, together

    # A restart ends the other session's turn too.
    without_restarts = ([move for move in moves if move[0] != "restart"] for moves in conversations)
    summary = "One session's traffic changes another. Expected is its own outline of each session alone."
    return _first("sessions-mix", summary, pair, in_two_sessions, version, without_restarts)


def _first(
    code: str,
    summary: str,
    pair: Callable[[Moves], _Pair],
    write: Writing,
    version: int,
    conversations: Iterable[Moves],
) -> list[Finding]:
    """A finding for the first conversation on which the two outlines differ, after shrinking it."""
    found: list[Finding] = []

    def fails(moves: Moves) -> bool:
        expected, got = pair(moves)
        if expected is None or got is None or _filled(expected) == _filled(got):
            return False
        # Record the finding now, because an unstable reducer may not fail a second time.
        found[:] = [Finding(code, "law", summary, with_senders(write(moves, version)), expected, got)]
        return True

    if (failing := next(filter(fails, conversations), None)) is not None:
        shrunk(failing, fails, guess=1)
    return found


def _filled(outline: Outline) -> Outline:
    return {session: turns for session, turns in outline.items() if turns}
