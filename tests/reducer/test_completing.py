"""What a replay adds to a turn that was cut off."""

import json

import pytest
from helpers import IMAGE, V2, items, output, state_update, turns
from reloading import RESTART, child, run_of

from acp_timeline.testing.wire import load, prompt, result, say, stop, text, timeline, tool_call, update, user


def completed(seen, retold):
    (turn,) = turns(prompt("go"), seen, RESTART, load(user("go"), *retold))
    assert (turn["ended"], turn["cut_off"]) == (True, True)
    return turn


def test_it_gets_the_terminals_that_it_lacks():
    one, two = (update("terminal_update", terminalId=name, command=name) for name in ("one", "two"))
    found = completed([say("a"), one], [say("a"), two, one])["terminals"]
    assert [(each["id"], each["terminal_id"]) for each in found] == [("t0", "one"), ("t1", "two")]


@pytest.mark.parametrize("gap", [V2, []], ids=["after a restart", "while it runs"])
def test_it_ends_as_the_replay_says(gap):
    quota = {"quota": {"token_count": {"totalTokens": 9}}}
    failure = {"code": 1, "message": "no"}
    ending = state_update("idle", "error", error=failure, usage={"totalTokens": 5}, _meta=quota)
    (turn,) = turns(
        V2, prompt("go"), result(1, messageId="m"), gap, load(user("go", "m"), say("a", "n"), ending)
    )
    assert (turn["ended"], turn["cut_off"], turn["stop_reason"], turn["error"]) == (
        True,
        False,
        "error",
        failure,
    )
    assert (turn["usage"], turn["tokens"]["total"]) == ({"totalTokens": 5}, 9)


OURS, THEIRS = ({"content": [output(words)], "rawOutput": words} for words in ("ours", "theirs"))


@pytest.mark.parametrize(
    ("seen", "retold", "status", "words"),
    [
        (OURS, {"status": "completed", **THEIRS}, "completed", "theirs"),
        (OURS, {"status": "completed"}, "completed", "ours"),
        (OURS, THEIRS, "unfinished", "ours"),
        ({"status": "failed", **OURS}, {"status": "completed", **THEIRS}, "failed", "ours"),
    ],
)
def test_only_a_call_that_was_open_takes_its_outcome(seen, retold, status, words):
    (tool,) = completed([tool_call("c", **seen)], [tool_call("c", **retold)])["items"]
    assert (tool["status"], tool["content"][0]["content"]["text"], tool["raw_output"]) == (
        status,
        words,
        words,
    )


def task(**fields):
    return update("async_task_state_update", asyncTaskId="t", **fields)


def compaction(status, words=None):
    return update(
        "compaction_update", compactionId="c", status=status, **({"summary": [text(words)]} if words else {})
    )


def plan(status):
    return update("plan", entries=[{"content": "a", "priority": "low", "status": status}])


@pytest.mark.parametrize(
    ("seen", "retold", "expected"),
    [
        (child("kid", "running"), child("kid", "idle", stopReason="error"), {"outcome": "failed"}),
        (child("kid", "idle"), update("subagent_update", sessionId="kid"), {"outcome": "completed"}),
        (task(state="running"), task(state="failed", summary="new"), {"state": "failed", "summary": "new"}),
        (task(state="running", summary="old"), task(state="failed"), {"summary": "old"}),
        (
            compaction("in_progress"),
            compaction("completed", "new"),
            {"status": "completed", "summary": [text("new")]},
        ),
        (compaction("failed"), compaction("completed"), {"status": "failed"}),
        (
            plan("pending"),
            plan("completed"),
            {"entries": [{"content": "a", "priority": "low", "status": "completed"}]},
        ),
    ],
)
def test_other_work_takes_its_latest_state(seen, retold, expected):
    (item,) = completed([seen], [retold])["items"]
    assert {key: item[key] for key in expected} == expected


def test_a_subagent_that_began_after_the_cut_works_for_that_turn():
    state = timeline(prompt("go"), say("a"), RESTART, load(user("go"), say("a"), *run_of("kid", "hm")))
    assert [(turn.id, turn.parent_turn_id) for turn in state.session("kid").turns] == [("g1-t0", "g0-t0")]


def test_a_subagent_under_a_new_id_is_not_pointed_to_twice():
    found = items(prompt("go"), child("kid", "running"), RESTART, load(user("go"), *run_of("renamed", "hm")))
    assert [(each["session_id"], each["outcome"]) for each in found] == [("kid", "completed")]


def test_a_turn_that_we_saw_end_gets_no_subagent_and_a_new_turn_does():
    history = [user("go"), say("a"), *run_of("ghost", "boo"), user("more"), *run_of("kid", "hm")]
    state = timeline(prompt("go"), say("a"), stop(), RESTART, load(*history))
    assert [(each.id, [turn.parent_turn_id for turn in each.turns]) for each in state.sessions[1:]] == [
        ("kid", ["g1-t1"])
    ]


@pytest.mark.parametrize("retold", [[say("Here")], [say("Here it is.")]], ids=["same text", "more text"])
def test_it_gets_an_image_that_came_after_the_cut(retold):
    assert json.dumps(completed([say("Here")], [*retold, say(IMAGE)])).count(IMAGE["data"]) == 1


def test_a_call_with_the_same_title_and_another_input_is_another_call():
    first = {"rawInput": {"command": "ls"}, "status": "completed"}
    seen = [say("Looking around first."), tool_call("a", "bash", **first)]
    retold = [seen[0], tool_call("x", "bash", rawInput={"command": "rm b"}), tool_call("y", "bash", **first)]
    assert [item["raw_input"]["command"] for item in completed(seen, retold)["items"][1:]] == ["ls", "rm b"]
