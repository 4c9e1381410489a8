"""Pairs each turn of the transcript with an ACP turn. A wrong pair is worse than none."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from attrs import evolve, frozen

from .masks import has_mask, originals
from .sessions import PromptedTurn
from .subsequences import Pairings, TooMuchWork
from .transcript import Transcript
from .turn_facts import CLOSE, AcpFacts, StoredFacts, acp_facts, stored_facts, was_sent_at
from .vetoes import veto

# Only this many repeats of a prompt are examined to find the reason for a rejection.
_MAX_EXPLAINED = 8
# A prompt that reached the gateway this many seconds outside a turn does not belong to that turn.
_FAR = 3


@frozen
class Pair:
    """The ACP turn for one transcript turn, or None. `reason` says why it was paired or why it was not.

    `may_be_ours` is true for an unpaired turn that could be one of the ACP prompts that are also unpaired.
    """

    prompted: PromptedTurn | None
    reason: str
    may_be_ours: bool = False


def pair_turns(
    prompts: Iterable[PromptedTurn], transcript: Transcript, ends_together: bool | None
) -> list[Pair]:
    """Returns one `Pair` for each turn of the transcript.

    A pair is accepted if it appears in every longest order-keeping pairing that no veto forbids. If both
    sides end at the same prompt, ties are settled by counting equal prompts from the end (the tail key).
    `ends_together=None` assumes that they do, unless the data suggests otherwise.
    """
    acp = acp_facts(prompts)
    stored = list(stored_facts(transcript, for_a_load=any(each.replayed for each in acp)))
    from_start = transcript.is_from_start
    is_window = ends_together is None if from_start is None else not from_start
    try:
        pairs = _Alignment(acp, stored, is_window).pairs(ends_together)
        return _prefer_existing_turns(pairs, acp, stored, is_window)
    except TooMuchWork:
        keys = {each.key for each in acp}
        bounded = (each.key in keys or has_mask(each.key) for each in stored)
        return [Pair(None, "work-bound", True) if each else Pair(None, "no-anchor") for each in bounded]


def _prefer_existing_turns(
    pairs: list[Pair], acp: list[AcpFacts], stored: list[StoredFacts], is_window: bool
) -> list[Pair]:
    """Prefers an existing turn to a duplicate that a reload added.

    A reload can change a turn so much that the timeline has it twice. So the turns are paired again without
    those that reloads added. A pair from this second pass wins if its times agree, or if its turn is older
    than the reload and the transcript has all its old turns.
    """
    first_sent = min((each.generation for each in acp if not each.replayed), default=math.inf)
    added = {each.generation for each in acp if each.replayed and each.generation > first_sent}
    if not added:
        return pairs
    reloaded = min(added)
    existing = [each for each in acp if not (each.replayed and each.generation in added)]
    older = {each.prompted for each in existing if not is_window and each.generation < reloaded}
    sure = {}
    for j, pair in enumerate(_Alignment(existing, stored, is_window).pairs(False)):
        prompted = pair.prompted
        if prompted and (prompted in older or was_sent_at(prompted.turn, stored[j].received or 0)):
            sure[j] = pair
    taken = {pair.prompted for pair in sure.values()}
    return [
        sure.get(j) or (Pair(None, "ambiguous") if each.prompted in taken else each)
        for j, each in enumerate(pairs)
    ]


class _Alignment:
    """Pairs ACP turns with stored turns. `is_window` means that the transcript lacks its oldest records."""

    def __init__(self, acp: list[AcpFacts], stored: list[StoredFacts], is_window: bool) -> None:
        same = _joined(originals((each.key for each in stored), (each.key for each in acp)))
        self._acp = [evolve(each, key=same[each.key]) if each.key in same else each for each in acp]
        self._stored = [evolve(each, key=same[each.key]) if each.key in same else each for each in stored]
        self._is_window = is_window
        keys = [each.key for each in self._acp], [each.key for each in self._stored]
        self._repeated = {key for side in keys for key, count in Counter(side).items() if count > 1}
        self._pairings = Pairings(*keys, self._fits)

    def pairs(self, ends_together: bool | None) -> list[Pair]:
        found = {j: (i, reason) for i, j, reason in self._certain(ends_together)}
        in_order = sorted((i, j) for j, (i, _) in found.items())
        if self._is_window and not ends_together and self._has_a_hole(in_order):
            found = {j: each for j, each in found.items() if self._stands_alone(each[0], j)}
        mistimed = self._mistimed({j: i for j, (i, _) in found.items()})
        paired = {i for i, _ in found.values()}
        every, unpaired = _by_key(self._acp), _by_key(x for i, x in enumerate(self._acp) if i not in paired)
        pairs = []
        for j, stored in enumerate(self._stored):
            if j not in found:
                vetoes, open_ones = (
                    self._vetoes(each.get(stored.key, []), stored) for each in (every, unpaired)
                )
                may_be_ours = any(each not in ("text", "time", "reset") for each in open_ones)
                pairs.append(Pair(None, _rejection(vetoes), may_be_ours))
            elif j in mistimed:
                pairs.append(Pair(None, "veto-time"))
            else:
                prompted, reason = self._acp[found[j][0]].prompted, found[j][1]
                pairs.append(Pair(prompted, reason) if prompted else Pair(None, "merged-prompt", True))
        return pairs

    def _fits(self, i: int, j: int) -> bool:
        return veto(self._acp[i], self._stored[j], self._acp[i].key in self._repeated) is None

    def _vetoes(self, candidates: list[AcpFacts], stored: StoredFacts) -> list[str | None]:
        """The veto against each candidate. A leading None stands for those that were not examined."""
        vetoes = [veto(each, stored, stored.key in self._repeated) for each in candidates[-_MAX_EXPLAINED:]]
        return [None, *vetoes] if len(candidates) > _MAX_EXPLAINED else vetoes

    def _certain(self, ends_together: bool | None) -> Iterator[tuple[int, int, str]]:
        pairings = self._pairings
        proposed = _tail_pairs(self._acp, self._stored) if self._tails_agree(ends_together) else {}
        later = (len(self._acp), len(self._stored))
        for k in reversed(range(pairings.size)):
            options = pairings.options(k)
            reason = "only-pairing" if len(options) == 1 else "tail-key"
            if len(options) > 1:
                ties = {proposed.get(end) for i, j in options for end in (("acp", i), ("stored", j))}
                options = {
                    tie
                    for tie in ties
                    if tie and tie[0] < later[0] and tie[1] < later[1] and pairings.allows(k, *tie)
                }
            if len(options) == 1:
                later = options.pop()
                yield *later, reason

    def _tails_agree(self, ends_together: bool | None) -> bool:
        if ends_together is False or not self._pairings.size:
            return False
        acp, stored = self._acp[-1], self._stored[-1]
        if acp.key != stored.key or not self._fits(-1, -1):
            return False
        if ends_together:
            return True
        if acp.prompted and acp.prompted.turn.started_at and stored.received:
            return was_sent_at(acp.prompted.turn, stored.received)
        # A stored turn that ACP lacks means that another client writes here, or that the recording stopped
        # early. If the transcript has its first record, any turns that it lacks must be the newest ones.
        return self._pairings.size == len(self._stored) and self._is_window

    def _has_a_hole(self, pairs: list[tuple[int, int]]) -> bool:
        """Whether, between two pairs, the transcript lacks a turn that must have been stored.

        That is a sign that a window was paired at the wrong offset, for example because it goes on after the
        end of the recording.
        """
        return any(
            sum(not each.may_not_be_stored for each in self._acp[i + 1 : next_i]) > next_j - j - 1
            for (i, j), (next_i, next_j) in pairwise(pairs)
        )

    def _stands_alone(self, i: int, j: int) -> bool:
        """Whether a pair is certain without its neighbours: the prompt is unique, or the times agree."""
        acp, received = self._acp[i], self._stored[j].received
        if acp.key not in self._repeated or (received and acp.not_before and acp.updated):
            return True
        return bool(acp.prompted and received and was_sent_at(acp.prompted.turn, received))

    def _mistimed(self, pairs: dict[int, int]) -> set[int]:
        """The stored turns whose time is outside their ACP turn.

        Empty unless at least half of the timed pairs show that the two clocks agree.
        """
        timed = [
            (j, prompted.turn, received)
            for j, i in pairs.items()
            if (prompted := self._acp[i].prompted) and prompted.turn.started_at
            if (received := self._stored[j].received)
        ]
        close = sum(abs(received - (turn.started_at or 0)) <= CLOSE for _, turn, received in timed)
        if close * 2 < len(timed):
            return set()
        return {j for j, turn, received in timed if not was_sent_at(turn, received, slack=_FAR)}


def _joined(fitting: dict[str, list[str]]) -> dict[str, str]:
    """Maps a masked text, each plain text that it fits, and their other masked forms to one shared key."""
    neighbours: dict[str, list[str]] = {}
    for masked, plain in fitting.items():
        for text in plain:
            neighbours.setdefault(masked, []).append(text)
            neighbours.setdefault(text, []).append(masked)
    keys: dict[str, str] = {}
    for first in neighbours:
        waiting = [first]
        while waiting:
            if (text := waiting.pop()) not in keys:
                keys[text] = first
                waiting += neighbours[text]
    return keys


def _by_key(sides: Iterable[AcpFacts]) -> dict[str, list[AcpFacts]]:
    found: dict[str, list[AcpFacts]] = {}
    for side in sides:
        found.setdefault(side.key, []).append(side)
    return found


def _tail_pairs(acp: list[AcpFacts], stored: list[StoredFacts]) -> dict[tuple[str, int], tuple[int, int]]:
    """The pairs with equal tail keys, indexed by both ends.

    Counting back stops at a prompt that may never have been stored.
    """
    places = {key: j for j, key in enumerate(_tail_keys([each.key for each in stored]))}
    last_unsure = {each.key: i for i, each in enumerate(acp) if each.may_not_be_stored}
    keys = enumerate(_tail_keys([each.key for each in acp]))
    pairs = [(i, places[key]) for i, key in keys if key in places and i > last_unsure.get(key[0], -1)]
    return {end: (i, j) for i, j in pairs for end in (("acp", i), ("stored", j))}


def _tail_keys(texts: Sequence[str]) -> list[tuple[str, int]]:
    """Each text with its repeat number, counted from the end. The newest is 1."""
    seen: Counter[str] = Counter()
    keys = []
    for text in reversed(texts):
        seen[text] += 1
        keys.append((text, seen[text]))
    return keys[::-1]


def _rejection(vetoes: list[str | None]) -> str:
    if not vetoes:
        return "no-anchor"
    return f"veto-{vetoes[-1]}" if all(vetoes) else "ambiguous"
