"""The built-in reducer keeps every law, and the kit catches reducers that do not."""

from contextlib import contextmanager
from inspect import signature

import pytest
from attrs import asdict, evolve
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from acp_timeline import Decoder, MediaSupplement, State, check, export, reduce, replay, steps
from acp_timeline import events as ev
from acp_timeline.events.framing.lines import Framer
from acp_timeline.projections import redact
from acp_timeline.projections.views import to_html, to_markdown, to_text
from acp_timeline.testing import (
    BUILT_IN,
    Subject,
    any_traffic,
    conversations,
    damaged_conversations,
    event_lists,
    laws,
    outline,
    wire,
)
from acp_timeline.testing.anything import ENVELOPES, in_envelope


@pytest.mark.parametrize("name", sorted(set(laws.__all__) - {"LawBroken"}))
def test_law(name):
    law = getattr(laws, name)
    law(
        BUILT_IN,
        **{option: True for option in ("any_order", "delegation") if option in signature(law).parameters},
    )


@given(any_traffic(), st.sampled_from(list(ENVELOPES)))
def test_an_envelope_gives_the_frames_that_a_search_gives(messages, envelope):
    lines = in_envelope(messages, envelope)
    searched = Framer()
    searched._envelopes, searched._prefer = [lambda *_: None], lambda _: None
    learnt = [replace(frame, may_be_large=True) for frame in Framer().frames(lines)]
    assert learnt == list(searched.frames(lines))


@given(any_traffic(), st.sampled_from(list(ENVELOPES)))
def test_replay_leaves_the_cursors_where_reduce_does(messages, envelope):
    """`==` on states ignores the cursors, so law 3 would not notice a difference in them."""
    lines = in_envelope(messages, envelope)
    fast, plain = replay(ev.decode_lines(lines)), replay(list(ev.decode_lines(lines)))
    for name in ("_cursors", "_positions", "_retries", "_numbering", "_history"):
        assert [getattr(each, name) for each in fast.sessions] == [
            getattr(each, name) for each in plain.sessions
        ]


@given(event_lists(quirks=True))
def test_untouched_turns_and_items_keep_their_identity(events):
    before = State()
    for step in steps(events):
        for old, new in zip(before.sessions, step.state.sessions, strict=False):
            pairs, named = [(old.turn(turn.id), turn) for turn in new.turns], step.changed.get(new.id, ())
            assert [b.id for a, b in pairs if a is not b] == list(named)
            assert all(a != b for a, b in pairs if b.id in named and isinstance(step.event, ev.SessionOpened))
            pairs = [(a, b) for a, b in pairs if a]
            if isinstance(step.event, ev.MessageChunk | ev.ToolUpdate):
                assert sum(x is not y for a, b in pairs for x, y in zip(a.items, b.items, strict=False)) <= 1
        before = step.state


@given(damaged_conversations() | damaged_conversations(any_order=True))
def test_damaged_traffic_can_be_checked_and_shown(messages):
    events = wire.events(*([each] for each in messages))
    assert all(finding.advice for finding in check(events))
    data = redact(export(replay(events)))
    assert all(view(data).encode() for view in (to_text, to_markdown, to_html))


@given(conversations(setup=True))
def test_well_formed_conversations_break_no_rule(messages):
    assert [each for each in check(wire.events(messages)) if each.level != "warning"] == []
    assert wire.timeline(messages).diagnostics == []


@contextmanager
def one_example():
    active = settings.get_current_profile_name()
    settings.register_profile("one", settings(), max_examples=1)
    settings.load_profile("one")
    try:
        yield
    finally:
        settings.load_profile(active)


def mutates_an_old_state(state, event):
    after = reduce(state, event)
    if isinstance(event, ev.MessageChunk):
        for name, value in asdict(after, recurse=False).items():
            object.__setattr__(state, name, value)
    return after


def splits_chunks_with_no_id(state, event):
    if isinstance(event, ev.MessageChunk) and event.role != "user" and event.message_id is None:
        event = evolve(event, message_id=f"line {event.line}")
    return reduce(state, event)


def resets_on_null(pair, message):
    state, decoder = pair  # Each fold starts from a fresh copy of the pair.
    update = message.get("params", {}).get("update", {})
    for event in decoder.feed(message):
        if isinstance(event, ev.ToolUpdate):
            event = evolve(
                event, **{name: None for name in ("title", "status") if update.get(name, "") is None}
            )
        state = reduce(state, event)
    return state, decoder


def moves_an_upserted_item(state, event):
    if isinstance(event, MediaSupplement):
        event = evolve(event, evidence_id=f"{event.evidence_id} at {event.position}")
    return reduce(state, event)


def doubles_history_on_load(state, event):
    return state if isinstance(event, ev.LoadStarted) else reduce(state, event)


@pytest.mark.parametrize(
    ("law", "subject"),
    [
        (laws.states_never_change, Subject(State(), mutates_an_old_state, outline)),
        (laws.chunking_is_invisible, Subject(State(), splits_chunks_with_no_id, outline)),
        (
            laws.agrees_with_model,
            Subject((State(), Decoder()), resets_on_null, lambda pair: outline(pair[0]), True),
        ),
        (laws.supplements_are_upserts, Subject(State(), moves_an_upserted_item, outline)),
        (laws.agrees_with_model, Subject(State(), doubles_history_on_load, outline)),
    ],
    ids=lambda value: getattr(value, "step", value).__name__,
)
def test_a_broken_reducer_is_caught_with_few_messages(law, subject):
    """With one random example, so it is the fixed conversations that catch it, under any seed."""
    with one_example(), pytest.raises(laws.LawBroken) as caught:
        law(subject, **({"quirks": False} if law is laws.agrees_with_model else {}))
    set_up = ("init", "new-s1")
    assert len([each for each in caught.value.messages if each.get("id") not in set_up]) <= 7
