"""Patches say what changed, and no more."""

import itertools
import json

import jsonpatch
import pytest
from attrs import evolve
from helpers import EXAMPLES, V2, link, output, run
from hypothesis import given
from hypothesis import strategies as st

from acp_timeline import Attachment, MediaSupplement, State, export, patches, reduce, replay, steps
from acp_timeline.projections.document import items
from acp_timeline.projections.document.file_context import context_of
from acp_timeline.reducer.containers.growing_text import LongText
from acp_timeline.reducer.containers.vector import PAGE, Deferred, from_pages
from acp_timeline.testing import event_lists
from acp_timeline.testing.applying import applied
from acp_timeline.testing.wire import (
    events,
    load,
    prompt,
    say,
    stop,
    timeline,
    tool_call,
    tool_update,
    update,
    user,
)

TURN = "/sessions/0/turns/0"


def last(*traffic, then=()):
    """The operations of the last event, as tuples with paths from the turn on. Both ways must apply."""
    *before, event = [*events(*traffic), *then]
    old = replay(before)
    new = reduce(old, event)
    assert applied(export(old), patches(old, new)) == export(new)
    assert applied(export(new), patches(new, old)) == export(old)
    return [
        (each["op"], each["path"].removeprefix(TURN), *([each["value"]] if "value" in each else []))
        for each in patches(old, new)
    ]


def file(name="a", **fields):
    return MediaSupplement("s1", "g0-t0", name, 0, [Attachment(f"/w/{name}.pdf")], **fields)


@given(event_lists(any_order=True))
def test_a_json_patch_library_applies_all_but_append(given_events):
    before, data = State(), export(State())
    for step in steps(given_events):
        for operation in patches(before, step.state):
            if operation["op"] == "append":
                so_far = jsonpatch.JsonPointer(operation["path"]).resolve(data)
                operation = {**operation, "op": "replace", "value": so_far + operation["value"]}
            data = jsonpatch.apply_patch(data, [operation], in_place=True)
        before = step.state
    assert data == export(before)


@pytest.mark.parametrize("so_far", ["a", "a" * 1023, "a" * 1024, "a" * 5000])
def test_streamed_text_is_an_append(so_far):
    assert last(say(so_far[:1024]), say(so_far[1024:]), say("b")) == [("append", "/items/0/text", "b")]


def test_half_of_a_pair_is_replaced_when_the_other_comes():
    assert last(say("a\ud83c"), say("\udf89")) == [("replace", "/items/0/text", "a🎉")]
    assert last(say("a" * 1024), say("\ud83c"), say("\udf89b")) == [
        ("replace", "/items/0/text", "a" * 1024 + "🎉b")
    ]


def test_terminal_output_is_an_append_unless_a_character_was_cut():
    def chunks(*data):
        return [update("terminal_output_chunk", terminalId="t", data=each) for each in data]

    assert last(chunks("aGk=", "w6k=")) == [("append", "/terminals/0/output", "é")]
    assert last(chunks("aGnD", "qQ==")) == [("replace", "/terminals/0/output", "hié")]
    assert last(chunks("w6k=", "aGk=")) == [("append", "/terminals/0/output", "hi")]


def test_output_that_is_repeated_in_full_is_an_append():
    got = last(tool_call("c", content=[output("one")]), tool_update("c", content=[output("one two")]))
    assert got == [("append", "/items/0/content/0/content/text", " two")]


def test_only_what_differs_in_a_payload_is_sent():
    old, new = (
        {"a/b~": 1, "same": [1], "gone": 0, "list": [1, 2, 3], "s": ""},
        {"a/b~": True, "same": [1], "list": [1], "new": {}, "s": "x"},
    )
    assert [
        (op, path.removeprefix("/items/0/raw_input"), *value)
        for op, path, *value in last(tool_call("c", rawInput=old), tool_update("c", rawInput=new))
    ] == [
        ("replace", "/a~1b~0", True),
        ("remove", "/list/2"),
        ("remove", "/list/1"),
        ("add", "/new", {}),
        ("replace", "/s", "x"),
        ("remove", "/gone"),
    ]


@pytest.mark.parametrize(("old", "new"), list(itertools.permutations([{"a": 1}, [1], "a", 1, None], 2)))
def test_a_value_of_another_type_is_replaced_whole(old, new):
    got = last(tool_call("c", rawInput={"k": old, "n": 0.5}), tool_update("c", rawInput={"k": new, "n": 0.5}))
    assert got == [("replace", "/items/0/raw_input/k", new)]


def test_a_log_grows_by_its_new_entry_and_its_old_pages_are_not_read():
    def notice(title):
        return update("notice", severity="info", title=title)

    ((op, path, value),) = last(notice("a"), notice("b"))
    assert (op, path, value["title"]) == ("add", "/sessions/0/notices/1", "b")
    state = timeline(notice("a"))
    (session,) = state.sessions
    unread = Deferred(PAGE, lambda: pytest.fail("an old page was read"))
    session = evolve(session, notices=from_pages([unread, session.notices]))
    old = evolve(state, sessions=state.sessions.set(0, session))
    (added,) = patches(old, replay(events(notice("b")), old))
    assert added["path"] == f"/sessions/0/notices/{PAGE + 1}"


def test_logs_that_differ_are_compared_entry_by_entry():
    old, new = (timeline(update("notice", severity="info", title=title)) for title in "ab")
    assert patches(old, new) == [{"op": "replace", "path": "/sessions/0/notices/0/title", "value": "b"}]


def test_a_long_text_is_not_joined_to_find_what_it_gained(monkeypatch):
    old = timeline([say("a" * 1024)] * 3)
    monkeypatch.setattr(LongText, "__str__", None)
    assert patches(old, replay(events(say("b")), old)) == [
        {"op": "append", "path": f"{TURN}/items/0/text", "value": "b"}
    ]


def test_a_file_that_changes_as_an_item_comes_before_it_is_patched_in_its_new_place():
    old = reduce(timeline(prompt("q"), say("a")), file())
    new = replay([*events(tool_call("c")), file(caption="Here")], old)
    assert [(each["op"], each["path"]) for each in patches(old, new) if "/items/" in each["path"]] == [
        ("add", f"{TURN}/items/1"),
        ("add", f"{TURN}/items/2/caption"),
    ]


def test_an_item_is_added_before_the_recovered_files_and_a_blank_one_in_its_place():
    late = events(tool_call("c"))
    assert [each[:2] for each in last(prompt("q"), say("a"), then=[file(), file("b"), *late])] == [
        ("add", "/items/1")
    ]
    blank = update("agent_message", messageId="m")
    (added,) = last(V2, prompt("q"), tool_update("c"), blank, tool_update("d"), say("a", "m"))
    assert (added[:2], added[2]["id"]) == (("add", "/items/1"), "i1")
    assert last(V2, say("a", "m"), tool_update("c"), update("agent_message", messageId="m", content=[])) == [
        ("remove", "/items/0")
    ]


def test_a_recovered_file_hides_its_directive_in_another_turn():
    got = last(prompt("q"), stop(), prompt("r", id=2), say("Here\nMEDIA:/w/a.pdf"), then=[file()])
    assert ("replace", "/sessions/0/turns/1/items/0/text", "Here") in got


def test_a_change_to_one_message_may_make_the_next_a_restatement():
    one = timeline(say("a"), say("a", "m"))
    (session,) = one.sessions
    (turn,) = session.turns
    turn = evolve(turn, items=turn.items.set(0, evolve(turn.items[0], tail="b")))
    other = evolve(one, sessions=one.sessions.set(0, evolve(session, turns=session.turns.set(0, turn))))
    assert applied(export(one), patches(one, other)) == export(other)
    assert {"op": "replace", "path": f"{TURN}/items/1/kind", "value": "message"} in patches(one, other)


def test_files_and_diagnostics_follow():
    assert ("add", "/attachments/0") in [each[:2] for each in last(say("a"), say(link("file:///w/a")))]
    assert ("add", "/diagnostics/0") in [each[:2] for each in last(prompt("q"), prompt("r", id=2))]
    assert [each[:2] for each in last([{}] * 1001, {})] == [("replace", "/diagnostics/1000/message")]


def test_equal_states_need_no_operation():
    traffic = [prompt("q"), say("a"), tool_call("c", rawInput={"a": 1}), stop(), *load(user("q"), say("a"))]
    assert patches(timeline(traffic), timeline(traffic)) == []
    with pytest.raises(TypeError, match="expected a State"):
        patches(export(State()), State())


@pytest.mark.parametrize(
    "before",
    [
        [each for n in range(600) for each in (prompt("q", id=n), say("a"), stop(id=n))],
        [prompt("q"), *(tool_call(f"c{n}") for n in range(600))],
    ],
    ids=["many turns", "many tools"],
)
def test_what_is_shared_is_not_read(before, monkeypatch):
    old, built = timeline(before, prompt("r", id=-1) if len(before) > 601 else [], say("a")), []
    row = items.item_row
    monkeypatch.setattr(items, "item_row", lambda *given: built.append(given[1]) or row(*given))
    monkeypatch.setattr("acp_timeline.projections.document.export.attachments", None)
    monkeypatch.setattr(State, "diagnostics", None)
    assert len(patches(old, replay(events(say("b")), old))) == 1 and len(built) == 2


@pytest.mark.parametrize("follows", [False, True])
def test_the_command_streams_patches(follows):
    recording, transcript = EXAMPLES / "openclaw.jsonl", ["--transcript", EXAMPLES / "transcript.jsonl"]
    source = ["-", "--follow"] if follows else [recording]
    done = run(
        "replay", *source, *transcript, "--format", "patches", input=recording.read_text(encoding="utf-8")
    )
    data, *rest = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, data) == (0, export(State()))
    for operations in rest:
        applied(data, operations)
    assert data == json.loads(run("replay", recording, *transcript, "--format", "json").stdout)


PIECES = [
    "word " * 210,
    "\n",
    "\r\n",
    "\n" * 1100,
    "MEDIA:/w/a.pdf",
    "\nMEDIA:/w/a.pdf\n",
    "\nme",
    "dia:/w/b.pdf\n",
    "\n```\n",
]
MOVES = st.sampled_from([*[PIECES[0]] * 5, *PIECES]).map(say) | st.sampled_from(
    [
        *(tool_call(name) for name in ("c", "d", "x:c")),
        update("agent_message", messageId="m", content=[]),
        say("again", "m"),
        MediaSupplement("s1", "g0-t1", "own", 0, [Attachment("/w/b.pdf")]),
        MediaSupplement("s1", "g0-t1", "sent", 1, [Attachment("/w/c.pdf")], after_tool="c"),
    ]
)


@given(st.lists(MOVES, min_size=10, max_size=30), st.integers(1, 4))
def test_they_hold_for_long_text_among_directives_files_and_blank_messages(moves, stride):
    states = [reduce(timeline(prompt("q"), stop(), prompt("r", id=2)), file())]
    for move in moves:
        states.append(replay([move] if isinstance(move, MediaSupplement) else events(move), states[-1]))
    for old, new in zip(states, states[stride:], strict=False):
        assert applied(export(old), patches(old, new)) == export(new)
    files, turn = context_of(states[-1].sessions[0]), states[-1].sessions[0].turns[1]
    shown = [
        each["text"] for each in export(states[-1])["sessions"][0]["turns"][1]["items"] if each.get("text")
    ]
    assert shown == [
        text for each in turn.items if hasattr(each, "text") and (text := files.shown(each.text, False))
    ]


@pytest.mark.parametrize("first", ["", "Here.\nMEDIA:/w/a.pdf\n"])
def test_a_recovered_file_makes_no_chunk_cost_its_whole_message_or_turn(first, monkeypatch):
    calls = [tool_call(f"c{n}") for n in range(300)]
    old = reduce(timeline(prompt("q"), calls, say(first), *[say("word " * 20 + "\n")] * 500), file())
    new, read, built, row = replay(events(say("more\n")), old), [], [], items.item_row
    hiding = type(context_of(old.sessions[0]))
    monkeypatch.setattr(
        hiding, "shown", lambda _, text, __: read.append(len(text)) or text.replace("MEDIA", "")
    )
    monkeypatch.setattr(LongText, "__str__", None)
    monkeypatch.setattr(items, "item_row", lambda *given: built.append(given[1]) or row(*given))
    assert (
        {each["op"] for each in patches(old, new)} == {"append"} and sum(read) < 5000 and built == [300, 300]
    )
