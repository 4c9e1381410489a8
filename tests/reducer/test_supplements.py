import pytest
from attrs import evolve
from helpers import IMAGE, brief, link

from acp_timeline import Attachment, MediaSupplement, export, reduce, replay
from acp_timeline.events import Access, AccessResolved, ReadStarted, ReadToken, SessionSelected
from acp_timeline.testing.wire import events, load, new_session, prompt, say, stop, timeline, tool_call, user

START = timeline(
    new_session(), prompt("q"), tool_call("c", status="completed"), say("a"), stop(), prompt("r", id=2)
)
TOKEN = ReadToken(0, "g0-t0", 1)


def supplement(name, position=0, uri=None, **fields):
    return MediaSupplement("s1", "g0-t0", name, position, [Attachment(uri or f"/w/{name}")], **fields)


def first_turn(*events, state=START):
    return export(replay(events, state))["sessions"][0]["turns"][0]


def files(*events, state=START):
    return [each["uri"] for each in first_turn(*events, state=state)["attachments"]]


def test_a_b_a_stays_a_b():
    assert files(supplement("b", 1), supplement("a"), supplement("a", 5, "/w/new")) == ["/w/new", "/w/b"]


def test_applying_the_same_again_gives_the_same_object():
    both = [supplement("a"), AccessResolved("s1", "g0-t0", "/w/a", Access("id"))]
    once = replay(both, START)
    assert replay(both, once) is once


def test_an_image_stands_after_its_tool_and_a_file_after_the_prose():
    turn = first_turn(
        supplement("a"), supplement("i", 1, source="image-generation", caption="Done", after_tool="c")
    )
    assert brief(turn) == ["c:completed", "supplement", "a", "supplement"]
    assert [turn["items"][1][key] for key in ("id", "source", "caption")] == [
        "compat:openclaw-media:i",
        "image-generation",
        "Done",
    ]


def test_an_image_follows_the_call_that_its_tool_wraps():
    state = timeline(prompt("q"), tool_call("c"), tool_call("inner:c:1"), tool_call("cc"))
    turn = first_turn(supplement("i", after_tool="c"), supplement("j", after_tool="gone"), state=state)
    assert brief(turn) == ["c:pending", "inner:c:1:pending", "supplement", "cc:pending", "supplement"]


@pytest.mark.parametrize("turn_id", ["g1-t0", "g0-t2", "t0", "", "g0-t" + "9" * 5000, "g0-t²"])
def test_with_no_such_turn_nothing_is_added(turn_id):
    assert reduce(START, evolve(supplement("a"), turn_id=turn_id)) is START


def test_a_token_counts_only_while_its_read_is_current():
    started, found = ReadStarted("s1", TOKEN), supplement("a", token=TOKEN)
    again = ReadStarted("s1", evolve(TOKEN, attempt=2))
    assert files(started, found) == files(started, SessionSelected("s1"), found) == ["/w/a"]
    assert files(started, ReadStarted("s1", evolve(TOKEN, generation=7, attempt=2)), found) == ["/w/a"]
    assert files(found) == files(started, again, found) == files(again, started, found) == []
    assert files(started, SessionSelected("other"), SessionSelected("s1"), found) == []
    assert files(started, *events(load()), found) == files(started, *events(load()[0]), found) == []


def test_a_token_serves_its_own_turn_and_a_loads_serves_any():
    other, whole = evolve(TOKEN, operation="g0-t1"), evolve(TOKEN, operation="load")
    assert files(ReadStarted("s1", other), supplement("a", token=other)) == []
    assert files(ReadStarted("s1", whole), supplement("a", token=whole)) == ["/w/a"]


def test_a_turn_takes_a_supplement_after_a_load_too():
    assert files(*events(load(user("q"), say("a"))), supplement("a")) == ["/w/a"]


def test_a_read_that_began_before_a_load_is_stale_after_it():
    assert files(ReadStarted("s1", TOKEN), *events(load()), supplement("a", token=TOKEN)) == []
    token = evolve(TOKEN, generation=1)
    assert files(*events(load()), ReadStarted("s1", token), supplement("a", token=token)) == ["/w/a"]


def test_three_spellings_are_one_file_and_the_evidence_stays():
    turn = first_turn(
        *(supplement(str(n), n, uri) for n, uri in enumerate(["a.pdf", "/w/a.pdf", "file:///w/a.pdf"]))
    )
    assert ([each["uri"] for each in turn["attachments"]], brief(turn).count("supplement")) == (["a.pdf"], 3)


def test_a_native_file_wins_whichever_came_first():
    running = timeline(new_session(), prompt("q"))
    native, recovered = events(say(link("file:///w/a"))), [supplement("a")]
    assert (
        files(*native, *recovered, state=running)
        == files(*recovered, *native, state=running)
        == ["file:///w/a"]
    )


def test_an_inline_image_beats_a_card():
    state = timeline(prompt("q"), say(link("/w/a")), say(link("/w/b")), say({**IMAGE, "uri": "/w/b"}))
    got = first_turn(supplement("a", source="image-generation"), state=state)["attachments"]
    assert [(each["uri"], each["source"], each["inline"]) for each in got] == [
        ("/w/b", "acp", True),
        ("/w/a", "image-generation", True),
    ]


def test_the_disk_can_show_two_paths_to_be_one_file_and_unavailable_reserves_nothing():
    def answers(first, second):
        return [
            supplement("a"),
            supplement("b", 1),
            AccessResolved("s1", "g0-t0", "/w/a", first),
            AccessResolved("s1", "g0-t0", "/w/b", second),
        ]

    assert files(*answers(Access("same"), Access("same"))) == ["/w/a"]
    got = first_turn(*answers(Access(reason="missing"), Access("same")))["attachments"]
    assert [(each["access"], each["reason"]) for each in got] == [
        ("unavailable", "missing"),
        ("available", None),
    ]


def test_a_directive_stays_hidden_in_a_turn_that_a_load_repeats():
    state = timeline(new_session(), prompt("q"), say("Here\nMEDIA:/w/a"), stop())
    (old,) = export(replay([supplement("a"), *events(load(user("q")))], state))["sessions"][0]["turns"]
    assert old["items"][0]["text"] == "Here"


def test_a_supplement_for_an_unknown_session_opens_none():
    assert reduce(START, evolve(supplement("a"), session_id="other")) is START


def test_attempts_may_be_counted_from_zero():
    token = evolve(TOKEN, attempt=0)
    assert files(ReadStarted("s1", token), supplement("a", token=token)) == ["/w/a"]


def test_selecting_a_session_shares_those_that_had_no_read():
    assert reduce(START, SessionSelected("other")).sessions[0] is START.sessions[0]
