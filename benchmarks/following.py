"""What `--follow` costs beside `replay`, on one turn whose tool calls arrive one by one."""

import io
import time
from contextlib import redirect_stdout

import workloads

from acp_timeline import State, export, reduce, replay
from acp_timeline._cli.screen import Screen
from acp_timeline.projections._formats import Style
from acp_timeline.projections.views import to_text
from acp_timeline.testing import wire


def following(tools: int, *, redact: bool) -> float:
    """The time to show every event as it comes, over the time to fold them all and draw the text once."""
    events = wire.events(*workloads.one_turn(tools))
    start = time.process_time()
    to_text(export(replay(events)))
    middle = time.process_time()
    screen, state = Screen(Style(), [] if redact else None, None), State()
    with redirect_stdout(io.StringIO()):
        for event in events:
            screen.show(state := reduce(state, event))
    return (time.process_time() - middle) / (middle - start)


if __name__ == "__main__":
    for tools in (600, 6000):
        for redact in (False, True):
            print(f"{tools} tools{', redacted' * redact}: {following(tools, redact=redact):.1f} times replay")
