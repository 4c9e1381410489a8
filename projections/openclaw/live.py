"""Recovery for one turn of a running conversation, whose transcript may lag."""

from collections.abc import Iterable, Sequence, Set
from typing import Any

from attrs import frozen

from acp_timeline.reducer import Session

from .alignment import pair_turns
from .keys import core, normalize, prompt_text_blocks
from .recovery import Decision, decide, lineups, transcript_of
from .sessions import Asked, prompts_in_order
from .transcript import StoredTurn, Transcript

# A client stamps a prompt a moment after the gateway may have.
_SLACK = 0.25


@frozen
class Baseline:
    """The prompts that had been sent at one moment, and the ids of the user records stored by then."""

    prompt_ids: Set[tuple[str, str]]
    record_ids: Set[str]


@frozen
class TurnRecovery:
    """`reason` is the grounds of the match, or why there is none."""

    matched: bool
    reason: str
    decisions: tuple[Decision, ...] = ()
    awaits_report: bool = False


def baseline_of(sharing: Sequence[Session], records: Iterable[Any]) -> Baseline | None:
    """None while a prompt is under way, since its record may be on either side."""
    sent = prompts_in_order([], sharing)
    if any(not each.turn.ended and each.session.turn(each.turn.id) for each in sent):
        return None
    stored = transcript_of(sharing, records).turns
    return Baseline({each.id for each in sent}, {turn.prompt.id for turn in stored})


def recover_turn(
    session: Session,
    sharing: Sequence[Session],
    turn_id: str,
    records: Iterable[Any],
    baseline: Baseline | None,
) -> TurnRecovery:
    """The sessions must be no older than `records`, or a later prompt could pass for this one."""
    transcript = transcript_of(sharing, records)
    (lineup,) = lineups([session], sharing)
    prompts = lineup.prompts
    together = bool(prompts and transcript.turns) and _is_proven(
        prompts, transcript, transcript.turns[-1], baseline
    )
    pairs = pair_turns(prompts, transcript, together)
    for place, (pair, stored) in enumerate(zip(pairs, transcript.turns, strict=True)):
        if pair.asked and pair.asked.id == (session.id, turn_id):
            if not _is_proven(prompts[: prompts.index(pair.asked) + 1], transcript, stored, baseline):
                return TurnRecovery(False, "not-proven-stored")
            decisions = (each for each in decide([session], transcript, pairs) if each.evidence.turn == place)
            return TurnRecovery(True, pair.reason, tuple(decisions), stored.awaits_report)
    return TurnRecovery(False, "no-certain-pair")


def _is_proven(
    prompts: Sequence[Asked], transcript: Transcript, stored: StoredTurn, baseline: Baseline | None
) -> bool:
    """Whether `stored` is the last prompt's record and no earlier one: by its time, or a count that rose."""
    turn, received = prompts[-1].turn, stored.prompt.received
    if received and turn.started_at:
        earlier_end = (prompts[-2].turn.ended_at or 0) if len(prompts) > 1 else 0
        after_send = received >= max(turn.started_at - _SLACK, min(earlier_end, turn.started_at))
        if after_send and (turn.ended_at is None or received <= turn.ended_at):
            return True
    if baseline is None or stored.prompt.id in baseline.record_ids:
        return False
    key = _key(prompts[-1])
    new = [each for each in prompts if each.prompt.sent and each.id not in baseline.prompt_ids]
    sent = [each for each in new if _key(each) == key]
    fresh = [each for each in transcript.turns if each.prompt.id not in baseline.record_ids]
    equal = [each for each in fresh if core(normalize(each.prompt.text)) == key]
    return bool(sent) and len(equal) >= len(sent) and equal[len(sent) - 1] is stored


def _key(asked: Asked) -> str:
    return core(normalize("\n".join(prompt_text_blocks(asked.prompt.content))))
