"""`acp-timeline check`."""

from argparse import ArgumentParser
from collections import Counter

import attrs

from acp_timeline.projections.checks import RULES, Finding, check
from acp_timeline.projections.safe_text import json_text, one_line

from ..files import InputError
from .reading import open_folder, read_with_progress, report_unread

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

    def check_file(path: str) -> list[Finding]:
        return check(read_with_progress(path), ignore=ignore)

    folder = open_folder(options.recordings)
    results = {
        file: found for file in folder.files if (found := folder.attempt(check_file, file)) is not None
    }
    code = report_unread(folder)
    if not results:
        return 2
    findings = [(file, each) for file, found in results.items() for each in found]
    if options.format == "json":
        print(json_text({"findings": [{**attrs.asdict(each), "file": file} for file, each in findings]}))
    else:
        _print_text(findings, len(results))
    return code or int(any(options.strict or each.level == "MUST" for _, each in findings))


def _print_text(findings: list[tuple[str, Finding]], files: int) -> None:
    for file, each in findings:
        place = file if each.line is None else f"{file}:{each.line}"
        side = f" ({each.side})" if each.side else ""
        print(one_line(f"{place}: {each.level} {each.code}{side}: {each.message}"))
        print(f"    {each.advice}")
    levels = Counter(each.level for _, each in findings)
    scope = f" in {files} recordings" if files > 1 else ""
    print(f"{levels['MUST']} MUST, {levels['SHOULD']} SHOULD, {levels['warning']} warnings{scope}")
