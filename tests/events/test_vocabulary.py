"""Each kind of event is routed, and the generator sends it."""

from hypothesis import given, settings

from acp_timeline import events as ev
from acp_timeline.reducer.routes import ROUTES
from acp_timeline.testing import event_lists


def event_types():
    every = {each for each in vars(ev).values() if isinstance(each, type) and issubclass(each, ev.Event)}
    return every - {ev.Event, ev.SessionEvent, ev.Update, ev.Upsert}


def test_every_event_has_a_handler():
    assert set(ROUTES) == event_types()


def test_the_generator_reaches_every_event_type():
    seen = set()

    @settings(max_examples=150)
    @given(event_lists(any_order=True))
    def note(events):
        seen.update(map(type, events))

    note()
    assert (seen, len(seen)) == (event_types(), 54)
