"""The persistent containers against plain ones, and time travel."""

import itertools
import pickle

import attrs
import pytest
from helpers import as_lines
from hypothesis import given
from hypothesis import strategies as st
from pyrsistent import PVector

from acp_timeline import State, replay, state_at, steps
from acp_timeline.events import Diagnostic, decode_lines
from acp_timeline.events.copying import changed
from acp_timeline.reducer.containers.growing_text import extend, growth
from acp_timeline.reducer.containers.index import Index
from acp_timeline.reducer.containers.vector import (
    PAGE,
    Deferred,
    appended,
    changed_places,
    from_pages,
    pages_of,
    vector,
)
from acp_timeline.testing import event_lists
from acp_timeline.testing.wire import events, load, prompt, say, stop, tool_call, tool_update, user


@given(event_lists(), st.data())
def test_a_changed_record_is_the_one_that_attrs_would_make(given_events, data):
    state = replay(given_events)
    turns = [turn for session in state.sessions for turn in session.turns]
    records = [state, *state.sessions, *turns, *(item for turn in turns for item in turn.items)]
    record = data.draw(st.sampled_from(records + list(given_events)))
    before = attrs.evolve(record)
    names = list(attrs.fields_dict(type(record)))
    fields = data.draw(st.dictionaries(st.sampled_from(names), st.text("ab")))
    copy = changed(record, **fields)
    assert (type(copy), copy, record) == (type(record), attrs.evolve(record, **fields), before)
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        setattr(copy, names[0], None)


@given(
    st.sampled_from([0, 1, PAGE - 2, PAGE, 2 * PAGE - 2, 3 * PAGE + 5]),
    st.lists(st.none() | st.integers(0, 999), max_size=12),
    st.integers(0, 12),
)
def test_a_vector_behaves_as_a_list_and_tells_what_changed(size, edits, since):
    plain = [object() for _ in range(size)]
    versions = [(vector(plain), plain)]
    for edit in edits:
        (elements, plain), new = versions[-1], object()
        if edit is None or not plain:
            versions.append((appended(elements, new), [*plain, new]))
        else:
            place = edit % len(plain)
            versions.append((elements.set(place, new), [*plain[:place], new, *plain[place + 1 :]]))
    for elements, plain in versions:
        assert list(elements) == [elements[n] for n in range(len(elements))] == plain
        assert [elements[n] for n in range(-len(elements), 0)] == plain
        assert (elements, hash(elements), elements[1:-1]) == (vector(plain), hash(vector(plain)), plain[1:-1])
        assert elements[1:] + plain[:1] == plain[1:] + plain[:1]
        assert Deferred(len(plain), plain.copy) + plain[:1] == plain + plain[:1]
        assert isinstance(elements, PVector) == (len(plain) <= PAGE)
    far = (versions[since % len(versions)], versions[-1])
    longer = [*plain[: 2 * PAGE + 3], *(object() for _ in range(600))]
    other = (versions[-1], (vector(longer), longer))
    for (old, before), (new, after) in [far, far[::-1], other, other[::-1], *itertools.pairwise(versions)]:
        due = [n for n, each in enumerate(after) if n >= len(before) or each is not before[n]]
        assert changed_places(old, new) == due


def test_a_paged_vectors_edges():
    paged = vector(range(300))
    assert paged != vector(range(301)) and paged != tuple(range(300)) and paged == list(range(300))
    assert pickle.loads(pickle.dumps(paged)) == paged and repr(paged).startswith("Vector([0, 1, ")
    for place in (300, -301):
        with pytest.raises(IndexError):
            paged[place]


@pytest.mark.parametrize(("size", "pages"), [(1, [1]), (PAGE, [PAGE]), (PAGE + 1, [PAGE, 1])])
def test_a_vector_is_made_again_from_its_pages(size, pages):
    whole = vector(range(size))
    again = from_pages(pages_of(whole))
    assert ([len(page) for page in pages_of(whole)], again, type(again)) == (pages, whole, type(whole))


def test_a_deferred_page_is_built_once_when_first_read_and_is_then_a_vector():
    reads = []
    page, plain = Deferred(2, lambda: reads.append(1) or "ab"), vector("ab")
    assert (len(page), reads) == (2, [])
    assert (page[1], list(page), page.append("c"), page.set(0, "x")) == (
        "b",
        ["a", "b"],
        vector("abc"),
        vector("xb"),
    )
    assert (page, hash(page), repr(page), reads) == (plain, hash(plain), repr(plain), [1])
    assert page != vector("ax") and pickle.loads(pickle.dumps(page)) == plain


@given(st.lists(st.integers(0, 300), max_size=40), st.integers(0, 1500))
def test_an_index_behaves_as_a_dict(keys, filler):
    index, plain, versions = Index(), {}, []
    for value, key in enumerate([*range(filler), *keys]):
        if value % 200 == 0:
            versions.append((index, dict(plain)))
        index, plain[key] = index.set(key, value), value
    for index, plain in [*versions, (index, plain)]:  # noqa: B020
        assert (dict(index), len(index), bool(index), index.find(-1), -1 in index) == (
            plain,
            len(plain),
            bool(plain),
            None,
            False,
        )
        assert all(index.find(key) == value for key, value in plain.items())
    backwards = Index(reversed(plain.items()))
    assert (backwards, hash(backwards), repr(backwards)) == (index, hash(index), repr(index))


def test_an_indexs_edges():
    index = Index().set("a", 1)
    assert pickle.loads(pickle.dumps(index)) == {"a": 1}
    assert not index.set("a", None)
    with pytest.raises(KeyError, match="gone"):
        index["gone"]


@given(st.lists(st.sampled_from(["", "a", "好", "b" * 700, "c" * 1024]), max_size=12))
def test_text_is_the_joined_string_however_it_was_cut(chunks):
    text, joined = "", "".join(chunks)
    for chunk in chunks:
        before, text = text, extend(text, chunk)
        assert (growth(before, text), growth(text, before)) == (chunk, None if chunk else "")
    assert (text, str(text), hash(text), repr(text), pickle.loads(pickle.dumps(text))) == (
        joined,
        joined,
        hash(joined),
        repr(joined),
        joined,
    )
    assert text != joined + "x" and text != 5


@given(event_lists(quirks=True))
def test_events_and_states_pickle(events):
    state = replay(events)
    assert pickle.loads(pickle.dumps((events, state))) == (events, state)
    assert hash(pickle.loads(pickle.dumps(state))) == hash(state)


def test_reading_goes_on_after_state_at():
    stream = decode_lines(as_lines(say("a"), say("b"), prompt("q"), say("c")).splitlines())
    early = state_at(stream, 2)
    assert [turn.items[0].text for turn in early.sessions[0].turns] == ["ab"]
    assert replay(stream, early) == replay(events(say("a"), say("b"), prompt("q"), say("c")))


def test_steps_name_the_turns_that_changed():
    traffic = events(
        prompt("q"),
        tool_call("c"),
        stop(),
        prompt("r", id=2),
        tool_update("c", status="failed"),
        load(user("older"), say("a"), user("q"), say("b")),
    )
    every = list(steps(traffic))
    got = [(step.event.line, step.session_id, step.turn_ids) for step in every if step.turn_ids]
    assert got == [
        *((line, "s1", (f"g0-t{turn}",)) for line, turn in enumerate([0, 0, 0, 1, 0], 1)),
        (11, "s1", ("g1-t0",)),
    ]
    assert ([step.event for step in every], every[-1].state) == (traffic, replay(traffic))
    assert [step.session_id for step in every if step.event.line > 1] == ["s1"] * (len(every) - 2)


def test_a_session_finds_a_turn_by_its_id():
    (session,) = replay(events(prompt("q"), stop(), prompt("r"))).sessions
    assert (session.turn("g0-t1"), session.turn("g1-t1")) == (session.turns[1], None)
    assert [session.turn(each) for each in ("", "1", "g0-t01", "g0-t-1", "g0-t²", "g0-t" + "1" * 5000)] == [
        None
    ] * 6


def test_an_event_of_no_session_or_line_is_a_step_like_any_other():
    fault = Diagnostic("fault", "No line")
    (step,) = steps([fault])
    assert (step.session_id, step.turn_ids, step.state.diagnostics) == (None, (), [fault])
    assert state_at([fault], 0) == step.state != State()


def test_long_texts_that_end_alike_may_differ():
    one, other = (extend(letter * 1024, "z") for letter in "ab")
    assert one != other and one != "z" and one == "a" * 1024 + "z"
