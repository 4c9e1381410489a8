"""Warnings, colour and progress bars, for all commands."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from acp_timeline.projections.safe_text import one_line

if TYPE_CHECKING:
    from rich.progress import Progress

_DIAGNOSTICS_SHOWN = 10


def warn(message: object) -> None:
    if sys.stderr is not None:  # With stderr closed, `print` would write into the command's output.
        print(f"acp-timeline: {one_line(message)}", file=sys.stderr)


def warn_of(name: str, diagnostics: Sequence[Mapping[str, Any]]) -> None:
    for each in diagnostics[:_DIAGNOSTICS_SHOWN]:
        warn(f"{each.get('file') or name}: line {each['line']}: {each['message']} [{each['code']}]")
    if len(diagnostics) > _DIAGNOSTICS_SHOWN:
        warn(f"{name}: there are more diagnostics; `replay --format json` lists them")


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def progress() -> "Progress":
    """A bar on stderr, if that is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    return Progress(
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        disable=not sys.stderr.isatty(),
        redirect_stdout=sys.stdout.isatty(),
    )
