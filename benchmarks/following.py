"""Cases for `--follow`: the screen is drawn after each event."""

import io
from contextlib import redirect_stdout
from pathlib import Path

from case import Work

from acp_timeline import State, read, reduce
from acp_timeline._cli.screen import Screen
from acp_timeline.projections._formats import Style


def redacted(path: Path, _: int) -> Work:
    def work() -> None:
        screen, state = Screen(Style(), [], None), State()
        with redirect_stdout(io.StringIO()):
            for event in read(path):
                screen.show(state := reduce(state, event))

    return work
