"""`acp-timeline find`."""

import re
from argparse import ArgumentParser

import attrs

from acp_timeline.projections import export
from acp_timeline.projections.redaction import Redactor
from acp_timeline.projections.safe_text import one_line, printable
from acp_timeline.projections.search import Hit, search
from acp_timeline.reducer import replay

from ..files import InputError
from ..openclaw.command import TRANSCRIPT_HELP, AgentFiles, FileOptions
from . import flags
from .reading import groups_with_progress, open_folder, report_unread

EXAMPLES = [
    "find -i 'time(d )?out' recordings/",
    "find -F 'greet(' chat.jsonl",
    "find report.pdf recordings/ --transcript ~/.openclaw",
]


@attrs.frozen
class Options:
    pattern: str
    recordings: list[str]
    ignore_case: bool
    fixed_strings: bool
    transcript: str | None
    redact: bool
    redact_patterns: list[re.Pattern[str]]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("pattern", metavar="PATTERN", help="a regular expression, in Python's syntax")
    add("recordings", metavar="RECORDING", nargs="+", help="files, or folders to search")
    add("-i", "--ignore-case", action="store_true", help="ignore upper and lower case")
    add("-F", "--fixed-strings", action="store_true", help="take PATTERN as plain text")
    add("--transcript", metavar="PATH", help=f"also find the files that OpenClaw sent: {TRANSCRIPT_HELP}")
    flags.add_redaction(parser)


def run(options: Options) -> int:
    pattern, folder = _compiled(options), open_folder(options.recordings)
    masks = options.redact_patterns if options.redact or options.redact_patterns else None
    redactor = None if masks is None else Redactor(masks)
    files = AgentFiles(FileOptions(transcript=options.transcript), masks=masks, in_groups=True)
    files.open_transcript()
    is_one_file = folder.files == options.recordings[:1]
    found = False
    for group in groups_with_progress(folder):
        data = export(files.recover(replay(group.events)))
        # Redact before searching: an excerpt may contain a secret without the name that identifies it.
        hits = search(redactor.data(data) if redactor else data, pattern)
        is_alone = is_one_file and sum(bool(session["turns"]) for session in data["sessions"]) == 1
        for hit in hits:
            print(_line(hit, is_alone))
            found = True
    code = report_unread(folder, redactor.text if redactor else str)
    files.finish()
    return code or (0 if found else 1)


def _compiled(options: Options) -> re.Pattern[str]:
    text = re.escape(options.pattern) if options.fixed_strings else options.pattern
    try:
        return re.compile(text, re.MULTILINE | (re.IGNORECASE if options.ignore_case else 0))
    except (re.error, OverflowError) as error:
        raise InputError(f"not a regular expression: {error}; -F searches for plain text") from error


def _line(hit: Hit, is_alone: bool) -> str:
    """Format a hit. If only one conversation was searched (`is_alone`), omit the date and the session."""
    conversation = [] if is_alone else [str(hit.day or ""), f"session {one_line(hit.session_id)}"]
    place = ", ".join(filter(None, (*conversation, f"turn {hit.turn}", hit.where)))
    file = printable(hit.file).replace("\n", "\\n")
    return f"{file}:{hit.line or 0}: {place}: {hit.words}"
