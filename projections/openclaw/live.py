"""Recovers files for some turns of a running conversation, whose transcript may lag behind ACP."""

from collections.abc import Collection, Iterable, Sequence, Set
from typing import Any

from attrs import frozen

from acp_timeline.reducer import Session, Turn

from .alignment import pair_turns
from .masks import stands_for
from .prompts import bare_text, normalize, prompt_text
from .recovery import Decision, decide, transcript_of
from .sessions import PromptedTurn, groups, sent_prompts
from .transcript import StoredTurn, Transcript
from .turn_facts import may_be_queued, was_sent_at


@frozen
class Baseline:
    """The prompts that had been sent at one moment, and the ids of the user records stored by then."""

    prompt_ids: Set[tuple[str, str]]
    record_ids: Set[str]


@frozen
class TurnRecovery:
    """The result for one turn. `reason` says why it matched, or why it did not."""

    matched: bool
    reason: str
    decisions: tuple[Decision, ...] = ()
    # What the transcript still lacks: a task's report, or the reply to a prompt that may be queued.
    awaits_report: bool = False
    awaits_reply: bool = False

    @property
    def is_settled(self) -> bool:
        return self.matched and not (self.awaits_report or self.awaits_reply)


def baseline_of(sharing: Sequence[Session], records: Iterable[Any]) -> Baseline | None:
    """Returns None while a prompt is running, since its record may or may not be stored yet."""
    sent = [each for session in sharing for each in sent_prompts(session)]
    if any(not each.turn.ended for each in sent):
        return None
    stored = transcript_of(sharing, records).turns
    return Baseline({each.id for each in sent}, {turn.prompt.id for turn in stored})


def recover_turns(
    session: Session,
    sharing: Sequence[Session],
    turn_ids: Collection[str],
    records: Iterable[Any],
    baselines: Sequence[Baseline],
) -> dict[str, TurnRecovery]:
    """Recovers files for the turns `turn_ids`, and returns the result for each by turn id.

    The sessions must be at least as recent as `records`, or a later prompt's record could be matched to one
    of these turns.
    """
    transcript = transcript_of(sharing, records)
    (group,) = groups([each for each in sharing if each.id == session.id], sharing)
    prompts = group.prompts
    together = bool(prompts and transcript.turns) and _is_proven(
        prompts, transcript, transcript.turns[-1], baselines
    )
    pairs = pair_turns(prompts, transcript, together)
    decisions = list(decide([session], transcript, pairs))
    places = {pair.prompted.id: (place, pair.prompted) for place, pair in enumerate(pairs) if pair.prompted}

    def recovery(turn: Turn) -> TurnRecovery:
        if (session.id, turn.id) not in places:
            return TurnRecovery(False, "no-certain-pair", awaits_reply=may_be_queued(turn))
        place, prompted = places[session.id, turn.id]
        stored = transcript.turns[place]
        if not _is_proven(prompts[: prompts.index(prompted) + 1], transcript, stored, baselines):
            return TurnRecovery(False, "not-proven-stored", awaits_reply=may_be_queued(turn))
        own = tuple(each for each in decisions if each.evidence.turn == place)
        awaits_reply = may_be_queued(turn) and _is_unanswered(stored)
        return TurnRecovery(True, pairs[place].reason, own, stored.awaits_report, awaits_reply)

    return {turn.id: recovery(turn) for turn in map(session.turn, turn_ids) if turn}


def _is_unanswered(stored: StoredTurn) -> bool:
    """Whether the prompt's own reply is still to come."""
    run = stored.runs[0]
    is_over = run.end or run.refusal or run.steered
    return not is_over and (stored.waited or not run.records)


def _is_proven(
    prompts: Sequence[PromptedTurn], transcript: Transcript, stored: StoredTurn, baselines: Sequence[Baseline]
) -> bool:
    """Whether `stored` is proven to be the last prompt's record, by its time or by a count."""
    turn, received = prompts[-1].turn, stored.prompt.received
    if received and turn.started_at and was_sent_at(turn, received):
        earlier_end = (prompts[-2].turn.ended_at or 0) if len(prompts) > 1 else 0
        if received >= min(earlier_end, turn.started_at):
            return True
    return any(_count_rose(prompts, transcript, stored, each) for each in baselines)


def _count_rose(
    prompts: Sequence[PromptedTurn], transcript: Transcript, stored: StoredTurn, baseline: Baseline
) -> bool:
    """Whether the last prompt is the nth with its text since the baseline, and `stored` is also the nth."""
    if stored.prompt.id in baseline.record_ids:
        return False
    key = _key(stored)
    new = [each for each in prompts if each.prompt.sent and each.id not in baseline.prompt_ids]
    sent = [each for each in new if stands_for(key, bare_text(prompt_text(each.prompt.content)))]
    fresh = [each for each in transcript.turns if each.prompt.id not in baseline.record_ids]
    equal = [each for each in fresh if _key(each) == key]
    return bool(sent) and sent[-1] is prompts[-1] and equal[len(sent) - 1 : len(sent)] == [stored]


def _key(stored: StoredTurn) -> str:
    return bare_text(normalize(stored.prompt.text))
