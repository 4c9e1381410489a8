"""Which turns hold a session's work, each once. A reload tells old turns again, without tokens or times."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from acp_timeline.reducer.internals import generation_and_place


class Mark(NamedTuple):
    """What decides of a turn. It is `heard` if its prompt came from the agent, and not from the client."""

    id: str
    replayed: bool
    heard: bool
    answered: bool


def worked_places(marks: Sequence[Mark]) -> list[tuple[int, int]]:
    """The live turns, and the history that the first of them began on.

    Each has its own place and that of its ending, which is in the replay if a reload came in mid-turn.
    """
    retold = list(_retold(marks))
    first_live = retold.index(False) if False in retold else len(marks)
    history = generation_and_place(marks[first_live - 1].id)[0] if first_live else None
    endings: dict[int, int] = {}
    running: dict[int, int] = {}
    for place, mark in enumerate(marks):
        generation, number = generation_and_place(mark.id)
        if not retold[place] or generation == history:
            endings[place] = place
            running = {} if mark.answered else {number: place}
        elif mark.answered and number in running:
            endings[running.pop(number)] = place
    return list(endings.items())


def _retold(marks: Sequence[Mark]) -> Iterator[bool]:
    """History that comes after the load's answer is not marked, but opens its generation all the same."""
    generation, is_history = 0, False
    for mark in marks:
        before, generation = generation, generation_and_place(mark.id)[0]
        may_be = is_history or generation != before
        is_history = mark.replayed or (may_be and mark.heard and not mark.answered)
        yield is_history
