"""Cases for `--follow --redact`."""

import io
import subprocess
import sys
from pathlib import Path

from case import Work

from acp_timeline import State, read, reduce
from acp_timeline.projections.formats.table import Style
from acp_timeline.projections.views.follow import Screen


def each_event(path: Path, _: int) -> Work:
    """The screen is drawn after each event, as it is when the agent is slow."""

    def work() -> None:
        screen, state = Screen(io.StringIO().write, Style(), [], None), State()
        for event in read(path):
            screen.show(state := reduce(state, event))

    return work


def command(path: Path, _: int) -> Work:
    """The recording comes through a pipe all at once, so the command skips draws. Its start-up counts too."""
    arguments = [sys.executable, "-m", "acp_timeline", "replay", "-", "--follow", "--redact"]
    return lambda: subprocess.run(arguments, input=path.read_bytes(), stdout=subprocess.DEVNULL, check=True)
