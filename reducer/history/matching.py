"""Pairs a reload's turns with the existing ones, in order, so that the evidence in total is strongest."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Container, Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ..containers.text_diff import compare
from .evidence import (
    NONE,
    WEAK,
    Habits,
    Marks,
    StableIds,
    adds_nothing,
    is_same_call,
    may_grow,
    strength,
    unknown_calls,
    without_context,
)

# A landmark is a pair of turns that a quick diff matches. A resent turn is looked for up to `_SLACK` turns
# beyond the landmarks around it, and up to `_REACH` turns from its expected place.
_SLACK, _REACH = 2, 50
# Landmarks are unreliable among repeated turns, so a short reload gets more slack, up to this many pairs.
_BUDGET = 1000


class Match(NamedTuple):
    """`pairs` maps a resent turn's index to that of the existing turn that it repeats, wholly or in part."""

    pairs: dict[int, int]
    stable_ids: StableIds


def match(
    existing: Sequence[Marks],
    resent: Sequence[Marks],
    stable_ids: StableIds = (),
    foreign: Container[int] = (),
    favoured: Container[int] = (),
) -> Match:
    """Pair the turns. Another session ran the `foreign` resent turns, so they never match a live turn.

    Between existing turns that fit equally well, a `favoured` one wins.
    """
    existing = [*(one._replace(next_reply=other.reply) for one, other in pairwise(existing)), *existing[-1:]]
    habits = Habits(_stable_ids(existing, resent, stable_ids), any(turn.calls for turn in resent))

    def judge(a: int, b: int) -> int:
        turn = existing[a].turn
        if b in foreign and not turn.replayed:
            return NONE
        # A turn from an earlier reload may have been running then, but only if it was the last.
        is_open = may_grow(turn) and (turn.cut_off or not turn.ended or a == len(existing) - 1)
        return strength(existing[a], resent[b], habits, is_open=is_open)

    rows = (
        [
            (a, b, weight + _has_context(resent[b]) + (a in favoured))
            for a in places
            if (weight := judge(a, b))
        ]
        for b, places in _candidates(existing, resent, habits)
    )
    pairs = _strongest_chain(rows)
    # A cut-off turn fits almost any turn with its prompt, so the match also needs a neighbour that matches.
    worked = [
        a
        for a, each in enumerate(existing)
        if each.turn.items and not (each.turn.undone or each.turn.cut_off)
    ]
    matched = set(pairs.values())
    for b, a in list(pairs.items()):
        if existing[a].turn.cut_off and b - 1 not in pairs and judge(a, b) == WEAK:
            following = worked[bisect_right(worked, a) :][:1]
            if not (matched.issuperset(following) or adds_nothing(existing[a], resent[b], habits)):
                del pairs[b]
    return Match(_with_parts(existing, resent, pairs, habits), habits.stable_ids)


def opening(turn: Marks) -> tuple[str, str]:
    """The end of the prompt and the start of the reply, which survive most of what a reload does."""
    return without_context(turn.prompt)[-64:], "".join(turn.reply_lines[:1])[:32]


def _has_context(turn: Marks) -> bool:
    """Whether the prompt starts with context, which agents add to a client's prompts but not to others."""
    return turn.prompt.startswith("[")


def _stable_ids(existing: Sequence[Marks], resent: Sequence[Marks], known: StableIds) -> StableIds:
    """The kinds of id that stayed the same at least as often as they changed, in turns with the same text."""
    ids: dict[Hashable, dict[tuple[str, str], bool]] = {}
    for turn in existing:
        ids.setdefault((opening(turn), turn.reply), {}).update(dict.fromkeys(turn.ids, turn.turn.replayed))
    kinds = {text: {(kind, replayed) for (kind, _), replayed in each.items()} for text, each in ids.items()}
    kept, lost = Counter(known), Counter[tuple[str, bool]]()
    for turn in resent:
        text = opening(turn), turn.reply
        shared = {(each[0], ids[text][each]) for each in turn.ids if each in ids.get(text, ())}
        changed = {kind for kind, _ in turn.ids} - {kind for kind, _ in shared}
        kept.update(shared)
        lost.update(each for each in kinds.get(text, ()) if each[0] in changed)
    return tuple(sorted(each for each in kept if kept[each] >= lost[each]))


def _candidates(
    existing: Sequence[Marks], resent: Sequence[Marks], habits: Habits
) -> Iterator[tuple[int, list[int]]]:
    """The existing turns to try for each resent one. A quick diff gives landmarks that keep these few."""
    shared = {each for turn in existing for each in turn.ids} & {each for turn in resent for each in turn.ids}
    kinds = {kind for kind, _ in habits.stable_ids}
    stable = {each for each in shared if each[0] in kinds}
    slack = max(_SLACK, _BUDGET // max(len(resent), 1) // 2)
    keys = (
        [min(stable.intersection(turn.ids), default=None) or opening(turn) for turn in side]
        for side in (existing, resent)
    )
    landmarks = [pair for span in compare(*keys) if span.equal for pair in zip(span.a, span.b, strict=True)]
    for (a0, b0), (a1, b1) in pairwise([(-1, -1), *landmarks, (len(existing), len(resent))]):
        low, high = max(a0 - slack, 0), min(a1 + slack + 1, len(existing))
        for b in range(b0 + 1, min(b1 + 1, len(resent))):
            expected = (a0 + b - b0, a1 + b - b1)
            near = {a for at in expected for a in range(max(at - _REACH, low), min(at + _REACH, high))}
            yield b, sorted(near)


def _strongest_chain(rows: Iterator[list[tuple[int, int, int]]]) -> dict[int, int]:
    """The order-preserving set of pairs with the greatest total weight. Each row is for one resent turn."""
    # The best chains so far, as linked lists. They are sorted both by last existing turn and by total.
    ends, totals = [-1], [0]
    chains: list[Any] = [None]
    for row in rows:
        for a, b, weight in reversed(row):  # Backwards, so that no pair extends another of its own row.
            at = bisect_left(ends, a)
            total = totals[at - 1] + weight
            if at == len(ends) or ends[at] > a or totals[at] < total:
                beaten = slice(at, bisect_right(totals, total))
                ends[beaten], totals[beaten], chains[beaten] = [a], [total], [(a, b, chains[at - 1])]
    pairs, chain = {}, chains[-1]
    while chain:
        a, b, chain = chain
        pairs[b] = a
    return pairs


def _with_parts(
    existing: Sequence[Marks], resent: Sequence[Marks], pairs: dict[int, int], habits: Habits
) -> dict[int, int]:
    """Add the resent turns that are a later part of an existing turn, as steering is, or are out of order."""
    by_id = {each: a for a, turn in enumerate(existing) for each in turn.ids}
    found: dict[int, int] = {}
    # The turn that was matched last, and those of its texts that have not been resent yet.
    last, unsent = 0, set[str]()
    for b, turn in enumerate(resent):
        named = next((by_id[each] for each in turn.ids if each in by_id), None)
        if b in pairs:
            a = pairs[b]
        elif named is not None and _is_named_part(existing[named], turn):
            a = named
        elif unsent and _is_next_part(existing[last], turn, unsent, habits):
            a = last
        else:
            continue
        if a != last or not found:
            last, unsent = a, {*existing[a].reply_lines, *existing[a].steering}
        unsent -= {turn.prompt, *turn.reply_lines}
        found[b] = a
    return found


def _is_named_part(old: Marks, new: Marks) -> bool:
    """Whether `new` is a part of `old`. A shared id is not enough, as a restarted agent may reuse ids."""
    calls = {call.id: call for call in old.calls}
    if not all(is_same_call(calls.get(call.id), call) for call in new.calls):
        return False
    shared = sum(len(line) for line in new.reply_lines if line in old.reply)
    return shared == len(new.reply) if new.calls else 2 * shared >= len(new.reply)


def _is_next_part(old: Marks, new: Marks, unsent: set[str], habits: Habits) -> bool:
    if new.prompt in unsent and new.prompt in old.steering:
        return may_grow(old.turn) or adds_nothing(old, new, habits) or not set(old.ids).isdisjoint(new.ids)
    return bool(new.reply) and unsent.issuperset(new.reply_lines) and not unknown_calls(old, new)
