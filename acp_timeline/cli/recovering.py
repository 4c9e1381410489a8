"""What `replay` does about files: recovering them, looking for them, and embedding them."""

import base64
import mimetypes
import re
import sys
from collections import Counter

from acp_timeline.events import Event
from acp_timeline.projections.document.types import Document
from acp_timeline.projections.openclaw import Decision
from acp_timeline.projections.openclaw.recovery import REJECTED
from acp_timeline.projections.redaction import Redactor
from acp_timeline.projections.safe_text import one_line
from acp_timeline.projections.views.phrases import count
from acp_timeline.reducer import Session, State

from ..openclaw.recover import Recovery, explain_recovery
from ..openclaw.resolver import Resolver, Unavailable
from .attachments import Disk, Transcript
from .output import warn

_MAX_FILE, _MAX_TOTAL = 10 * 2**20, 50 * 2**20
_SESSIONS_NAMED = 3


def resolver_for(session: Session, disk: Disk) -> Resolver:
    return Resolver.of(session, folders=disk.folders, state_folder=disk.state_folder)


def report(notes: list[str]) -> None:
    for note in notes:
        print(one_line(note), file=sys.stderr)


def recovered(
    state: State, transcript: Transcript, masks: list[re.Pattern[str]] | None
) -> tuple[Recovery, list[str]]:
    """The recovered files, and what the user should be told of them."""
    recovery = explain_recovery(
        state,
        transcript.path,
        ends_together=transcript.ends_together,
        session_id=transcript.session_id,
        session_key=transcript.session_key,
    )
    notes = [f"acp-timeline: {warning}" for warning in recovery.warnings]
    if transcript.explain:
        lines = [_explanation(recovery.state, decision) for decision in recovery.decisions]
        lines = lines if masks is None else Redactor(masks).data(lines)
        notes += lines or ["the transcript names no files"]
    elif skipped := sum(decision.code == REJECTED for decision in recovery.decisions):
        files = count(skipped, "file")
        notes.append(
            f"acp-timeline: skipped {files} in the transcript with no certain turn; --explain says why"
        )
    return recovery, notes


def _explanation(state: State, decision: Decision) -> str:
    what = ", ".join(file.uri for file in decision.evidence.attachments) or "(no file)"
    where = "no turn"
    if (supplement := decision.supplement) and (session := state.session(supplement.session_id)):
        where = f"turn {(session.place_of(supplement.turn_id) or 0) + 1} ({supplement.turn_id})"
    if len(state.sessions) > 1:
        ids = decision.session_ids
        more = f" and {len(ids) - _SESSIONS_NAMED} more" if ids[_SESSIONS_NAMED:] else ""
        where = f"session {' or '.join(ids[:_SESSIONS_NAMED])}{more}, {where}"
    return one_line(f"{where}: {what[:300]} [{decision.evidence.kind}; {decision.code}; {decision.reason}]")


def check_files(state: State, disk: Disk) -> list[Event]:
    return [event for each in state.sessions for event in resolver_for(each, disk).events(each.turns)]


def embed_files(data: Document, state: State, disk: Disk) -> None:
    room = _MAX_TOTAL
    left_out: Counter[str] = Counter()
    for exported in data["sessions"] if disk.embed else ():
        resolver = resolver_for(state.session(exported["id"]) or Session(""), disk)
        for turn_id, file in ((t["id"], file) for t in exported["turns"] for file in t["attachments"]):
            try:
                content = resolver.read(
                    state, file["uri"], limit=min(_MAX_FILE, room), within=disk.embed, turn_id=turn_id
                )
            except Unavailable as reason:
                left_out[str(reason)] += 1
                # The declared size could not be checked, so it is not shown.
                file |= {"left_out": str(reason), "size": None}
                continue
            room -= len(content)
            file |= {"data": base64.b64encode(content).decode(), "size": len(content)}
            file["mime_type"] = file["mime_type"] or mimetypes.guess_type(file["name"])[0]
    for cause, number in left_out.items():
        hint = "; for a recording made elsewhere, add --map-folder" if cause == "missing" else ""
        warn(f"{count(number, 'file')} not embedded: {cause}{hint}")
