"""`acp-timeline find`."""

import functools
import re
from argparse import ArgumentParser

import attrs

from acp_timeline.projections import export
from acp_timeline.projections.redaction import Redactor
from acp_timeline.projections.safe_text import one_line, printable
from acp_timeline.projections.search import Hit, search
from acp_timeline.reducer import replay

from ..corpus import attempt, find_recordings
from ..files import InputError
from . import flags
from .output import warn
from .reading import read_with_progress

EXAMPLES = ["find -i 'time(d )?out' recordings/", "find -F 'greet(' chat.jsonl"]


@attrs.frozen
class Options:
    pattern: str
    recordings: list[str]
    ignore_case: bool
    fixed_strings: bool
    redact: bool
    redact_patterns: list[re.Pattern[str]]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("pattern", metavar="PATTERN", help="a regular expression, in Python's syntax")
    add("recordings", metavar="RECORDING", nargs="+", help="files, or folders to search")
    add("-i", "--ignore-case", action="store_true", help="take upper and lower case as the same")
    add("-F", "--fixed-strings", action="store_true", help="take PATTERN as plain text")
    flags.add_redaction(parser)


def run(options: Options) -> int:
    pattern, files = _compiled(options), find_recordings(options.recordings)
    if not files:
        raise InputError(f"{', '.join(options.recordings)}: no recordings found")
    redactor = Redactor(options.redact_patterns) if options.redact or options.redact_patterns else None
    found = failed = False
    for path in files:
        hits = attempt(functools.partial(_hits, pattern, redactor), path)
        if isinstance(hits, InputError):
            warn(redactor.text(str(hits)) if redactor else hits)
            failed = True
            continue
        name = printable(redactor.text(path) if redactor else path).replace("\n", "\\n")
        for hit in hits:
            session = "" if hit.session_id is None else f"session {one_line(hit.session_id)}, "
            print(f"{name}:{hit.line or 0}: {session}turn {hit.turn}, {hit.where}: {hit.words}")
            found = True
    return 2 if failed else 0 if found else 1


def _compiled(options: Options) -> re.Pattern[str]:
    text = re.escape(options.pattern) if options.fixed_strings else options.pattern
    try:
        return re.compile(text, re.MULTILINE | (re.IGNORECASE if options.ignore_case else 0))
    except (re.error, OverflowError) as error:
        raise InputError(f"not a regular expression: {error}; -F searches for plain text") from error


def _hits(pattern: re.Pattern[str], redactor: Redactor | None, path: str) -> list[Hit]:
    """Masked before the search, since an excerpt may cut a secret from what gives it away."""
    data = export(replay(read_with_progress(path)))
    return search(redactor.data(data) if redactor else data, pattern)
