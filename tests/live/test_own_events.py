"""An application's own events and projections, live and kept."""

import datetime
import json
from collections import Counter

import pytest
from attrs import frozen
from helpers import read_lines, run
from hypothesis import given
from hypothesis import strategies as st
from pyrsistent import pmap, pset, pvector
from pyrsistent.typing import PMap, PSet, PVector

from acp_timeline import Decoder, Projection, export, read, replay
from acp_timeline.events import Dialect, Event, MessageChunk, Notice, TaskUpdate, TextBlock
from acp_timeline.live import Store
from acp_timeline.testing.anything import any_traffic
from acp_timeline.testing.wire import prompt, say, stop, update


@frozen
class Mark(Event):
    name: str
    day: datetime.date = datetime.date(2027, 1, 2)


@frozen
class Passing(Event):
    pass


MARKS = Projection(
    pmap(),
    lambda marks, event: marks.set(event.name, event.day) if isinstance(event, Mark) else marks,
    type=PMap[str, datetime.date],
    version=1,
)


def every_event(**options):
    return Projection(
        pvector(), lambda seen, event: seen.append(f"{event.line} {type(event).__name__}"), **options
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "chat.jsonl"


def opened(path, **projections):
    return Store.open(
        path, decoder=Decoder(events={"mark": Mark}), projections=projections, clock=lambda: 2e9
    )


def values(path, *messages, **projections):
    with opened(path, **projections) as store:
        for message in messages:
            store.dispatch(message) if isinstance(message, Event) else store.feed(message)
    return dict(store.values)


@given(any_traffic(), st.data())
def test_a_store_that_is_opened_again_ends_as_one_that_never_was_and_so_do_its_projections(
    tmp_path_factory, messages, data
):
    whole, broken = (tmp_path_factory.mktemp("journals") / name for name in ("whole", "broken"))
    named = {"marks": MARKS, "plain": every_event(), "kept": every_event(type=PVector[str], version=1)}
    messages.insert(data.draw(st.integers(0, len(messages))), Mark("here"))
    first, second = sorted(data.draw(st.integers(0, len(messages))) for _ in range(2))
    for part in (messages[:first], messages[first:second], messages[second:]):
        some = {name: named[name] for name in data.draw(st.sets(st.sampled_from(sorted(named))))}
        values(broken, *part, **some)
        if data.draw(st.booleans()):
            broken.with_name("broken.checkpoint").unlink(missing_ok=True)
    assert values(broken, **named) == values(whole, *messages, **named)


def test_a_checkpoint_spares_only_the_projections_that_it_can_vouch_for(path):
    def counted(version, step=lambda total, _: total + 1):
        calls = []
        count = Projection(0, lambda *given: calls.append(1) or step(*given), type=int, version=version)
        return values(path, count=count)["count"], bool(calls)

    values(path, say("a"), say("b"))
    assert [counted(1), counted(1), counted(2), counted(None), counted(None)] == [
        (2, True),
        (2, False),
        *[(2, True)] * 3,
    ]
    assert [counted(3, lambda total, _: total + 0.25) for _ in range(2)] == [(0.5, True)] * 2


def test_a_projection_that_raises_is_reported_once_and_is_whole_when_it_is_mended(path, caplog):
    broken = Projection(0, lambda total, event: total + event.missing, type=int, version=1)
    assert values(path, say("a"), say("b"), Mark("m"), count=broken, marks=MARKS)["marks"].keys() == {"m"}
    assert ["'count' failed at line 1" in each.message for each in caplog.records] == [True]
    assert replay(read(path)).sessions[0].turns[0].items[0].text == "ab"
    assert values(path, count=Projection(0, lambda total, _: total + 1, type=int, version=1)) == {"count": 3}


def test_an_event_that_the_journal_lacks_stays_out_of_the_checkpoint(path):
    seen = every_event(type=PVector[str], version=1)
    assert values(path, Passing(), say("a"), seen=seen)["seen"] == ["None Passing", "1 MessageChunk"]
    assert values(path, seen=seen)["seen"] == ["1 MessageChunk"]


def test_a_program_that_does_not_know_the_class_reads_and_keeps_it_all(path):
    values(path, prompt("q"), Mark("m"), say("a"), stop(), marks=MARKS)
    with Store.open(path) as store:
        assert not (store.state.diagnostics or store.state.extensions)
    assert [run(command, path).returncode for command in ("check", "replay", "stats")] == [0, 0, 0]
    assert values(path, marks=MARKS)["marks"] == {"m": datetime.date(2027, 1, 2)}


def test_an_agent_cannot_send_the_applications_events(path):
    values(path, Mark("mine"))
    (line,) = read_lines(path)
    line["msg"]["params"]["fields"]["name"] = "forged"
    with opened(path, marks=MARKS) as store:
        store.feed(line["msg"], "agent")
        store.feed(line["msg"])
        store.feed([line["msg"]])
    assert store.values["marks"].keys() == {"mine"}


def test_an_event_that_could_not_be_read_again_is_refused_and_an_old_one_is_a_diagnostic(path):
    @frozen
    class Changed(Event):
        colour: str

    with opened(path) as store, pytest.raises(TypeError, match="Mark"):
        store.dispatch(Mark("m"))
        store.dispatch(Mark(object()))
    with Store.open(path, decoder=Decoder(events={"mark": Changed})) as store:
        assert [(each.code, each.line) for each in store.state.diagnostics] == [("malformed", 1)]


def test_the_stream_carries_typed_projections_and_a_change_has_all_values():
    store = Store(decoder=Decoder(events={"mark": Mark}), projections={"a/b": MARKS, "plain": every_event()})
    stream, changes = store.stream(), store.changes()
    assert next(stream) == export(store.state) | {"projections": {"a/b": {}}}
    store.dispatch(Mark("m"))
    assert json.dumps(next(stream)) == '[{"op": "add", "path": "/projections/a~1b/m", "value": "2027-01-02"}]'
    assert next(changes).values["plain"] == ["1 Mark"]


def test_a_subclass_of_a_built_in_event_is_handled_as_its_base():
    @frozen
    class Whisper(MessageChunk):
        volume: int = 0

    @frozen
    class Alarm(Notice):
        pass

    state = replay([Whisper("s1", "agent", TextBlock("psst")), Alarm("s1", "error", "Fire")])
    (session,) = export(state)["sessions"]
    assert (session["turns"][0]["items"][0]["text"], session["notices"][0]["title"]) == ("psst", "Fire")


@pytest.mark.parametrize(("versions", "expected"), [((None, None), "new"), ((1, 2), "new"), ((1, 1), "old")])
def test_a_dialect_is_asked_again_unless_its_version_is_the_same(path, versions, expected):
    for name, version in zip(("old", "new"), versions, strict=True):
        table = {"_job": lambda session, *_, name=name: [TaskUpdate(session, "t", name)]}
        with Store.open(path, decoder=Decoder(dialects=[Dialect(updates=table, version=version)])) as store:
            if name == "old":
                store.feed(update("_job"))
    assert store.state.sessions[0].turns[0].items[0].name == expected


@pytest.mark.parametrize(
    ("initial", "step", "declared"),
    [
        (pvector(), lambda seen, _: seen.append("x"), list[str]),
        ((Counter(),), lambda counts, _: (counts[0] + Counter("x"),), tuple[dict[str, int]]),
    ],
)
def test_a_value_that_would_come_back_as_another_class_is_folded_again(path, initial, step, declared):
    projection = Projection(initial, step, type=declared, version=1)
    values(path, say("a"), it=projection)
    assert values(path, say("b"), it=projection)["it"] == step(step(initial, None), None)


def test_sets_and_maps_are_sent_in_order():
    letters = "qwertzuiop"
    sets = Projection(
        (pset(letters), pmap(dict.fromkeys(letters, 1))), None, type=tuple[PSet[str], PMap[str, int]]
    )
    sent = next(Store(projections={"it": sets}).stream())["projections"]["it"]
    assert [list(each) for each in sent] == [sorted(letters)] * 2


def test_an_event_that_is_fed_like_a_message_is_refused():
    with pytest.raises(TypeError, match="use dispatch"):
        Store().feed(Mark("a"))


def test_a_dialect_that_fails_on_meta_keeps_the_standard_part_of_the_update():
    dialect = Dialect(meta={"acme": lambda event, fields, _: [fields["missing"]]})
    store = Store(decoder=Decoder(dialects=[dialect]))
    store.feed(update("agent_message_chunk", content={"type": "text", "text": "Hi"}, _meta={"acme": {}}))
    assert store.state.sessions[0].turns[0].items[0].text == "Hi"
    assert [each.code for each in store.state.diagnostics] == ["malformed"]
