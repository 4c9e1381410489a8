"""Subagents that name only themselves, vendors' questions, retries, and figures outside `usage`."""

import pytest
from helpers import brief, items, turns

from acp_timeline.projections import final_answer
from acp_timeline.testing import wire
from acp_timeline.testing.wire import prompt, request, result, say, stop, think, tool_call, tool_update


def launch(id, description="Count", **given):
    return tool_call(id, rawInput={"description": description, "prompt": "Count them.", **given})


def child(id, title="Count"):
    return {"opencode/child-session": {"id": id, "parentID": "s1", "title": title}}


def parents(*messages):
    return [item["parent_tool_call_id"] for item in items(prompt("go"), *messages)]


def answer(*messages):
    return final_answer(wire.timeline(prompt("go"), *messages, stop()).sessions[0].turns[-1])


def grok(kind, method="_x.ai/session_notification", **fields):
    return wire.update(kind, **fields) | {"method": method}


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_opencodes_child_works_under_its_call_and_gives_no_final_answer(is_wrapped):
    words = say("Seven.", _meta=child("kid"))
    if is_wrapped:
        update = say("Seven.")["params"]["update"]
        ids = {"parentSessionId": "s1", "childSessionId": "kid"}
        words = request("opencode/session/child_update", **ids, type="update", update=update)
    work = [launch("c", agent="general"), words, tool_update("c", status="completed"), say("Done.")]
    assert (parents(work), answer(work)) == ([None, "c", None], "Done.")


def test_children_that_run_at_once_are_told_apart_by_their_titles_or_left_unplaced():
    calls = [launch("a", "One", agent="general"), launch("b", "Two", agent="general")]
    words = [say("x", _meta=child(id, title)) for id, title in (("z", "?"), ("y", "Two"), ("x", "One"))]
    assert parents(calls, words) == [None, None, "z", "b", "a"]


def test_copilots_words_are_the_subagents_while_it_waits_for_one():
    inner = tool_call("i", _meta={"github.com/copilot": {"agentId": "kid"}})
    ending = [say("child"), tool_update("c", status="completed"), say("Done.")]
    work = [launch("c", agent_type="task", mode="sync"), inner, *ending]
    assert (parents(work), answer(work)) == ([None, "c", "c", None], "Done.")
    assert parents(launch("c", agent_type="task", mode="background"), inner, say("On.")) == [None, "c", None]


def test_a_launch_that_never_ended_does_not_take_the_next_turns_words():
    cancelled = [launch("c", agent_type="task", mode="sync"), stop("cancelled")]
    assert answer(cancelled, prompt("again"), say("Mine.")) == "Mine."


@pytest.mark.parametrize(
    ("method", "reply", "action"),
    [
        ("cursor/ask_question", result("q", outcome={"outcome": "answered", "answers": ["a"]}), "accept"),
        ("cursor/ask_question", result("q", outcome={"outcome": "skipped"}), "decline"),
        ("cursor/ask_question", wire.error("q"), "error"),
        ("_x.ai/ask_user_question", result("q", outcome="accepted", answers={"Which?": "a"}), "accept"),
    ],
)
def test_a_vendors_question_is_an_elicitation(method, reply, action):
    asked = request(method, "q", toolCallId="c", questions=[{"question": "Which?"}])
    _, question = items(prompt("go"), tool_call("c"), asked, reply, stop())
    assert (question["message"], question["tool_call_id"], question["action"]) == ("Which?", "c", action)


@pytest.mark.parametrize(
    ("merge", "expected"), [(True, ["A:pending", "B:completed"]), (False, ["B:completed"])]
)
def test_cursors_todos_are_a_plan(merge, expected):
    first = [{"id": key, "content": key, "status": "pending"} for key in "AB"]
    lists = [(first, False), ([{**first[1], "status": "completed"}], merge)]
    (plan,) = items(
        prompt("go"), [request("cursor/update_todos", todos=each, merge=how) for each, how in lists]
    )
    assert [f"{entry['content']}:{entry['status']}" for entry in plan["entries"]] == expected


def test_groks_background_task_and_the_work_after_it_count_in_the_turn():
    def counts(given):
        return {"inputTokens": given, "outputTokens": 1, "cachedReadTokens": 5, "costUsdTicks": given * 10**8}

    started = grok("task_backgrounded", "_x.ai/task_backgrounded", task_id="t", command="sleep 9")
    ended = grok("task_completed", "_x.ai/task_completed", task_snapshot={"task_id": "t", "exit_code": 0})
    first = [grok("turn_completed", usage=counts(10)), stop(_meta={"usage": counts(10)})]
    for ending in (first, first[::-1]):
        (turn,) = turns(
            prompt("go"), started, ending, ended, say("Woke"), grok("turn_completed", usage=counts(20))
        )
        assert (turn["tokens"]["total"], turn["tokens"]["input"], turn["cost"]["amount"]) == (32, 30, 0.3)
        assert turn["items"][0]["state"] == "completed"


def test_a_child_that_only_a_result_names_is_linked():
    done = tool_update(
        "c", status="completed", rawOutput={"type": "Text", "text": "Ok.\n\nAgent ID: kid (…)"}
    )
    state = wire.timeline(prompt("go"), tool_call("c"), say("Hi", session="kid"), done, stop())
    (run,) = state.session("kid").turns
    assert (state.session("kid").parent_id, run.parent_turn_id, run.ended) == ("s1", "g0-t0", True)


def test_a_retry_takes_back_only_the_failed_attempt():
    again = say("It is", _meta={"reset": True})
    (turn,) = turns(
        prompt("go"), say("Look."), tool_call("c"), think("Hm"), say("It is forty"), again, say(" 42.")
    )
    assert [text for text in brief(turn) if text] == ["Look.", "c:pending", "It is 42."]


def test_qwens_requests_add_up_live_and_in_a_reload():
    used = say("", _meta={"usage": {"inputTokens": 9, "outputTokens": 1, "totalTokens": 10}})
    work = [say("A"), used, tool_call("c", _meta={"toolName": "read_file"}), used]
    found = turns(wire.load(wire.user("old"), *work), prompt("new"), work, used, stop())
    assert [turn["tokens"]["total"] for turn in found] == [20, 30]
    assert found[1]["items"][1]["name"] == "read_file"


def test_geminis_reasoning_is_added_to_its_output():
    usage = {
        "inputTokens": 90,
        "outputTokens": 10,
        "totalTokens": 100,
        "thoughtTokens": 4,
        "cachedReadTokens": 3,
    }
    quota = {"token_count": {"input_tokens": 90, "output_tokens": 10}}
    (turn,) = turns(prompt("go"), stop(usage=usage, _meta={"quota": quota}))
    assert turn["tokens"] == {"total": 104, "input": 90, "output": 14, "cache_read": 3}


@pytest.mark.parametrize(("first", "count"), [(tool_update("c", title="Run"), 1), (tool_call("c"), 2)])
def test_a_call_that_is_announced_after_it_failed_is_new_only_if_it_was_announced_before(first, count):
    found = items(prompt("go"), first, tool_update("c", status="failed"), tool_call("c", status="pending"))
    assert [item["status"] for item in found] == ["failed", "pending"][:count]
