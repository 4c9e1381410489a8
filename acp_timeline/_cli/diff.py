"""`acp-timeline diff`."""

from argparse import ArgumentParser

import attrs

from acp_timeline.projections import diff
from acp_timeline.projections._safe import one_line, printable
from acp_timeline.projections.views._text import TextView
from acp_timeline.reducer import replay

from .._files import InputError
from .flags import RECORDING_HELP
from .output import wants_colour, warn_of
from .reading import read_aloud

_LINES_SHOWN, _WIDTH = 20, 300
EXAMPLES = ["diff live.jsonl reloaded.jsonl"]


@attrs.frozen
class Options:
    a: str
    b: str


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help=RECORDING_HELP)
    parser.add_argument("b", metavar="B")


def run(options: Options) -> int:
    if options.a == options.b == "-":
        raise InputError("only one of the two can be standard input")
    a, b = replay(read_aloud(options.a)), replay(read_aloud(options.b))
    for name, state in ((options.a, a), (options.b, b)):
        warn_of(name, [attrs.asdict(each) for each in state.diagnostics])
    paint = TextView(colour=wants_colour(), full=False).paint
    differences = diff(a, b)
    for each in differences:
        where = {"only-a": f"turn {each.a} only in A", "only-b": f"turn {each.b} only in B"}
        heading = where.get(each.kind, f"turn {each.a} of A differs from turn {each.b} of B")
        session = (
            f" of session {one_line(each.session_id)}" if max(len(a.sessions), len(b.sessions)) > 1 else ""
        )
        print(paint(f"{heading}{session}: {one_line(each.prompt, 70)}", "bold"))
        for line in each.lines[:_LINES_SHOWN]:
            text = printable(line[:_WIDTH]).replace("\n", " ") + ("…" if len(line) > _WIDTH else "")
            print(paint(f"  {text}", {"+": "green", "-": "red"}.get(line[0], "dim")))
        if len(each.lines) > _LINES_SHOWN:
            print(f"  … {len(each.lines) - _LINES_SHOWN} more lines")
    return 1 if differences else 0
