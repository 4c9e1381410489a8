"""The persistent containers against plain ones, and time travel."""

import itertools
import pickle

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_timeline import replay, state_at, steps
from acp_timeline.reducer._index import Index
from acp_timeline.reducer._log import Log
from acp_timeline.reducer._record import changed
from acp_timeline.reducer._text import extend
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
    fields = data.draw(st.dictionaries(st.sampled_from(names), st.integers()))
    copy = changed(record, **fields)
    assert (type(copy), copy, record) == (type(record), attrs.evolve(record, **fields), before)
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        setattr(copy, names[0], None)


@given(st.integers(0, 130), st.lists(st.none() | st.integers(0, 200), max_size=50), st.integers(0, 50))
def test_a_log_behaves_as_a_list_and_knows_what_changed(size, edits, since):
    plain = [object() for _ in range(size)]
    versions = [(Log(plain), plain)]
    for edit in edits:
        (log, plain), new = versions[-1], object()
        if edit is None or not plain:
            versions.append((log.append(new), [*plain, new]))
        else:
            place = edit % len(plain)
            versions.append((log.set(place, new), [*plain[:place], new, *plain[place + 1 :]]))
    for log, plain in versions:
        assert (
            list(log) == [log[n] for n in range(len(log))] == [log[n] for n in range(-len(log), 0)] == plain
        )
        assert (log == Log(plain), hash(log) == hash(Log(plain)), log[1:-1]) == (True, True, plain[1:-1])
    for (old, before), (log, plain) in [
        (versions[since % len(versions)], versions[-1]),
        *itertools.pairwise(versions),
    ]:
        assert log.changed_since(old) == [
            n for n, each in enumerate(plain) if n >= len(before) or each is not before[n]
        ]


def test_a_logs_edges():
    assert Log([1]) != Log([2]) and Log([1]) != [1] and repr(Log([1])) == "Log([1])"
    for log, place in ((Log(), 0), (Log(), -1), (Log(range(40)), 40), (Log([1]), -2)):
        with pytest.raises(IndexError):
            log[place]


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


@given(st.lists(st.sampled_from(["", "a", "好", "b" * 700, "c" * 1024]), max_size=12))
def test_text_is_the_joined_string_however_it_was_cut(chunks):
    text, joined = "", "".join(chunks)
    for chunk in chunks:
        text = extend(text, chunk)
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


def test_state_at_stops_reading_after_its_line():
    stream = iter(events(say("a"), say("b"), say("c"), say("d")))
    assert state_at(stream, 2).sessions[0].turns[0].items[0].text == "ab"
    assert [event.line for event in stream] == [4]


def test_steps_name_the_turns_that_changed():
    traffic = events(
        prompt("q"),
        tool_call("c"),
        stop(),
        prompt("r", id=2),
        tool_update("c", status="failed"),
        load(user("q"), say("a"), user("r")),
    )
    every = list(steps(traffic))
    got = [
        (step.event.line, step.session_id, step.turn_ids, step.replaced) for step in every if step.turn_ids
    ]
    assert got == [
        *((line, "s1", (f"g0-t{turn}",), False) for line, turn in enumerate([0, 0, 0, 1, 0], 1)),
        (10, "s1", ("g1-t0", "g1-t1"), True),
    ]
    assert ([step.event for step in every], every[-1].state) == (traffic, replay(traffic))
    assert [step.session_id for step in every if step.event.line > 1] == ["s1"] * (len(every) - 2)


def test_a_session_finds_a_turn_by_its_id():
    (session,) = replay(events(prompt("q"), stop(), prompt("r"))).sessions
    assert (session.turn("g0-t1"), session.turn("g1-t1")) == (session.turns[1], None)
