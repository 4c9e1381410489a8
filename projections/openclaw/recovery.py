"""From sessions and their transcript to supplement events, with the reason for each decision."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from attrs import frozen

from acp_timeline.events import MediaSupplement
from acp_timeline.events.internals import dig
from acp_timeline.reducer import Session, State

from .alignment import Pair, pair_turns
from .evidence import Evidence, evidence_by_run, in_session
from .keys import turn_keys
from .parsing import parse_transcript
from .sessions import Asked, has_history, is_ordered, prompts_in_order
from .transcript import Transcript
from .vetoes import vouches_for

MATCHED = "openclaw-media:turn-matched"
REJECTED = "openclaw-media:turn-rejected"
REFUSED = "openclaw-media:evidence-refused"
DEDUPED = "openclaw-media:projection-deduped"


@frozen
class Decision:
    """What became of one piece of evidence. `supplement` is the event to fold, if a turn got it.

    `session_ids` names the session of its turn or, where that is unknown, each that it was offered to.
    """

    code: str
    reason: str
    evidence: Evidence
    supplement: MediaSupplement | None = None
    session_ids: tuple[str, ...] = ()


@frozen
class Lineup:
    """Sessions that are aligned as one. It is `complete` if no known prompt of their key is left out."""

    sessions: Sequence[Session]
    prompts: list[Asked]
    complete: bool


def is_openclaw(state: State) -> bool:
    return any(
        "openclaw" in (each.agent.name or "").lower() or dig(each.meta, "sessionKey")
        for each in state.sessions
    )


def transcript_of(sessions: Iterable[Session], records: Iterable[Any]) -> Transcript:
    sent: set[str] = set()
    for session in sessions:
        keys = turn_keys(session)
        sent |= {keys[turn.id].text for turn in session.turns if turn.prompt and turn.prompt.sent}
    return parse_transcript(records, sent)


def lineups(wanted: Sequence[Session], sharing: Sequence[Session]) -> Iterator[Lineup]:
    """How to align `wanted`, which are some of the sessions `sharing` a key.

    Their prompts form one sequence. A loaded history may repeat another session's turns, or leave them
    out, so each session that has one is aligned apart.
    """
    active = [each for each in sharing if any(turn.prompt for turn in each.turns)]
    ordered = is_ordered(active)
    together = [each for each in wanted if ordered and not has_history(each)]
    apart = [[each] for each in wanted if not ordered or has_history(each)]
    for sessions in filter(None, [together, *apart]):
        ids = {each.id for each in sessions}
        others = [each for each in active if each.id not in ids]
        prompts = prompts_in_order(sessions, others if ordered else ())
        left_out = any(map(has_history, others)) if sessions is together else bool(others)
        yield Lineup(sessions, prompts, not left_out)


def plan_recovery(session: Session, records: Iterable[Any], *, ends_together: bool = False) -> list[Decision]:
    """Extract, align and decide, with no I/O. Fold each decision's `supplement` to apply it."""
    return plan_shared([session], [session], records, ends_together=ends_together)


def plan_shared(
    wanted: Sequence[Session], sharing: Sequence[Session], records: Iterable[Any], *, ends_together: bool
) -> list[Decision]:
    """As `plan_recovery`, for some of the sessions `sharing` a key."""
    transcript = transcript_of(sharing, records)
    decisions: list[Decision] = []
    for lineup in lineups(wanted, sharing):
        pairs = pair_turns(lineup.prompts, transcript, ends_together and lineup.complete)
        decisions += decide(lineup.sessions, transcript, pairs)
    return decisions


def decide(sessions: Sequence[Session], transcript: Transcript, pairs: Sequence[Pair]) -> Iterator[Decision]:
    everyone = tuple(each.id for each in sessions)
    ours = set(everyone)
    for run, each in evidence_by_run(transcript, sessions[0].cwd):
        pair = Pair(None, each.refusal or "") if each.turn is None else pairs[each.turn]
        asked = pair.asked
        if asked and asked.session.id not in ours:
            continue
        ids = (asked.session.id,) if asked else everyone
        if each.refusal and each.turn is not None:
            code = DEDUPED if each.refusal == "copy-of-image" else REFUSED
            yield Decision(code, each.refusal, each, None, ids)
        elif asked is None:
            yield Decision(REJECTED, pair.reason, each, None, ids)
        elif run.doubt and not vouches_for(asked, run.doubt):
            yield Decision(REJECTED, "after-reply", each, None, ids)
        else:
            each = in_session(each, asked.session.cwd)
            yield Decision(MATCHED, pair.reason, each, _supplement(asked, each), ids)


def _supplement(asked: Asked, evidence: Evidence) -> MediaSupplement:
    return MediaSupplement(
        asked.session.id,
        asked.turn.id,
        evidence.id,
        evidence.position,
        evidence.attachments,
        evidence.source,
        evidence.caption,
        evidence.after_tool,
    )
