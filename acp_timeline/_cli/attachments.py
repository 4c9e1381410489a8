"""What `replay` does about files: recovering them, looking for them, and embedding them."""

import base64
import mimetypes
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path

from acp_timeline.projections import redact
from acp_timeline.projections._export import Data
from acp_timeline.projections._safe import one_line
from acp_timeline.projections.openclaw import Decision
from acp_timeline.projections.openclaw._recovery import REJECTED, is_openclaw
from acp_timeline.projections.views._parts import count
from acp_timeline.reducer import Session, State, replay

from .._files import InputError
from .._openclaw.recover import explain_recovery
from .._openclaw.resolver import Resolver, Unavailable
from .output import warn

_MAX_FILE, _MAX_TOTAL = 10 * 2**20, 50 * 2**20
_SESSIONS_NAMED = 3


def recover_files(state: State, options: Namespace) -> State:
    if not options.transcript:
        if is_openclaw(state):
            warn("OpenClaw drops files from ACP; to put them back, add --transcript ~/.openclaw")
        return state
    recovery = explain_recovery(
        state,
        options.transcript,
        ends_together=options.ends_together,
        session_id=options.session,
        session_key=options.session_key,
    )
    for warning in recovery.warnings:
        warn(warning)
    if options.explain:
        lines = [_explanation(recovery.state, decision) for decision in recovery.decisions]
        lines = redact({"lines": lines}, options.redact_pattern)["lines"] if options.redact else lines
        print("\n".join(lines) or "the transcript names no files", file=sys.stderr)
    elif skipped := sum(decision.code == REJECTED for decision in recovery.decisions):
        warn(f"skipped {count(skipped, 'file')} in the transcript with no certain turn; --explain says why")
    return recovery.state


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


def _resolver(session: Session, options: Namespace) -> Resolver:
    return Resolver.of(session, folders=dict(options.map_folder), state_folder=options.transcript)


def check_files(state: State, options: Namespace) -> State:
    if not (options.check_files or options.map_folder or options.embed):
        return state
    for folder in (*options.embed, *dict(options.map_folder).values()):
        if not Path(folder).expanduser().is_dir():
            raise InputError(f"{folder}: no such folder")
    return replay(
        (event for each in state.sessions for event in _resolver(each, options).events(each.turns)), state
    )


def embed_files(data: Data, state: State, options: Namespace) -> None:
    room = _MAX_TOTAL
    left_out: Counter[str] = Counter()
    for exported in data["sessions"] if options.embed else ():
        resolver = _resolver(state.session(exported["id"]) or Session(""), options)
        for turn_id, file in ((t["id"], file) for t in exported["turns"] for file in t["attachments"]):
            try:
                content = resolver.read(
                    state, file["uri"], limit=min(_MAX_FILE, room), within=options.embed, turn_id=turn_id
                )
            except Unavailable as reason:
                left_out[str(reason)] += 1
                continue
            room -= len(content)
            file["data"] = base64.b64encode(content).decode()
            file["mime_type"] = file["mime_type"] or mimetypes.guess_type(file["name"])[0]
    for cause, number in left_out.items():
        hint = "; for a recording made elsewhere, add --map-folder" if cause == "missing" else ""
        warn(f"{count(number, 'file')} not embedded: {cause}{hint}")
