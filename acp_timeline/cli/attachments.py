"""What `replay` does about files: recovering them, looking for them, and embedding them."""

import base64
import mimetypes
import re
import sys
from argparse import ArgumentTypeError
from collections import Counter

from attrs import frozen

from acp_timeline.events import Event
from acp_timeline.projections import redact
from acp_timeline.projections.document.export import Data
from acp_timeline.projections.openclaw import Decision
from acp_timeline.projections.openclaw.recovery import REJECTED, is_openclaw
from acp_timeline.projections.safe_text import one_line
from acp_timeline.projections.views.parts import count
from acp_timeline.reducer import Session, State, replay

from ..openclaw.recover import explain_recovery
from ..openclaw.resolver import Resolver, Unavailable
from .output import warn

_MAX_FILE, _MAX_TOTAL = 10 * 2**20, 50 * 2**20
_SESSIONS_NAMED = 3


@frozen
class Transcript:
    """Where to recover files from, and what the user says of it."""

    path: str
    session_id: str | None
    session_key: str | None
    ends_together: bool | None
    explain: bool


@frozen
class Disk:
    """Where to look for attached files, and the folders from which they may be embedded."""

    folders: dict[str, str]
    embed: list[str]
    state_folder: str | None

    def resolver(self, session: Session) -> Resolver:
        return Resolver.of(session, folders=self.folders, state_folder=self.state_folder)


def folder_mapping(text: str) -> tuple[str, str]:
    recorded, _, local = text.partition("=")
    if not recorded or not local:
        raise ArgumentTypeError(f"expected RECORDED=LOCAL, got {text!r}")
    return recorded, local


def recover_files(state: State, transcript: Transcript | None, masks: list[re.Pattern[str]] | None) -> State:
    if transcript is None:
        if is_openclaw(state):
            warn("OpenClaw drops files from ACP; to put them back, add --transcript ~/.openclaw")
        return state
    events, notes = supplements(state, transcript, masks)
    report(notes)
    return replay(events, state)


def report(notes: list[str]) -> None:
    for note in notes:
        print(one_line(note), file=sys.stderr)


def supplements(
    state: State, transcript: Transcript, masks: list[re.Pattern[str]] | None
) -> tuple[list[Event], list[str]]:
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
        lines = lines if masks is None else redact({"lines": lines}, masks)["lines"]
        notes += lines or ["the transcript names no files"]
    elif skipped := sum(decision.code == REJECTED for decision in recovery.decisions):
        files = count(skipped, "file")
        notes.append(
            f"acp-timeline: skipped {files} in the transcript with no certain turn; --explain says why"
        )
    return [decision.supplement for decision in recovery.decisions if decision.supplement], notes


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
    return [event for each in state.sessions for event in disk.resolver(each).events(each.turns)]


def embed_files(data: Data, state: State, disk: Disk) -> None:
    room = _MAX_TOTAL
    left_out: Counter[str] = Counter()
    for exported in data["sessions"] if disk.embed else ():
        resolver = disk.resolver(state.session(exported["id"]) or Session(""))
        for turn_id, file in ((t["id"], file) for t in exported["turns"] for file in t["attachments"]):
            try:
                content = resolver.read(
                    state, file["uri"], limit=min(_MAX_FILE, room), within=disk.embed, turn_id=turn_id
                )
            except Unavailable as reason:
                left_out[str(reason)] += 1
                # The size is the agent's word from back then, and nothing here bears it out.
                file |= {"left_out": str(reason), "size": None}
                continue
            room -= len(content)
            file |= {"data": base64.b64encode(content).decode(), "size": len(content)}
            file["mime_type"] = file["mime_type"] or mimetypes.guess_type(file["name"])[0]
    for cause, number in left_out.items():
        hint = "; for a recording made elsewhere, add --map-folder" if cause == "missing" else ""
        warn(f"{count(number, 'file')} not embedded: {cause}{hint}")
