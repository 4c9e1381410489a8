"""Finds the new turns that are a retried or edited form of an existing turn.

This affects only turn ids. A variant must take no number, because saved journals refer to later turns by id.
"""

from collections.abc import Sequence
from itertools import pairwise

from ..containers.text_diff import likeness
from ..numbering import is_variant
from .evidence import Marks

# How many existing turns to search for one that is similar.
_REACH = 50


def variants(existing: Sequence[Marks], resent: Sequence[Marks], pairs: dict[int, int]) -> set[int]:
    """The unmatched resent turns that stand in the place of a similar, unmatched existing turn."""
    found: set[int] = set()
    matched = set(pairs.values())
    for (b0, a0), (b1, a1) in pairwise([(-1, -1), *sorted(pairs.items()), (len(resent), len(existing))]):
        last, replies = a0, set[str]()
        for b in range(b0 + 1, b1):
            spare = (a for a in range(last + 1, min(a1, last + _REACH)) if a not in matched)
            if (a := next((a for a in spare if _is_similar(existing[a], resent[b])), None)) is not None:
                last, replies = a, set(existing[a].reply_lines)
            elif replies.isdisjoint(resent[b].reply_lines):
                continue
            replies -= set(resent[b].reply_lines)
            found.add(b)
    return found


def _is_similar(old: Marks, new: Marks) -> bool:
    if is_variant(old.turn.id):
        return False
    if (old.turn.prompt and old.prompt == new.prompt) or not set(old.ids).isdisjoint(new.ids):
        return True
    if (len(old.reply) >= 24 and old.reply == new.reply) or (
        len(old.prompt) >= 8 and new.prompt.endswith(old.prompt)
    ):
        return True
    if not (old.reply and new.reply):
        return _overlap(old.prompt, new.prompt, 1)
    return _overlap(old.prompt, new.prompt, 0.75) and _overlap(old.reply, new.reply, 0.75)


def _overlap(one: str, other: str, least: float) -> bool:
    short, long = sorted((one, other), key=len)
    return bool(short) and (short in long or (least < 1 and likeness(short[:200], long[:2000]) >= least))
