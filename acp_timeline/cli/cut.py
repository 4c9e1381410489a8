"""`acp-timeline cut`."""

import re
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

import attrs

from acp_timeline.events.internals import as_sent, json_bytes
from acp_timeline.projections.cutting.choosing import of_sessions, of_turns
from acp_timeline.projections.cutting.owners import Owned, Ownership
from acp_timeline.projections.cutting.secrets import redacted
from acp_timeline.projections.redaction.redactor import Redactor

from ..reading import read_messages
from ..tape import tape_line
from . import flags
from .choices import chosen_turns, named_session, turn_ranges
from .destination import Destination
from .output import warn

EXAMPLES = ["cut chat.jsonl --turns 3-5 --redact -o bug.jsonl", "cut editor.log --session ID -o one.jsonl"]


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
        type=turn_ranges,
        help="keep these turns, as replay numbers them: 3, 3-5, 3-, 1,4",
    )
    flags.add_redaction(parser)
    add("-o", "--output", metavar="FILE", help="write here, and not to standard output")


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
    sessions = [named_session(state, name, options.recording) for name in options.sessions]
    if options.turns:
        return of_turns(recording, *chosen_turns(state, sessions, options.turns, options.recording))
    return of_sessions(recording, sessions) if sessions else recording.messages


def _lines(cut: list[Owned], messages: list[Any]) -> Iterator[str]:
    logins: list[object] = []
    for owned, message in zip(cut, messages, strict=True):
        frame = owned.frame
        yield tape_line(frame.time, frame.sender, json_bytes(as_sent(message)), logins).decode()
