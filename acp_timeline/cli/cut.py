"""`acp-timeline cut`."""

import re
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterable, Iterator

import attrs

from acp_timeline.events import Event
from acp_timeline.events.framing.frame import Frame
from acp_timeline.events.json_values import dig, json_bytes
from acp_timeline.events.message import as_sent
from acp_timeline.events.tape_format import CONNECTION, note
from acp_timeline.projections.cutting.choosing import of_sessions, of_turns, with_session_ids
from acp_timeline.projections.cutting.owners import Owned, Ownership
from acp_timeline.projections.cutting.secrets import redacted
from acp_timeline.projections.redaction.redactor import Redactor

from ..reading.folder import Folder, is_folder, with_messages
from ..reading.groups import Group
from ..reading.recording import read_messages
from ..tape import tape_line
from . import flags
from .choices import chosen_turns, named_session, turn_ranges
from .destination import Destination
from .output import warn
from .reading import groups_with_progress, one_group, open_folder, report_unread

EXAMPLES = ["cut chat.jsonl --turns 3-5 --redact -o bug.jsonl", "cut recordings/ --session ID -o one.jsonl"]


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
    add("recording", metavar="RECORDING", help=f"{flags.RECORDING_HELP}; or a folder of them")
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
    redactor = Redactor(options.redact_patterns) if options.redact or options.redact_patterns else None
    folder = open_folder([options.recording]) if is_folder(options.recording) else None
    cuts = (_chosen(each, options, folder) for each in _recordings(options, folder))
    destination.write(_lines(cuts, redactor), zipped=str(options.output).endswith(".gz"))
    return report_unread(folder, redactor.text if redactor else str) if folder else 0


def _recordings(options: Options, folder: Folder | None) -> Iterator[Ownership]:
    """A whole folder is taken one group of linked sessions at a time, to save memory."""
    if folder is None:
        yield Ownership(read_messages(options.recording))
        return
    if options.sessions or options.turns:
        yield Ownership(_messages(one_group(folder, options.sessions, with_messages)))
    else:
        yield from (Ownership(_messages(group)) for group in groups_with_progress(folder, with_messages))
    folder.require_recordings()


def _messages(group: Group) -> Iterator[tuple[Frame | None, list[Event]]]:
    """The group's messages, without the connection notes that an earlier `cut` wrote.

    Joining files renumbers the connections, so those notes no longer apply.
    """
    for _, frame, events in group.messages():
        if not (frame and dig(frame.message, "method") == CONNECTION):
            yield frame and with_session_ids(frame, events), events


def _chosen(recording: Ownership, options: Options, folder: Folder | None) -> list[Owned]:
    if unread := [each.frame.line for each in recording.messages if not _is_whole(each)]:
        warn(f"{options.recording}: {len(unread)} unreadable lines left out, the first at {unread[0]}")
    recording.messages = list(filter(_is_whole, recording.messages))
    state, known = recording.state, folder.session_ids() if folder and options.sessions else ()
    sessions = [named_session(state, name, options.recording, known) for name in options.sessions]
    if options.turns:
        return of_turns(recording, *chosen_turns(state, sessions, options.turns, options.recording))
    return of_sessions(recording, sessions) if sessions else recording.messages


def _is_whole(owned: Owned) -> bool:
    is_too_deep = any(getattr(each, "code", None) == "too-deep" for each in owned.events)
    return isinstance(owned.frame.message, dict) and not is_too_deep


def _lines(cuts: Iterable[list[Owned]], redactor: Redactor | None) -> Iterator[str]:
    """The lines of one recording with all the cuts. A note marks each switch to another connection."""
    numbers: dict[tuple[int, int], int] = {}
    logins: defaultdict[int, list[object]] = defaultdict(list)
    current = 0
    for group, cut in enumerate(cuts):
        messages = redacted(cut, redactor) if redactor else [each.frame.message for each in cut]
        for owned, message in zip(cut, messages, strict=True):
            frame, number = owned.frame, numbers.setdefault((group, owned.unit.connection[0]), len(numbers))
            if number != current:
                yield tape_line(
                    frame.time, None, json_bytes(note(CONNECTION, connection=number)), []
                ).decode()
                current = number
            yield tape_line(frame.time, frame.sender, json_bytes(as_sent(message)), logins[number]).decode()
