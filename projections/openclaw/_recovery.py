"""From a session and its transcript to supplement events, with the reason for each decision."""

from collections.abc import Iterable, Sequence
from typing import Any

from attrs import frozen

from acp_timeline.events import MediaSupplement
from acp_timeline.events._json import dig, dig_text
from acp_timeline.reducer import Session, State

from ._alignment import Match, align
from ._evidence import Evidence, extract_evidence
from ._keys import turn_keys
from ._transcript import Transcript, parse_transcript

MATCHED = "openclaw-media:turn-matched"
REJECTED = "openclaw-media:turn-rejected"
REFUSED = "openclaw-media:evidence-refused"
DEDUPED = "openclaw-media:projection-deduped"


@frozen
class Decision:
    """What became of one piece of evidence. `supplement` is the event to fold, if a turn got it."""

    code: str
    reason: str
    evidence: Evidence
    supplement: MediaSupplement | None = None


def session_key(session: Session) -> str | None:
    """The key under which OpenClaw stores this session, if the traffic tells."""
    prompts = (turn.prompt.meta for turn in session.turns if turn.prompt)
    keys = (
        dig_text(meta, "sessionKey")
        for metas in ((session.meta, session.request_meta), prompts)
        for meta in metas
    )
    return next(filter(None, keys), session.id if session.id.startswith("agent:") else None)


def is_openclaw(state: State) -> bool:
    named = state.agent is not None and "openclaw" in (state.agent.name or "").lower()
    return named or any(dig(session.meta, "sessionKey") for session in state.sessions)


def transcript_of(session: Session, records: Iterable[Any]) -> Transcript:
    keys = turn_keys(session)
    return parse_transcript(
        records, {keys[turn.id].text for turn in session.turns if turn.prompt and turn.prompt.sent}
    )


def plan_recovery(session: Session, records: Iterable[Any], *, ends_together: bool = False) -> list[Decision]:
    """Extract, align and decide, with no I/O. Fold each decision's `supplement` to apply it."""
    transcript = transcript_of(session, records)
    return decide(session, transcript, align(session, transcript, ends_together=ends_together))


def decide(session: Session, transcript: Transcript, matches: Sequence[Match]) -> list[Decision]:
    decisions = []
    for each in extract_evidence(transcript, session.cwd):
        match = Match(None, each.refusal or "") if each.turn is None else matches[each.turn]
        if each.refusal and each.turn is not None:
            decisions.append(
                Decision(DEDUPED if each.refusal == "copy-of-image" else REFUSED, each.refusal, each)
            )
        elif match.turn_id is None:
            decisions.append(Decision(REJECTED, match.reason, each))
        else:
            supplement = MediaSupplement(
                session.id,
                match.turn_id,
                each.id,
                each.position,
                each.attachments,
                each.source,
                each.caption,
                each.after_tool,
            )
            decisions.append(Decision(MATCHED, match.reason, each, supplement))
    return decisions
