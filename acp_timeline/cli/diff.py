"""`acp-timeline diff`."""

import re
from argparse import ArgumentParser

import attrs
from rich.color import ColorSystem
from rich.style import Style

from acp_timeline.projections import Difference, diff
from acp_timeline.projections.diffing.lines import KINDS
from acp_timeline.projections.diffing.words import rows
from acp_timeline.projections.safe_text import json_text, one_line
from acp_timeline.reducer import replay

from ..files import InputError
from .flags import RECORDING_HELP, pattern
from .output import wants_colour, warn_of
from .reading import read_with_progress

EXAMPLES = [
    "diff live.jsonl reloaded.jsonl",
    "diff snapshot.jsonl run.jsonl --ignore thought --mask '/tmp/run[0-9]+'",
]
_STYLES = {"+": "green", "-": "red", " ": "dim"}


@attrs.frozen
class Options:
    a: str
    b: str
    ignore: list[str]
    masks: list[re.Pattern[str]]
    form: str


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("a", metavar="A", help=RECORDING_HELP)
    add("b", metavar="B")
    kinds = f"leave out one of: {', '.join(KINDS)}; repeatable"
    add("--ignore", metavar="KIND", choices=KINDS, action="append", default=[], help=kinds)
    masks = "take all text that matches as equal; repeatable"
    add("--mask", dest="masks", metavar="REGEX", type=pattern, action="append", default=[], help=masks)
    add("--format", dest="form", choices=("text", "json"), default="text")


def run(options: Options) -> int:
    if options.a == options.b == "-":
        raise InputError("only one of the two can be standard input")
    a, b = replay(read_with_progress(options.a)), replay(read_with_progress(options.b))
    for name, state in ((options.a, a), (options.b, b)):
        warn_of(name, [attrs.asdict(each) for each in state.diagnostics])
    differences = diff(a, b, ignore=options.ignore, mask=options.masks)
    if options.form == "json":
        print(json_text({"differences": [attrs.asdict(each) for each in differences]}))
    else:
        for each in differences:
            _show(each, names_session=max(len(a.sessions), len(b.sessions)) > 1)
    return 1 if differences else 0


def _show(each: Difference, *, names_session: bool) -> None:
    where = {"only-a": f"turn {each.a} only in A", "only-b": f"turn {each.b} only in B"}
    heading = where.get(each.kind, f"turn {each.a} of A differs from turn {each.b} of B")
    session = f" of session {one_line(each.session_id)}" if names_session else ""
    print(_painted(f"{heading}{session}: {one_line(each.prompt, 70)}", "bold"))
    for sign, pieces in rows(each.lines):
        style = _STYLES[sign]
        parts = (_painted(text, f"bold {style}" if differs else style) for text, differs in pieces)
        print("  " + _painted(sign, style) + "".join(parts))


def _painted(text: str, style: str) -> str:
    return Style.parse(style).render(text, color_system=ColorSystem.STANDARD) if wants_colour() else text
