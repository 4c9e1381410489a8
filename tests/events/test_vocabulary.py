"""Each kind of event is routed, and the generator sends it."""

import random

from hypothesis import given

from acp_timeline import events as ev
from acp_timeline.reducer.routes import ROUTES
from acp_timeline.testing import anything, wire


def event_types():
    every = {each for each in vars(ev).values() if isinstance(each, type) and issubclass(each, ev.Event)}
    return every - {ev.Event, ev.SessionEvent, ev.Update, ev.Upsert}


def test_every_event_has_a_handler():
    assert set(ROUTES) == event_types()


def test_the_generator_reaches_every_event_type():
    seen = set()

    # Each maker is asked directly, since what Hypothesis draws depends on the modules that are loaded.
    numbers = random.Random(0)
    for _ in range(40):
        made = [make(anything._Dice(numbers.getrandbits(48))) for make in (*anything._TALK, *anything._RARE)]
        seen.update(map(type, wire.events(*made)))
    given(anything.local_events())(lambda event: seen.add(type(event)) and None)()
    assert seen == event_types() > {ev.MessageChunk}
