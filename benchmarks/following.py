"""Cases for `--follow`: the screen is drawn after each event."""

import io
from pathlib import Path

from case import Work

from acp_timeline import State, read, reduce
from acp_timeline.projections.formats.table import Style
from acp_timeline.projections.views.follow import Screen


def redacted(path: Path, _: int) -> Work:
    def work() -> None:
        screen, state = Screen(io.StringIO().write, Style(), [], None), State()
        for event in read(path):
            screen.show(state := reduce(state, event))

    return work
