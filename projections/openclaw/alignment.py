"""Which ACP turn each transcript turn is. A wrong pair is worse than none."""

from collections import Counter
from collections.abc import Iterable, Iterator

from attrs import frozen

from acp_timeline.reducer import Session

from .anchors import Said, Stored, said_prompts, stored_prompts
from .keys import tail_keys
from .pairing import Pairings, TooMuchWork
from .sessions import Asked, prompts_in_order
from .transcript import Transcript
from .vetoes import veto

# To word a rejection, only so many repeats of a prompt are looked at.
_MAX_EXPLAINED = 8


@frozen
class Match:
    """The ACP turn that a transcript turn is, or None. `reason` gives the grounds either way."""

    turn_id: str | None
    reason: str


@frozen
class Pair:
    """A `Match` that says which session's turn it is."""

    asked: Asked | None
    reason: str


def align(session: Session, transcript: Transcript, *, ends_together: bool = False) -> list[Match]:
    """One match for each of the transcript's turns.

    A pair counts if it is in every longest order-keeping pairing that no veto forbids. With
    `ends_together`, both sides are taken to end at the same prompt, and the tail key settles ties.
    """
    pairs = pair_turns(prompts_in_order([session]), transcript, ends_together)
    return [Match(each.asked.turn.id if each.asked else None, each.reason) for each in pairs]


def pair_turns(prompts: Iterable[Asked], transcript: Transcript, ends_together: bool) -> list[Pair]:
    said = list(said_prompts(prompts))
    stored = list(stored_prompts(transcript, for_a_load=any(each.replayed for each in said)))
    by_key: dict[str, list[Said]] = {}
    for prompt in said:
        by_key.setdefault(prompt.key, []).append(prompt)
    counts = Counter(each.key for each in stored)
    repeated = {key for key, group in by_key.items() if len(group) > 1 or counts[key] > 1}

    try:
        pairs = {j: (said[i].asked, reason) for i, j, reason in _pairs(said, stored, repeated, ends_together)}
    except TooMuchWork:
        return [Pair(None, "work-bound" if each.key in by_key else "no-anchor") for each in stored]
    matches = []
    for j, each in enumerate(stored):
        if j in pairs:
            asked, reason = pairs[j]
            matches.append(Pair(asked, reason if asked else "merged-prompt"))
        else:
            matches.append(Pair(None, _rejection(by_key.get(each.key, []), each, each.key in repeated)))
    return matches


def _pairs(
    said: list[Said], stored: list[Stored], repeated: set[str], ends_together: bool
) -> Iterator[tuple[int, int, str]]:
    def fits(i: int, j: int) -> bool:
        return veto(said[i], stored[j], said[i].key in repeated) is None

    pairings = Pairings([each.key for each in said], [each.key for each in stored], fits)
    # The tails plainly differ unless the newest prompts pair.
    by_tail = ends_together and pairings.size and said[-1].key == stored[-1].key and fits(-1, -1)
    proposed = _tail_pairs(said, stored) if by_tail else {}
    later = (len(said), len(stored))
    for k in reversed(range(pairings.size)):
        options = pairings.options(k)
        reason = "only-pairing" if len(options) == 1 else "tail-key"
        if len(options) > 1:
            ties = {proposed.get(end) for i, j in options for end in (("said", i), ("stored", j))}
            options = {
                tie
                for tie in ties
                if tie and tie[0] < later[0] and tie[1] < later[1] and pairings.allows(k, *tie)
            }
        if len(options) == 1:
            later = options.pop()
            yield *later, reason


def _tail_pairs(said: list[Said], stored: list[Stored]) -> dict[tuple[str, int], tuple[int, int]]:
    """The pairs with equal tail keys, by either end. Counting stops at a prompt that may not be stored."""
    places = {key: j for j, key in enumerate(tail_keys([each.key for each in stored]))}
    last_unsure = {each.key: i for i, each in enumerate(said) if each.broken_off}
    keys = enumerate(tail_keys([each.key for each in said]))
    pairs = [(i, places[key]) for i, key in keys if key in places and i > last_unsure.get(key.text, -1)]
    return {end: (i, j) for i, j in pairs for end in (("said", i), ("stored", j))}


def _rejection(candidates: list[Said], stored: Stored, repeated: bool) -> str:
    if not candidates:
        return "no-anchor"
    vetoes = [veto(said, stored, repeated) for said in candidates[-_MAX_EXPLAINED:]]
    return f"veto-{vetoes[-1]}" if all(vetoes) and len(candidates) <= _MAX_EXPLAINED else "ambiguous"
