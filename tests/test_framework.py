"""The framework works without the timeline."""

import subprocess
import sys

PROGRAM = """
import sys
from attrs import frozen
from acp_timeline import Event, Projection, fold

@frozen
class Paid(Event):
    amount: int

print(fold([Paid(2), Paid(3)], Projection(0, lambda total, event: total + event.amount)))
print(*sorted(name for name in sys.modules if name.startswith(("acp_timeline.", "cattrs", "msgspec"))))
"""


def test_events_projections_and_fold_load_nothing_of_acp():
    lines = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True).splitlines()
    assert lines == ["(5,)", "acp_timeline.framework acp_timeline.on_demand"]


def test_the_decoders_events_are_the_frameworks():
    from acp_timeline import Event, events

    assert events.Event is Event and issubclass(events.PromptSent, Event)
