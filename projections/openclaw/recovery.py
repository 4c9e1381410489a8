"""From sessions and their transcript to supplement events, with the reason for each decision."""

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from attrs import evolve, frozen

from acp_timeline.events import MediaSupplement
from acp_timeline.reducer import Session

from .alignment import Pair, pair_turns
from .evidence import Evidence, evidence_by_run, in_session
from .parsing import parse_transcript
from .prompts import prompt_text
from .sessions import PromptedTurn, groups, has_history, sent_prompts
from .transcript import Run, Transcript
from .vetoes import run_veto

MATCHED = "openclaw-media:turn-matched"
REJECTED = "openclaw-media:turn-rejected"
REFUSED = "openclaw-media:evidence-refused"
DEDUPED = "openclaw-media:projection-deduped"


@frozen
class Decision:
    """What became of one piece of evidence. If it got a turn, `supplement` is the event to fold.

    `session_ids` names the session of that turn, or else every session that was tried. Evidence is `unplaced`
    if it got no turn, but may have been delivered in one of those sessions.
    """

    code: str
    reason: str
    evidence: Evidence
    supplement: MediaSupplement | None = None
    session_ids: tuple[str, ...] = ()
    unplaced: bool = False


def decide_recovery(
    sessions: Iterable[Session],
    records: Iterable[Any],
    *,
    ends_together: bool | None = False,
    session_ids: Container[str] | None = None,
) -> list[Decision]:
    """Decide on every file in `records`, with no I/O. Fold each decision's `supplement` to apply it.

    `sessions` are all the sessions that write to this transcript. `session_ids` limits the decisions to some
    of them. `ends_together` says that both sides end at the same prompt. None assumes so unless the data
    suggests otherwise, which suits a window of the newest messages.
    """
    sharing = list(sessions)
    wanted = [each for each in sharing if session_ids is None or each.id in session_ids]
    transcript = transcript_of(sharing, records)
    decisions: list[Decision] = []
    for group in groups(wanted, sharing):
        pairs = pair_turns(group.prompts, transcript, group.complete and ends_together)
        decisions += decide(group.sessions, transcript, pairs)
    return _without_disputes(decisions, wanted)


def _without_disputes(decisions: list[Decision], sessions: Sequence[Session]) -> list[Decision]:
    """Sessions that are paired separately can claim one record for two prompts that were both seen live.

    The claim of a session with no reloaded turns wins, since its order is certain. Otherwise both lose.
    """
    sent = {each.id for session in sessions for each in sent_prompts(session)}
    reloaded = {session.id for session in sessions if has_history(session)}
    claimants: dict[str, set[str]] = {}
    for claim in (each.supplement for each in decisions):
        if claim and (claim.session_id, claim.turn_id) in sent:
            claimants.setdefault(claim.evidence_id, set()).add(claim.session_id)

    def loses(claim: MediaSupplement | None) -> bool:
        if claim is None or (claim.session_id, claim.turn_id) not in sent:
            return False
        rivals = claimants[claim.evidence_id]
        return (rivals - reloaded or rivals) != {claim.session_id}

    rejected = partial(evolve, code=REJECTED, reason="ambiguous", supplement=None, unplaced=True)
    return [rejected(each) if loses(each.supplement) else each for each in decisions]


def skipped_evidence(decisions: Sequence[Decision]) -> set[str]:
    """The ids of the deliveries that no session found a turn for."""
    placed = {each.evidence.id for each in decisions if each.supplement}
    return {each.evidence.id for each in decisions if each.code == REJECTED} - placed


def transcript_of(sessions: Iterable[Session], records: Iterable[Any]) -> Transcript:
    sent = {prompt_text(each.prompt.content) for session in sessions for each in sent_prompts(session)}
    return parse_transcript(records, sent)


def decide(sessions: Sequence[Session], transcript: Transcript, pairs: Sequence[Pair]) -> Iterator[Decision]:
    everyone = tuple(each.id for each in sessions)
    ours = set(everyone)
    our_part = _OurPart(transcript, pairs, ours)
    for run, each in evidence_by_run(transcript, sessions[0].cwd):
        pair = Pair(None, "") if each.turn is None else pairs[each.turn]
        prompted = pair.prompted
        if prompted and prompted.session.id not in ours:
            continue
        ids = (prompted.session.id,) if prompted else everyone
        each = in_session(each, (prompted.session if prompted else sessions[0]).cwd)
        if each.refusal:
            code = DEDUPED if each.refusal == "copy-of-image" else REFUSED
            was_delivered = each.refusal == "shown-only" and each.attachments[0].stored_copy is not None
            yield Decision(code, each.refusal, each, None, ids, was_delivered and our_part.includes(run))
        elif (refusal := run.refusal or (prompted and run_veto(prompted, run, transcript))) or not prompted:
            yield Decision(REJECTED, refusal or pair.reason, each, None, ids, our_part.includes(run))
        else:
            yield Decision(MATCHED, pair.reason, each, _supplement(prompted, each), ids)


class _OurPart:
    """The part of a transcript that may belong to the sessions being recovered, and not to other clients."""

    def __init__(self, transcript: Transcript, pairs: Sequence[Pair], session_ids: Container[str]) -> None:
        self._places = {turn: place for place, turn in enumerate(transcript.turns)}
        self._ours = {
            place
            for place, pair in enumerate(pairs)
            if pair.may_be_ours or (pair.prompted and pair.prompted.session.id in session_ids)
        }
        self._span = range(min(self._ours, default=0), max(self._ours, default=-1) + 1)

    def includes(self, run: Run) -> bool:
        """A run with no turn counts if it follows one of our prompts, or stands between two of them."""
        if run.turn and self._places[run.turn] in self._ours:
            return True
        if run.turn and not run.refusal:
            return False
        return (self._places[run.follows] if run.follows else 0) in self._span


def _supplement(prompted: PromptedTurn, evidence: Evidence) -> MediaSupplement:
    return MediaSupplement(
        prompted.session.id,
        prompted.turn.id,
        evidence.id,
        evidence.position,
        evidence.attachments,
        evidence.source,
        evidence.caption,
        evidence.after_tool,
    )
