"""Recovery for one turn of a running conversation, whose transcript may lag."""

from collections.abc import Iterable, Set
from typing import Any

from attrs import frozen

from acp_timeline.reducer import Session

from ._alignment import align
from ._keys import core, normalize, turn_keys
from ._recovery import Decision, decide, transcript_of
from ._transcript import StoredTurn, Transcript

# A client stamps a prompt a moment after the gateway may have.
_SLACK = 0.25


@frozen
class Baseline:
    """What was stored when the session had `turns` turns: the ids of its user records."""

    turns: int
    record_ids: Set[str]


@frozen
class TurnRecovery:
    """`reason` is the grounds of the match, or why there is none."""

    matched: bool
    reason: str
    decisions: tuple[Decision, ...] = ()
    awaits_image: bool = False


def baseline_of(session: Session, records: Iterable[Any]) -> Baseline:
    return Baseline(len(session.turns), {turn.prompt.id for turn in transcript_of(session, records).turns})


def recover_turn(
    session: Session, turn_id: str, records: Iterable[Any], baseline: Baseline | None
) -> TurnRecovery:
    """`session` must be no older than `records`, or a later prompt could pass for this one."""
    transcript = transcript_of(session, records)
    newest = session.turns[-1].id
    together = bool(transcript.turns) and _is_proven(
        session, newest, transcript, transcript.turns[-1], baseline
    )
    matches = align(session, transcript, ends_together=together)
    place = next((place for place, match in enumerate(matches) if match.turn_id == turn_id), None)
    if place is None:
        return TurnRecovery(False, "no-certain-pair")
    if not _is_proven(session, turn_id, transcript, transcript.turns[place], baseline):
        return TurnRecovery(False, "not-proven-stored")
    decisions = tuple(each for each in decide(session, transcript, matches) if each.evidence.turn == place)
    return TurnRecovery(True, matches[place].reason, decisions, transcript.turns[place].awaits_image)


def _is_proven(
    session: Session, turn_id: str, transcript: Transcript, stored: StoredTurn, baseline: Baseline | None
) -> bool:
    """Whether `stored` is this turn's own record and no earlier one: by its time, or by a count that rose."""
    place = session.place_of(turn_id) or 0
    turn, received = session.turns[place], stored.prompt.received
    if received and turn.started_at:
        earlier_end = (session.turns[place - 1].ended_at or 0) if place else 0
        after_send = received >= max(turn.started_at - _SLACK, min(earlier_end, turn.started_at))
        if after_send and (turn.ended_at is None or received <= turn.ended_at):
            return True
    keys = turn_keys(session)
    if baseline is None or turn_id not in keys or stored.prompt.id in baseline.record_ids:
        return False
    key = core(keys[turn_id].text)
    sent = [
        each
        for each in session.turns[baseline.turns : place + 1]
        if each.prompt and core(keys[each.id].text) == key
    ]
    fresh = [each for each in transcript.turns if each.prompt.id not in baseline.record_ids]
    equal = [each for each in fresh if core(normalize(each.prompt.text)) == key]
    return bool(sent) and len(equal) >= len(sent) and equal[len(sent) - 1] is stored
