"""`--follow`, with a pause after every event."""

import base64
import io
import re
from collections import Counter

import pytest
from attrs import evolve
from helpers import EXAMPLES, RECORDINGS, V2, as_lines, link, needs_shared, output, run
from hostile import MARKUP, everywhere
from hypothesis import given, settings
from hypothesis import strategies as st

from acp_timeline import Attachment, MediaSupplement, State, export, read, reduce, replay
from acp_timeline.projections import redact
from acp_timeline.projections.formats.table import Style
from acp_timeline.projections.views import to_text, updates
from acp_timeline.projections.views.conversation import conversation
from acp_timeline.projections.views.entries import Job
from acp_timeline.projections.views.follow import Screen
from acp_timeline.projections.views.summaries import walk
from acp_timeline.projections.views.text import TextView
from acp_timeline.testing import wire
from acp_timeline.testing.strategies import damaged_conversations, event_lists
from acp_timeline.testing.wire import prompt, say, stop, think, tool_call, tool_update, update

KEY = "ghp_" + "Zq8madeUp3" * 4
CHILD = {"_meta": {"claudeCode": {"parentToolUseId": "task"}}}


def followed(events, *, masks=None, session=None, full=False, final=True, idle=False):
    printed = io.StringIO()
    screen, state = Screen(printed.write, Style(full=full), masks, session), State()
    for event in events:
        screen.show(state := reduce(state, event))
    screen.show(state, final=final, idle=idle)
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


def test_chunks_are_joined_and_a_cut_escape_is_dropped():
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
    assert "    ┏ Explore\n    ┃  theirs\n" in shown and "\n  ours\n" in shown


def test_one_session_comes_with_its_children():
    shown = follow(
        prompt("q"),
        spawn("c", "Reviewer"),
        spawn("g", "Tester", session="c"),
        say("deep", session="g"),
        say("stranger", session="other"),
        session="s1",
    )
    assert "┏ Subagent: Tester\n    ┃    ┃  deep" in shown and "stranger" not in shown


def test_a_terminal_grows_across_a_cut_character_and_is_folded():
    data = "é\n".encode() + b"line\n" * 20
    exit = update("terminal_update", terminalId="k", exitStatus={"exitCode": 1})
    shown = follow(V2, prompt("q"), terminal_chunk(data[:1]), terminal_chunk(data[1:]), exit)
    assert "… Terminal: k (in_progress)\n  ✗ Terminal: k (failed) · exit 1\n    │ é\n" in shown
    assert shown.count("│ line") == 1 + 4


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


@pytest.mark.parametrize("masks", [None, []])
@pytest.mark.parametrize("after", [[stop()], [tool_call("c")], [think("hm"), tool_call("c")]])
def test_a_message_is_printed_once_it_is_finished(after, masks):
    assert "Done." not in follow(prompt("q"), say("Done."), masks=masks, final=False)
    assert follow(prompt("q"), say("Done."), after, masks=masks, final=False).count("  Done.\n") == 1


def test_a_subagents_last_message_is_printed_when_its_call_returns():
    messages = [tool_call("task"), say("Done.", **CHILD), tool_update("task", status="completed")]
    assert "Done." in follow(messages, masks=[], final=False)


def test_each_run_of_a_subagent_is_printed_when_it_ends():
    running, idle = (
        update("subagent_update", sessionId="c", state={"state": s}) for s in ("running", "idle")
    )
    runs = [[running, say(words, session="c"), idle] for words in ("first", "second")]
    shown = follow(prompt("q"), *runs, final=False)
    assert [shown.count(each) for each in ("first", "second", "(running)", "(completed)")] == [1, 1, 2, 2]


def test_a_message_with_no_end_is_printed_when_the_input_is_idle():
    late, idle = [prompt("q"), stop()], {"final": False, "idle": True}
    assert "Half a" in follow(late, say("Half a"), **idle)
    assert "Half a" not in follow(late, say("Half a"), masks=[], **idle)
    assert "Done." in follow(late, say("Done."), masks=[], **idle)


def test_a_message_that_goes_on_after_a_pause_gets_its_rest():
    printed, start = io.StringIO(), [prompt("q"), say("one\ntw")]
    screen = Screen(printed.write, Style(), None, None)
    screen.show(wire.timeline(start), idle=True)
    screen.show(wire.timeline(start, say("o"), tool_call("c")))
    assert printed.getvalue().endswith("  one\n  tw\n  two\n  … Run (pending)\n")


def test_the_command_takes_the_start_of_an_id_and_refuses_a_folder(tmp_path):
    lines = as_lines(prompt("q", session="abcdef"), say("Hello", session="abcdef"), say("other"))
    shown = run("replay", "-", "--follow", "--session", "abc", input=lines).stdout
    assert "Hello" in shown and "other" not in shown
    for done, reason in [
        (run("replay", "-", "--follow", "--session", "x", input=lines), "no session x"),
        (run("replay", tmp_path, "--follow"), "folder"),
    ]:
        assert (done.returncode, done.stdout, reason in done.stderr) == (2, "", True)


def test_a_call_gets_a_line_when_it_starts_and_a_permission_when_it_waits():
    options = [{"optionId": "y", "name": "Yes", "kind": "allow_once"}]
    asks = wire.request(
        "session/request_permission", 5, sessionId="s1", toolCall={"toolCallId": "c"}, options=options
    )
    start = [prompt("q"), tool_call("c", "Tidy", kind="execute", rawInput={"command": "rm a"}), asks]
    waiting = follow(start, final=False)
    assert "… Tidy (pending) · execute\n    $ rm a\n  ◆ Permission for Tidy: waiting for an answer" in waiting
    answer = wire.result(5, outcome={"outcome": "selected", "optionId": "y"})
    work = [tool_update("c", status="in_progress", content=[output("go" * n)]) for n in (1, 2)]
    shown = follow(start, answer, work, tool_update("c", status="completed"), stop())
    assert shown.removeprefix(waiting).splitlines() == [
        *("  ◆ Permission for Tidy: Yes", "  ✓ Tidy (completed) · execute", "    $ rm a", "    │ gogo")
    ]


def test_only_the_turn_that_changed_is_drawn(monkeypatch):
    built, build = [], updates.turn_data
    monkeypatch.setattr(updates, "turn_data", lambda *given: built.append(given[1].id) or build(*given))
    follow(*([prompt("q", id=n), say("a"), stop(id=n)] for n in range(1, 51)))
    assert set(Counter(built).values()) == {3}


def lines_missing(events, masks=None, full=False):
    """The lines of a replay's entries that following does not print, at any depth of subagents."""
    data, view = export(replay(events)), TextView(colour=False, full=full)
    due = []
    for session in conversation(data if masks is None else redact(data)):
        due += map(view.aside, session.asides)
        for turn in session.turns:
            due += [*view.set_aside(turn), *view.changed(turn.changes), *view.ending(turn.turn)]
            if not view.folds(turn.turn):
                due += view.prompt(turn.turn["prompt"])
                for entry in walk(turn.entries):
                    due += view.entry(evolve(entry, children=[]) if isinstance(entry, Job) else entry)
    shown = re.sub("(?m)^(    ┃)+", "", followed(events, masks=masks, full=full)).split("\n")
    return list(Counter(line.rstrip() for line in due if line.strip()).keys() - set(shown))


@settings(max_examples=settings().max_examples // 2)
@given(event_lists(quirks=True), st.sampled_from([None, []]), st.booleans())
def test_following_shows_every_entry_that_replaying_does(events, masks, full):
    assert lines_missing(events, masks, full) == []


@needs_shared
@pytest.mark.parametrize(
    "name", ["claude-agent-acp-0.117.1-v2", "claude-agent-acp-0.117.1-air", "codex-acp-2.13.0-rfd-ma2"]
)
def test_following_real_subagents_shows_every_entry(name):
    assert lines_missing(list(read(RECORDINGS / "adapters" / name / "live.jsonl"))) == []


@settings(max_examples=25)
@given(damaged_conversations())
def test_damaged_traffic_can_be_followed(messages):
    assert "\x1b" not in follow(*([each] for each in messages), masks=[])


def test_a_new_title_cuts_no_sentence():
    shown = follow(
        prompt("q"), say("Hel"), update("session_info_update", title="Greeting"), say("lo"), stop()
    )
    assert shown.endswith("! The session is now called: Greeting\n  Hello\n")


def test_a_turn_of_a_reload_that_is_still_open_is_not_printed_early():
    first = [*wire.new_session(), prompt("q"), say("answer"), stop(), *wire.handshake(), *wire.load()]
    late_history = [wire.user("elsewhere"), say("new"), tool_call("c", status="completed")]
    assert len(wire.timeline(first, late_history).sessions[0].turns) == 2
    assert "elsewhere" not in follow(first, late_history, final=False)
    shown = follow(first, late_history, prompt("next", id=2), final=False)
    assert shown.index("> elsewhere") < shown.index("> next")
