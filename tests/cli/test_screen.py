"""`--follow`, with a pause after every event."""

import base64
import io
import re
from collections import Counter

import pytest
from helpers import EXAMPLES, V2, link, output
from hypothesis import given
from hypothesis import strategies as st
from projections.hostile import MARKUP, everywhere

from acp_timeline import Attachment, MediaSupplement, State, export, read, reduce, replay
from acp_timeline.projections import redact
from acp_timeline.projections.formats.table import Style
from acp_timeline.projections.safe_text import printable
from acp_timeline.projections.views import to_text
from acp_timeline.projections.views.following import turn
from acp_timeline.projections.views.following.screen import Screen
from acp_timeline.testing import wire
from acp_timeline.testing.strategies import damaged_conversations, event_lists
from acp_timeline.testing.wire import prompt, say, stop, think, tool_call, tool_update, update

KEY = "ghp_" + "Zq8madeUp3" * 4
CHILD = {"_meta": {"claudeCode": {"parentToolUseId": "task"}}}


def followed(events, *, masks=None, session=None, full=False, final=True):
    printed = io.StringIO()
    screen, state = Screen(printed.write, Style(full=full), masks, session), State()
    for event in events:
        screen.show(state := reduce(state, event))
    screen.show(state, final=final)
    screen.end_line()
    return printed.getvalue()


def follow(*messages, **options):
    return followed(wire.events(*messages), **options)


def spawn(child, name, session="s1"):
    return update("subagent_spawned", session=session, subagentSessionId=child, name=name)


def terminal_chunk(data):
    return update("terminal_output_chunk", terminalId="k", data=base64.b64encode(data).decode())


@pytest.mark.parametrize("masks", [None, []])
def test_every_line_of_a_replay_is_followed(masks):
    events = list(read(EXAMPLES / "opencode.jsonl"))
    lines = to_text(export(replay(events))).splitlines()
    shown = followed(events, masks=masks).splitlines()
    assert [line for line in lines[lines.index("") :] if line not in shown] == []


def test_text_is_continued_and_a_cut_escape_is_dropped():
    shown = follow(prompt("q"), *map(say, ["He", "llo \x1b[3", "1mred\r", "\n\n", "end\n"]), stop())
    assert shown.endswith("> q\n  Hello red\n\n  end\n")


def test_no_control_character_is_printed():
    assert not {"\x1b", "\x9b", "\x07", "\r", "\u202e"} & set(follow(everywhere(MARKUP), full=True))


def test_what_stands_outside_the_items_is_shown_once():
    shown = follow(
        wire.request("authenticate", "a", methodId="m"),
        wire.error("a", "Bad login"),
        prompt("q"),
        update("notice", severity="error", title="Quota exhausted"),
        wire.request("fs/read_text_file", 0, sessionId="s1", path="/w/gone"),
        wire.error(0, "no such file"),
        say(link("file:///w/sent.pdf")),
        wire.cancel(),
        wire.error(1, "Broke"),
    )
    due = [
        "Bad login",
        "Quota exhausted",
        "/w/gone failed: no such file",
        "▣ sent.pdf",
        "Cancelled. Error: Broke",
    ]
    assert [shown.count(each) for each in due] == [1] * len(due)


def test_a_cut_load_a_recovered_file_and_no_turns():
    assert "> old\n  answer" in follow(wire.load(wire.user("old"), say("answer"))[:-1])
    assert "ends during a load" in follow(prompt("q"), stop(), wire.load(wire.user("q"))[:-1])
    file = MediaSupplement("s1", "g0-t0", "e", 0, [Attachment("/w/a.pdf")])
    shown = followed([*wire.events(prompt("q"), stop(), prompt("next", id=2)), file])
    assert "── 1 " in shown[shown.index("> next") : shown.index("▣ a.pdf")]
    assert "no turns" in follow(wire.new_session())


def test_a_subagents_work_is_attributed():
    shown = follow(prompt("q"), tool_call("task", "Explore"), say("theirs", **CHILD), say("ours"))
    assert "    ┏ Explore\n    ┃  theirs\n  ours\n" in shown


def test_one_session_comes_with_its_children():
    shown = follow(
        prompt("q"),
        spawn("c", "Reviewer"),
        spawn("g", "Tester", session="c"),
        say("deep", session="g"),
        say("stranger", session="other"),
        session="s1",
    )
    assert "Tester, subagent of Reviewer\n    ┃  deep" in shown and "stranger" not in shown


def test_a_terminal_grows_across_a_cut_character_and_is_folded():
    data = "é\n".encode() + b"line\n" * 20
    exit = update("terminal_update", terminalId="k", exitStatus={"exitCode": 1})
    shown = follow(V2, prompt("q"), terminal_chunk(data[:1]), terminal_chunk(data[1:]), exit)
    assert "│ é\n" in shown and shown.count("│ line") == 5 + 4
    assert "✗ Terminal: k (failed) · exit 1" in shown and "11 more lines" in shown


GROWING = {
    "message": lambda a, b: [prompt("q"), say(a), say(b)],
    "thought": lambda a, b: [prompt("q"), think(a), think(b)],
    "two messages": lambda a, b: [prompt("q"), say(a, "m"), think("hm", "t"), say(b, "m")],
    "beside a child": lambda a, b: [prompt("q"), tool_call("task"), say(a), tool_call("c", **CHILD), say(b)],
    "child": lambda a, b: [prompt("q"), tool_call("task"), say(a, **CHILD), tool_call("c"), say(b, **CHILD)],
    "child after the turn": lambda a, b: [
        *(prompt("q"), tool_call("task"), say(a, "m", **CHILD), stop(), say(b, "m", **CHILD))
    ],
    "child session": lambda a, b: [prompt("q"), spawn("c", "n"), say(a, session="c"), say(b, session="c")],
    "late": lambda a, b: [prompt("q"), stop(), say(a), say(b)],
    "prompt": lambda a, b: [wire.user(a), wire.user(b)],
    "tool output": lambda a, b: [
        tool_call("c", content=[output(a)]),
        tool_update("c", content=[output(a + b)]),
    ],
    "raw output": lambda a, b: [tool_call("c", rawOutput={"o": a}), tool_update("c", rawOutput={"o": a + b})],
    "raw input": lambda a, b: [tool_call("c", rawInput={"i": a}), tool_update("c", rawInput={"i": a + b})],
    "tool chunks": lambda a, b: [
        *(V2, *(update("tool_call_content_chunk", toolCallId="c", content=output(each)) for each in (a, b)))
    ],
    "terminal": lambda a, b: [V2, terminal_chunk(a.encode()), terminal_chunk(b.encode())],
}


@pytest.mark.parametrize("stream", GROWING)
@pytest.mark.parametrize(
    "secret", [KEY, "-----BEGIN PRIVATE KEY-----\nZq8made\nUp3\n-----END PRIVATE KEY-----"]
)
def test_no_first_part_of_a_key_is_printed(stream, secret):
    text = f"first\nuse {secret} now"
    for cut in range(len("first\nuse "), len(text), 3):
        shown = follow(*GROWING[stream](text[:cut], text[cut:]), masks=[], full=True)
        assert "Zq" not in shown and "ghp" not in shown and "Up3" not in shown
        assert "[redacted]" in shown and " now" in shown


CUT_OFF = {
    "by a call": lambda start: [prompt("q"), say(start), tool_call("c")],
    "by a cancel": lambda start: [prompt("q"), say(start), stop("cancelled")],
    "in a title": lambda start: [prompt("q"), tool_call("c", title=start)],
}


@pytest.mark.parametrize("messages", CUT_OFF.values(), ids=CUT_OFF)
@pytest.mark.parametrize("start", [KEY[:9], "sk-ant-Zq8", "AKIAZQ8", "eyJZq8madeUp3.eyJ"])
def test_the_start_of_a_key_that_is_cut_off_is_masked(messages, start):
    shown = follow(*messages(f"use {start}"), masks=[], final=False)
    assert "use [redacted]" in shown and start[:3] not in shown


@pytest.mark.parametrize("after", [[stop()], [tool_call("c")], [think("hm")]])
def test_a_held_line_is_shown_once_its_message_is_over(after):
    assert "Done." not in follow(prompt("q"), say("Done."), masks=[], final=False)
    assert "  Done.\n" in follow(prompt("q"), say("Done."), after, masks=[], final=False)


def test_a_childs_held_line_is_shown_when_its_call_returns():
    messages = [tool_call("task"), say("Done.", **CHILD), tool_update("task", status="completed")]
    assert "Done." in follow(messages, masks=[], final=False)
    assert "Done." in follow(prompt("q"), stop(), say("Done."), masks=[], final=False)


@pytest.mark.parametrize("masks", [None, []])
def test_only_what_changed_is_built(masks, monkeypatch):
    rows, row = [], turn.item_row
    monkeypatch.setattr(turn, "item_row", lambda *given: rows.append(1) or row(*given))
    events = wire.events(prompt("q"), *(tool_call(f"c{n}") for n in range(300)), *[say("word ")] * 300)
    followed([*events, *wire.events(say("")) * 50], masks=masks, final=False)
    assert len(rows) == 301


@given(event_lists(quirks=True), st.sampled_from([None, []]))
def test_no_letter_of_a_message_is_missed(events, masks):
    data = export(replay(events))
    sessions = (data if masks is None else redact(data))["sessions"]
    items = [item for session in sessions for turn in session["turns"] for item in turn["items"]]
    due = Counter(re.findall("[a-zA-Z]", "".join(printable(item.get("text", "")) for item in items)))
    assert not due - Counter(followed(events, masks=masks))


@given(damaged_conversations())
def test_damaged_traffic_can_be_followed(messages):
    assert "\x1b" not in follow(*([each] for each in messages), masks=[])


def test_a_new_title_cuts_no_sentence():
    shown = follow(
        prompt("q"), say("Hel"), update("session_info_update", title="Greeting"), say("lo"), stop()
    )
    assert shown.endswith("  Hello\n! The session is now called: Greeting\n")
