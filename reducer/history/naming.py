"""The ids of a reload's new turns, and the numbers of the turns that follow them.

Stored journals name turns by id, so a change to these rules would move applications' events to other turns.
"""

from bisect import bisect_left

from msgspec.structs import replace

from ..items import Prompt
from ..numbering import Numbering, generation_and_number, turn_id, variant_id
from ..placing import find_message
from ..state import Session
from ..turns import next_number
from .plan import MergePlan


def after_load(session: Session, resent: Session, plan: MergePlan) -> tuple[dict[int, str], Numbering]:
    """Each new turn keeps the number of its place in the reload. A variant uses up no number."""
    ids = {index: resent.turns[index].id for index in plan.new}
    for index in plan.variants:
        ids[index] = variant_id(ids[index])
        while session.turn(ids[index]):
            ids[index] = variant_id(ids[index])
    old = session._numbering
    return ids, replace(
        old,
        offset=old.offset - len(plan.variants),
        least=max(plan.new.keys() - plan.variants, default=-1) + 1,
        used_generation=session.generation if len(plan.new) > len(plan.variants) else old.used_generation,
    )


def after_read(session: Session, resent: Session, plan: MergePlan) -> tuple[dict[int, str], Numbering]:
    """A read begins no generation. Each resent turn uses up a number, unless its prompt's id is known."""
    known = [
        index
        for index in sorted(plan.repeats)
        if (prompt := resent.turns[index].prompt) and find_message(session, (Prompt, prompt.message_id))
    ]
    ids = {}
    for index in plan.new:
        generation, number = generation_and_number(resent.turns[index].id)
        ids[index] = turn_id(generation, number - bisect_left(known, index))
    old = session._numbering
    return ids, replace(
        old,
        offset=old.offset + len(plan.repeats) - len(known),
        least=next_number(resent) - len(known),
        used_generation=session.generation,
    )
