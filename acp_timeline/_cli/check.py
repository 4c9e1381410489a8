"""`acp-timeline check`."""

from argparse import ArgumentParser
from collections import Counter

import attrs

from acp_timeline.projections._safe import json_text, one_line
from acp_timeline.projections.checks import RULES, check

from .._files import InputError
from .flags import RECORDING_HELP
from .reading import read_aloud

EXAMPLES = ["check chat.jsonl --ignore custom-name"]


@attrs.frozen
class Options:
    recording: str
    format: str
    ignore: list[str]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", metavar="RECORDING", help=RECORDING_HELP)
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
    findings = check(read_aloud(options.recording), ignore=ignore)
    levels = Counter(finding.level for finding in findings)
    if options.format == "json":
        print(json_text({"findings": [attrs.asdict(finding) for finding in findings]}))
    else:
        for each in findings:
            side = f" ({each.side})" if each.side else ""
            print(
                one_line(f"{options.recording}:{each.line}: {each.level} {each.code}{side}: {each.message}")
            )
            print(f"    {each.advice}")
        print(f"{levels['MUST']} MUST, {levels['SHOULD']} SHOULD, {levels['warning']} warnings")
    return 1 if levels["MUST"] else 0
