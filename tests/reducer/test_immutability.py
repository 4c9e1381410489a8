"""State cannot be changed, is made of pyrsistent's vectors, and compares as it exports."""

import contextlib

import attrs
import pytest
from helpers import V2, output
from hypothesis import given
from pyrsistent import PVector

from acp_timeline import Decoder, State, export, reduce, replay
from acp_timeline import events as ev
from acp_timeline.testing import event_lists
from acp_timeline.testing.wire import load, prompt, say, stop, timeline, tool_call, tool_update, update, user


def parts(value):
    yield value
    if attrs.has(type(value)):
        for name in attrs.fields_dict(type(value)):
            yield from () if name.startswith("_") else parts(getattr(value, name))
    elif isinstance(value, PVector | tuple):
        for each in value:
            yield from parts(each)


@given(event_lists(any_order=True))
def test_nothing_public_in_a_state_can_be_changed(events):
    for part in parts(replay(events)):
        assert not isinstance(part, list | dict | set) and getattr(part, "_sent", None) is None
        for name in () if isinstance(part, str | int | float | None) else dir(part):
            with contextlib.suppress(AttributeError, TypeError):
                if not name.startswith("_"):
                    setattr(part, name, getattr(part, name))
                    pytest.fail(f"{type(part).__name__}.{name} was assigned")


def test_even_short_sequences_are_vectors():
    state = timeline(prompt("q"), say("a"))
    (session,) = state.sessions
    assert all(isinstance(each, PVector) for each in (state.sessions, session.turns, session.turns[0].items))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            [*V2, tool_update("c"), update("tool_call_content_chunk", toolCallId="c", content=output("x"))],
            [*V2, tool_update("c"), tool_update("c", content=[output("x")])],
        ),
        ([tool_call("c", rawInput={"a": 1, "b": [2]})], [tool_call("c", rawInput={"b": [2.0], "a": 1})]),
        ([user("a"), user("b"), say("c")], [user("ab"), user(""), say("c")]),
        ([prompt("ab"), user("a"), user("b")], [prompt("ab"), user("ab")]),
        ([say("\ud83c"), say("\udf89")], [say("🎉")]),
        ([say("a" * 1024), say("b")], [say("a" * 1024 + "b")]),
    ],
)
def test_timelines_that_export_the_same_are_equal(one, other):
    one, other = timeline(one), timeline(other)
    assert (export(one), one, hash(one)) == (export(other), other, hash(other))


def test_prompts_that_differ_are_not_equal():
    every = [
        [prompt("a")],
        [prompt("b")],
        [user("a")],
        [user("a", "u")],
        [prompt("a", _meta={})],
        [prompt("a"), user("a")],
    ]
    prompts = [timeline(each).sessions[0].turns[0].prompt for each in every]
    assert [prompts.index(each) for each in prompts] == list(range(6)) and prompts[0] != "a"


@pytest.mark.parametrize(
    "before", [[prompt("q"), prompt("r", id=2, session="s2")], load()[:1], [prompt("q"), stop()]]
)
def test_an_empty_chunk_gives_the_same_object(before):
    state = timeline(before)
    assert replay(Decoder().feed(say("")), state) is state


def test_an_event_of_the_callers_own_changes_nothing():
    @attrs.frozen(slots=False)
    class Own(ev.Event):
        pass

    state = State()
    assert reduce(state, Own()) is state
    with pytest.raises(TypeError, match=r"expected an event, got dict; Decoder\(\)\.feed"):
        reduce(state, say("a"))
