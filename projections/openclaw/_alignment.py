"""Which ACP turn each transcript turn is. A wrong pair is worse than none."""

from collections import Counter
from collections.abc import Iterator

from attrs import frozen

from acp_timeline.reducer import Session

from ._anchors import Said, Stored, said_prompts, stored_prompts, veto
from ._keys import tail_keys
from ._pairing import Pairings, TooMuchWork
from ._transcript import Transcript

# To word a rejection, only so many repeats of a prompt are looked at.
_MAX_EXPLAINED = 8


@frozen(slots=False)
class Match:
    """The ACP turn that a transcript turn is, or None. `reason` gives the grounds either way."""

    turn_id: str | None
    reason: str


def align(session: Session, transcript: Transcript, *, ends_together: bool = False) -> list[Match]:
    """One match for each of the transcript's turns.

    A pair counts if it is in every longest order-keeping pairing that no veto forbids. With
    `ends_together`, both sides are taken to end at the same prompt, and the tail key settles ties.
    """
    said, stored = list(said_prompts(session)), list(stored_prompts(transcript))
    by_key: dict[str, list[Said]] = {}
    for prompt in said:
        by_key.setdefault(prompt.key, []).append(prompt)
    counts = Counter(each.key for each in stored)
    repeated = {key for key, group in by_key.items() if len(group) > 1 or counts[key] > 1}

    try:
        pairs = {
            j: (said[i].turn_id, reason) for i, j, reason in _pairs(said, stored, repeated, ends_together)
        }
    except TooMuchWork:
        return [Match(None, "work-bound" if each.key in by_key else "no-anchor") for each in stored]
    matches = []
    for j, each in enumerate(stored):
        if j in pairs:
            turn_id, reason = pairs[j]
            matches.append(Match(turn_id, reason if turn_id else "merged-prompt"))
        else:
            matches.append(Match(None, _rejection(by_key.get(each.key, []), each, each.key in repeated)))
    return matches


def _pairs(
    said: list[Said], stored: list[Stored], repeated: set[str], ends_together: bool
) -> Iterator[tuple[int, int, str]]:
    # A prompt that one side lacks pairs with nothing, and would only add work.
    shared = {each.key for each in said} & {each.key for each in stored}
    ours = [i for i, each in enumerate(said) if each.key in shared]
    theirs = [j for j, each in enumerate(stored) if each.key in shared]
    keys = [said[i].key for i in ours], [stored[j].key for j in theirs]
    swap = len(ours) > len(theirs)
    short, long = keys[::-1] if swap else keys

    def places(a: int, b: int) -> tuple[int, int]:
        return (ours[b], theirs[a]) if swap else (ours[a], theirs[b])

    def fits(a: int, b: int) -> bool:
        i, j = places(a, b)
        return veto(said[i], stored[j], said[i].key in repeated) is None

    pairings = Pairings(short, long, fits)
    newest = (len(short) - 1, len(long) - 1)
    # The tails plainly differ unless the newest prompts pair.
    by_tail = ends_together and bool(shared) and places(*newest) == (len(said) - 1, len(stored) - 1)
    by_tail = by_tail and short[-1] == long[-1] and fits(*newest)
    in_long = {key: b for b, key in enumerate(tail_keys(long))}
    partners = [in_long.get(key, -1) for key in tail_keys(short)]

    later = (len(short), len(long))
    for k in reversed(range(pairings.size)):
        options = pairings.options(k)
        reason = "only-pairing" if len(options) == 1 else "tail-key"
        if len(options) > 1:
            proposed = {
                (a, partners[a]) for a, _ in options if by_tail and a < later[0] and partners[a] < later[1]
            }
            options = {pair for pair in proposed if pairings.allows(k, *pair)}
        if len(options) == 1:
            later = options.pop()
            yield *places(*later), reason


def _rejection(candidates: list[Said], stored: Stored, repeated: bool) -> str:
    if not candidates:
        return "no-anchor"
    vetoes = [veto(said, stored, repeated) for said in candidates[-_MAX_EXPLAINED:]]
    return f"veto-{vetoes[-1]}" if all(vetoes) and len(candidates) <= _MAX_EXPLAINED else "ambiguous"
