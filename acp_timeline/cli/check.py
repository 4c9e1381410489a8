"""`acp-timeline check`."""

from argparse import ArgumentParser
from collections import Counter

import attrs

from acp_timeline.projections.checks import RULES, Finding, check
from acp_timeline.projections.safe_text import json_text, one_line

from ..corpus import find_recordings
from ..files import InputError
from ..reading import files_of
from .output import warn
from .reading import read_with_progress

EXAMPLES = ["check chat.jsonl --ignore custom-name", "check recordings/ --strict"]


@attrs.frozen
class Options:
    recordings: list[str]
    format: str
    ignore: list[str]
    strict: bool


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recordings", metavar="RECORDING", nargs="+", help="files, or folders to search; - is standard input")
    add("--strict", action="store_true", help="fail on any finding, not only on a broken MUST")
    add("--format", choices=("text", "json"), default="text")
    add(
        "--ignore",
        metavar="CODE",
        action="append",
        default=[],
        help="leave out a rule; repeat, or use commas",
    )


def run(options: Options) -> int:
    ignore = {code.strip() for codes in options.ignore for code in codes.split(",")}
    if unknown := sorted(ignore - RULES.keys()):
        raise InputError(f"no rule has the code {unknown[0]}; the codes are: {', '.join(RULES)}")
    # A Harbor run is a folder, but one recording.
    files = find_recordings(files_of(path)[0] for path in options.recordings)
    if not files:
        raise InputError(f"{', '.join(options.recordings)}: no recordings found")
    findings: list[tuple[str, Finding]] = []
    unread = 0
    for file in files:
        try:
            findings += [(file, each) for each in check(read_with_progress(file), ignore=ignore)]
        except InputError as error:
            warn(error)
            unread += 1
    if unread == len(files):
        return 2
    if options.format == "json":
        print(json_text({"findings": [{**attrs.asdict(each), "file": file} for file, each in findings]}))
    else:
        _print_text(findings, len(files) - unread)
    fails = any(options.strict or each.level == "MUST" for _, each in findings)
    return 2 if unread else int(fails)


def _print_text(findings: list[tuple[str, Finding]], files: int) -> None:
    for file, each in findings:
        place = file if each.line is None else f"{file}:{each.line}"
        side = f" ({each.side})" if each.side else ""
        print(one_line(f"{place}: {each.level} {each.code}{side}: {each.message}"))
        print(f"    {each.advice}")
    levels = Counter(each.level for _, each in findings)
    scope = f" in {files} recordings" if files > 1 else ""
    print(f"{levels['MUST']} MUST, {levels['SHOULD']} SHOULD, {levels['warning']} warnings{scope}")
