"""`acp-timeline cut`."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator
from typing import Any

import attrs

from acp_timeline.events.internals import as_sent, json_bytes
from acp_timeline.projections.cutting.choosing import of_sessions, of_turns
from acp_timeline.projections.cutting.owners import Owned, Ownership, TurnKey
from acp_timeline.projections.cutting.secrets import redacted
from acp_timeline.projections.document.rules import shown
from acp_timeline.projections.redaction.redactor import Redactor
from acp_timeline.reducer import State

from ..files import InputError
from ..reading import read_messages
from ..tape import tape_line
from . import flags
from .destination import Destination
from .output import warn

EXAMPLES = ["cut chat.jsonl --turns 3-5 --redact -o bug.jsonl", "cut editor.log --session ID -o one.jsonl"]
_RANGE = re.compile(r"([1-9]\d{0,8})(?:(-)([1-9]\d{0,8})?)?")


@attrs.frozen
class Options:
    recording: str
    sessions: list[str]
    turns: list[tuple[int, int | None]] | None
    redact: bool
    redact_patterns: list[re.Pattern[str]]
    output: str | None = attrs.field(converter=flags.file_or_stdout)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", metavar="RECORDING", help=flags.RECORDING_HELP)
    sessions = "keep this session, with its subagents; repeatable"
    add("--session", dest="sessions", metavar="ID", action="append", default=[], help=sessions)
    add(
        "--turns",
        metavar="3-5",
        type=_ranges,
        help="keep these turns, as replay numbers them: 3, 3-5, 3-, 1,4",
    )
    flags.add_redaction(parser)
    add("-o", "--output", metavar="FILE", help="write here, and not to standard output")


def _ranges(text: str) -> list[tuple[int, int | None]]:
    ranges: list[tuple[int, int | None]] = []
    for part in text.split(","):
        found = _RANGE.fullmatch(part.strip())
        if not found or int(found[3] or found[1]) < int(found[1]):
            raise ArgumentTypeError(f"expected turns from 1 up, such as 3, 3-5, 3- or 1,4, got {text!r}")
        ranges.append((int(found[1]), None if found[2] and not found[3] else int(found[3] or found[1])))
    return ranges


def run(options: Options) -> int:
    destination = Destination(options.output, options.recording)
    recording = Ownership(read_messages(options.recording))
    if unread := [each.frame.line for each in recording.messages if not _is_whole(each)]:
        warn(f"{options.recording}: {len(unread)} unreadable lines left out, the first at {unread[0]}")
    recording.messages = list(filter(_is_whole, recording.messages))
    cut = _chosen(recording, options)
    if options.redact or options.redact_patterns:
        messages = redacted(cut, Redactor(options.redact_patterns))
    else:
        messages = [each.frame.message for each in cut]
    destination.write(_lines(cut, messages), zipped=str(options.output).endswith(".gz"))
    return 0


def _is_whole(owned: Owned) -> bool:
    is_too_deep = any(getattr(each, "code", None) == "too-deep" for each in owned.events)
    return isinstance(owned.frame.message, dict) and not is_too_deep


def _chosen(recording: Ownership, options: Options) -> list[Owned]:
    state = recording.state
    for name in options.sessions:
        if state.session(name) is None:
            known = _listed([session.id for session in state.sessions])
            raise InputError(f"{options.recording}: no session {name}; it has: {known}")
    if options.turns:
        return of_turns(recording, _turns(state, options))
    return of_sessions(recording, options.sessions) if options.sessions else recording.messages


def _turns(state: State, options: Options) -> list[TurnKey]:
    sessions = {session.id: shown(session) for session in state.sessions}
    names = options.sessions or [name for name, each in sessions.items() if each.turns and not each.parent_id]
    if len(names) != 1:
        raise InputError(f"{options.recording}: --turns needs one --session with turns, of: {_listed(names)}")
    turns = sessions[names[0]].turns
    keys: list[TurnKey] = []
    for first, last in options.turns or ():
        if (last or first) > len(turns):
            raise InputError(f"{options.recording}: no turn {last or first}; the session has {len(turns)}")
        keys += [(names[0], turns[place].id) for place in range(first - 1, last or len(turns))]
    return keys


def _listed(names: list[str]) -> str:
    return ", ".join(names[:20]) or "none"


def _lines(cut: list[Owned], messages: list[Any]) -> Iterator[str]:
    logins: list[object] = []
    for owned, message in zip(cut, messages, strict=True):
        frame = owned.frame
        milliseconds = None if frame.time is None else round(frame.time * 1000)
        yield tape_line(milliseconds, frame.sender, json_bytes(as_sent(message)), logins).decode()
