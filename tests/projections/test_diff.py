import json

import pytest
from helpers import EXAMPLES, allow, output, permission, run, save

from acp_timeline import diff
from acp_timeline.testing.wire import prompt, say, stop, think, timeline, tool_call, update


def chat(*turns):
    return timeline(*([prompt(asked), say(answer), stop()] for asked, answer in turns))


def turn(*updates):
    return timeline(prompt("q"), *updates, stop())


def places(a, b, **options):
    return [(each.kind, each.a, each.b) for each in diff(a, b, **options)]


def changes(a, b, **options):
    return [line for each in diff(a, b, **options) for line in each.lines if line[0] != " "]


def test_turns_that_repeat_stay_in_step():
    same = [("continue", "ok")] * 300
    assert places(chat(*same), chat(*same, same[0])) == [("only-b", None, 301)]
    other = [("continue", "no" if n in (7, 150) else "ok") for n in range(300)]
    assert places(chat(*same), chat(*other)) == [("changed", 8, 8), ("changed", 151, 151)]
    counted = [("continue", str(n)) for n in range(300)]
    assert places(chat(*counted), chat(*counted[:9], *counted[10:])) == [("only-a", 10, None)]


def test_a_reworded_prompt_is_a_change_and_another_prompt_is_not():
    assert places(chat(("read the old file", "a")), chat(("read the new file", "a"))) == [("changed", 1, 1)]
    assert places(chat(("hello", "a")), chat(("bye", "a"))) == [("only-a", 1, None), ("only-b", None, 1)]


def test_what_is_ignored_does_not_part_a_message():
    a, b = turn(say("a"), think("hm"), say("b"), permission(), allow()), turn(say("ab"), permission())
    assert changes(a, b, ignore=["thought", "permission"]) == []
    assert changes(a, b, ignore="permission") == [
        "-message: a",
        "-thought: hm",
        "-message: b",
        "+message: ab",
    ]


def test_a_tools_parts_are_ignored_one_by_one():
    a, b = (turn(tool_call("c", rawInput=n, content=[output(n)], status="completed")) for n in "12")
    assert changes(a, b, ignore=["tool_input"]) == ["-tool output: 1", "+tool output: 2"]
    assert changes(a, b, ignore=["tool_output"]) == ['-tool raw_input: "1"', '+tool raw_input: "2"']
    assert diff(a, b, ignore=["tool"]) == []
    with pytest.raises(ValueError, match="cannot ignore tools"):
        diff(a, b, ignore=["tools"])


def test_a_terminals_command_and_exit_and_an_embedded_file_are_compared():
    def ran(command, code):
        return turn(update("terminal_update", terminalId="t", command=command, exitStatus={"exitCode": code}))

    def read(words):
        block = {"type": "resource", "resource": {"uri": "file:///a", "text": words}}
        return turn(tool_call("c", content=[{"type": "content", "content": block}]))

    assert changes(ran("make", 0), ran("rm", 0)) == ["-terminal command: make", "+terminal command: rm"]
    assert len(changes(ran("make", 0), ran("make", 1))) == 2
    assert changes(read("a"), read("b")) == ["-tool resource: a", "+tool resource: b"]


def test_masks_cover_prompts_and_text_across_chunks():
    a, b = (timeline(prompt(f"run{n}"), say("in ru"), say(f"n{n}"), stop()) for n in (1, 22))
    assert diff(a, b) != [] == diff(a, b, mask=[r"run\d+"])


def test_a_task_is_compared_by_its_outcome_wherever_it_was_announced():
    def task(name, state):
        return update("async_task_spawned", asyncTaskId=name, name="build", state=state)

    a = turn(say("a"), task("x", "completed"), say("b"))
    assert diff(a, turn(task("y", "completed"), say("ab"))) == []
    assert changes(a, turn(say("ab"), task("y", "failed"))) == [
        "-task: build, completed",
        "+task: build, failed",
    ]


def test_subagents_in_one_session_may_take_turns_in_any_order():
    def of(parent, text):
        return say(text, _meta={"claudeCode": {"parentToolUseId": parent}})

    calls = [tool_call("x"), tool_call("y")]
    a = turn(calls, of("x", "1"), of("y", "2"), of("x", "3"))
    assert diff(a, turn(calls, of("y", "2"), of("x", "13"))) == []
    b = turn(calls, of("y", "13"), of("x", "2"))
    assert diff(a, b) != [] == diff(a, b, ignore=["subagent"])


def test_subagents_sessions_pair_by_title_under_their_parents():
    def child(name, title, text):
        return [update("subagent_update", sessionId=name, title=title), say(text, session=name)]

    a, b = (
        turn(child("a1", "x", "1"), child("a2", "y", "2")),
        turn(child("b1", "y", "2"), child("b2", "x", "3")),
    )
    assert [(each.session_id, each.lines[:2]) for each in diff(a, b)][1:] == [
        ("a1", ("-message: 1", "+message: 3"))
    ]
    assert diff(a, b, ignore=["subagent"]) == []


def compared(tmp_path, a, b, *flags):
    paths = (save(tmp_path / name, prompt("q"), say(text), stop()) for name, text in (("a", a), ("b", b)))
    return run("diff", *paths, *flags)


@pytest.mark.parametrize("filler", ["filler " * 500, "字" * 3000, "x" * 3200])
def test_the_words_that_differ_show_however_far_in(tmp_path, filler):
    shown = compared(
        tmp_path, *(f"{filler}{word}{filler}{word}2{filler}" for word in ("alpha", "omega"))
    ).stdout
    assert [shown.count(word) for word in ("alpha", "omega")] == [2, 2] and len(shown) < 2000


def test_a_long_difference_shows_both_sides_and_no_escape(tmp_path):
    shown = compared(tmp_path, "old\n" * 500, "\x1b[31mnew\n" * 500).stdout
    assert "-message: old" in shown and r"+message: \x1b[31mnew" in shown and len(shown.splitlines()) < 30


def test_json_lists_the_differences(tmp_path):
    done = compared(tmp_path, "a", "b", "--format", "json")
    lines = [" prompt: q", "-message: a", "+message: b", " ended: end_turn"]
    expected = {"kind": "changed", "session_id": "s1", "a": 1, "b": 1, "prompt": "q", "lines": lines}
    assert (done.returncode, json.loads(done.stdout)) == (1, {"differences": [expected]})
    done = compared(tmp_path, "a", "b", "--format", "json", "--ignore", "message")
    assert (done.returncode, json.loads(done.stdout)) == (0, {"differences": []})


def test_the_examples_reload_changes_one_prompt():
    done = run("diff", EXAMPLES / "opencode.jsonl", EXAMPLES / "opencode-reloaded.jsonl", "--format", "json")
    assert [(each["kind"], each["a"]) for each in json.loads(done.stdout)["differences"]] == [("changed", 4)]
