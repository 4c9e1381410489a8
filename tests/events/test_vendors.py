"""What each agent adds to ACP, and the general rules that its habits called for."""

import pytest
from helpers import V2, allow, brief, briefs, items, output, permission, session, state_update, turns

from acp_timeline import Decoder, export, replay
from acp_timeline.events import Dialect, WorkEnded
from acp_timeline.projections import final_answer, usage
from acp_timeline.testing import wire
from acp_timeline.testing.wire import prompt, say, stop, tool_call, tool_update, user

COUNT = {"inputTokens": 90, "outputTokens": 10, "totalTokens": 100}


def named(agent):
    hello, answer = wire.handshake()
    return [hello, wire.result("init", **answer["result"], agentInfo={"name": agent, "version": "1"})]


def grok(kind, **fields):
    return wire.update(kind, **fields) | {"method": "_x.ai/session/update"}


def steer(words):
    return wire.request("_session/steering", 9, sessionId="s1", prompt=[wire.text(words)])


def total(*messages):
    (turn,) = turns(*messages)
    return turn["tokens"] and turn["tokens"]["total"]


def test_a_permission_under_an_id_of_its_own_is_no_call():
    asked = [prompt("go"), tool_call("c"), permission(tool="ask", title="Fetch"), allow()]
    found = items(*asked, tool_update("c", status="completed"), stop())
    assert [(item["kind"], item["title"]) for item in found] == [("tool", "Run"), ("permission", "Fetch")]


def test_a_call_that_only_its_permission_announced_is_one_once_it_is_updated():
    asked = [prompt("go"), tool_call("c"), permission(tool="d", title="Edit"), allow()]
    found = items(*asked, tool_update("d", status="completed"), stop())
    assert [item["title"] for item in found if item["kind"] == "tool"] == ["Run", "Edit"]


def test_an_id_that_starts_again_after_its_end_is_a_new_call():
    first = [tool_call("c", "one", status="in_progress"), tool_update("c", status="failed")]
    second = [tool_call("c", "two", status="in_progress"), tool_update("c", status="completed")]
    found = items(prompt("go"), *first, *second, stop())
    assert [(item["title"], item["status"]) for item in found] == [("one", "failed"), ("two", "completed")]
    assert found[0]["id"] != found[1]["id"]


def test_the_reason_for_a_permission_is_not_the_calls_output():
    asked = [prompt("go"), tool_call("c"), permission(content=[output("may I?")]), allow()]
    tool, question = items(*asked, tool_update("c", status="completed", rawOutput={"stdout": "done"}), stop())
    assert "may I?" not in str(tool["content"]) and "may I?" in str(question)


def test_steering_leaves_the_message_that_it_interrupts_whole():
    taken = [steer("faster"), wire.result(9, outcome="injected")]
    assert briefs(prompt("count"), say("1 ", "m"), taken, say("2", "m"), stop()) == [["1 2", "faster"]]


def test_words_that_come_before_steering_is_answered_are_of_the_turn_that_it_starts():
    started = [steer("more"), say("B"), wire.result(9, outcome="startedNewTurn"), say("C")]
    found = turns(prompt("go"), say("A"), stop(), started)
    assert [(turn["prompt"]["text"], brief(turn)) for turn in found] == [("go", ["A"]), ("more", ["BC"])]


@pytest.mark.parametrize(
    "mark", ["[Request interrupted by user]", "[Request interrupted by user for tool use]"]
)
def test_claudes_mark_cancels_the_turn_before_it(mark):
    found = turns(wire.load(user("one", "a"), say("A"), user(mark, "b"), user("two", "c"), say("B")))
    assert [(turn["prompt"]["text"], turn["stop_reason"]) for turn in found] == [
        ("one", "cancelled"),
        ("two", None),
    ]


def test_a_user_who_quotes_a_mark_has_said_it():
    words = "[Request interrupted by user] is what it printed"
    assert [turn["prompt"]["text"] for turn in turns(wire.load(user(words), say("A")))] == [words]


def test_geminis_own_words_in_a_replay_are_no_prompts():
    told = [user("<session_context>a</session_context>"), user("go"), tool_call("c", status="completed")]
    found = turns(wire.load(*told, user("[Function Response: ls]"), say("A")))
    assert [turn["prompt"]["text"] for turn in found if turn["prompt"]] == ["go"]


def test_the_model_that_claude_really_used_outranks_its_option():
    option = {"id": "m", "name": "M", "category": "model", "type": "select", "currentValue": "default"}
    told = wire.update("usage_update", used=1, size=9, _meta={"_claude/model": "opus"})
    (turn,) = turns(wire.update("config_option_update", configOptions=[option]), prompt("go"), told, stop())
    assert turn["model"] == "opus"


def test_claudes_delegating_call_has_its_type():
    meta = {"claudeCode": {"toolName": "Agent"}}
    (tool,) = items(
        prompt("go"), tool_call("c", kind="think", rawInput={"subagent_type": "scout"}, _meta=meta)
    )
    assert tool["subagent_type"] == "scout"


def test_an_unknown_state_does_not_replace_an_outcome():
    states = [{"state": "running"}, {"state": "idle", "stopReason": "error"}, {"state": "unknown"}]
    (pointer,) = items(
        prompt("go"), [wire.update("subagent_update", sessionId="kid", state=s) for s in states]
    )
    assert pointer["outcome"] == "failed"


@pytest.mark.parametrize(("killed", "outcome"), [(True, "cancelled"), (False, "completed")])
def test_a_child_that_kiro_killed_is_told_from_one_that_finished(killed, outcome):
    def listed(kind):
        children = [{"sessionId": "kid", "status": {"type": kind}}]
        return wire.request("_kiro.dev/subagent/list_update", subagents=children)

    kill = [wire.request("_kiro.dev/session/terminate", 5, sessionId="kid")] * killed
    (pointer,) = items(prompt("go"), listed("working"), kill, listed("terminated"), stop())
    assert pointer["outcome"] == outcome


def test_grok_ends_a_turn_whose_request_stays_unanswered():
    done = wire.request("_x.ai/session/prompt_complete", sessionId="s1", stopReason="end_turn")
    found = turns(prompt("one"), say("A"), done, prompt("two", id=2), say("B"))
    assert [(brief(turn), turn["ended"]) for turn in found] == [(["A"], True), (["B"], False)]


def test_groks_subagents_and_background_commands():
    child = [grok("subagent_spawned", child_session_id="kid", description="Look"), say("hm", session="kid")]
    task = [
        grok("task_backgrounded", task_id="b", command="make"),
        grok("task_completed", task_snapshot={"task_id": "b", "exit_code": 2}),
    ]
    ended = grok("subagent_finished", child_session_id="kid", status="cancelled")
    pointer, command = items(prompt("go"), child, ended, task, stop())
    assert (pointer["title"], pointer["outcome"], command["state"]) == ("Look", "cancelled", "failed")


@pytest.mark.parametrize(
    "meta", [{"parentToolCallId": "task"}, {"cognition.ai/subagent_context": {"parentAgentId": "task"}}]
)
def test_a_subagents_words_are_not_the_answer(meta):
    state = wire.timeline(prompt("go"), tool_call("task"), say("Done."), say("Two hits.", _meta=meta), stop())
    assert final_answer(state.sessions[0].turns[0]) == "Done."


def test_devins_subagent_is_a_call_with_a_task_and_a_report():
    began = tool_update("k", _meta={"cognition.ai/subagent_started": {"title": "Explore", "task": "Look"}})
    ended = tool_update("k", _meta={"cognition.ai/subagent_completed": {"success": False, "summary": "Lost"}})
    (tool,) = items(prompt("go"), began, ended, stop())
    assert (tool["title"], tool["raw_input"], tool["status"]) == ("Explore", {"task": "Look"}, "failed")
    assert "Lost" in str(tool["content"])


def test_cursors_requests_belong_to_the_session_at_work():
    plan = wire.request("cursor/create_plan", 0, toolCallId="p", plan="# Tidy", todos=[])
    task = wire.request("cursor/task", 2, toolCallId="c", description="Count", prompt="Count them.")
    tool, planned, _ = items(wire.new_session(), prompt("go"), tool_call("c", "Task"), task, plan, stop())
    assert (tool["title"], tool["raw_input"]["prompt"], planned["kind"]) == ("Count", "Count them.", "plan")


def test_the_count_by_model_outranks_the_main_agents_and_usage_stays_as_sent():
    models = [{"token_count": COUNT}, {"token_count": COUNT}]
    messages = [prompt("go"), stop(usage=COUNT, _meta={"quota": {"model_usage": models}})]
    assert total(*messages) == 200
    assert usage(wire.timeline(*messages).sessions[0].turns[0]) == COUNT


def test_a_count_by_model_may_be_written_with_a_point():
    models = [{"token_count": {key: float(number) for key, number in COUNT.items()}}] * 2
    assert total(prompt("go"), stop(usage=COUNT, _meta={"quota": {"model_usage": models}})) == 200


@pytest.mark.parametrize(
    ("agent", "work", "expected"),
    [
        ("other", [tool_call("c")], 100),
        ("OpenCode", [], 100),
        ("OpenCode", [tool_call("c")], None),
    ],
)
def test_a_figure_that_counts_something_else_is_not_the_turns(agent, work, expected):
    assert total(named(agent), prompt("go"), work, say("A"), stop(usage=COUNT)) == expected


def test_in_v2_a_usage_update_is_a_patch():
    first = wire.update("usage_update", used=1, size=9)
    context = session(V2, first, wire.update("usage_update", cost={"amount": 2, "currency": "USD"}))[
        "context"
    ]
    assert (context["used"], context["size"], context["cost"]["amount"]) == (1, 9, 2)


def test_an_end_that_is_told_twice_ends_one_turn():
    done = wire.request("_x.ai/session/prompt_complete", sessionId="s1", stopReason="end_turn")
    found = turns(V2, prompt("go"), wire.result(1), say("A"), done, state_update("idle", "end_turn"))
    assert [(brief(turn), turn["stop_reason"]) for turn in found] == [(["A"], "end_turn")]


def test_a_dialect_of_the_users_own_is_read():
    def finished(call, params, _):
        yield WorkEnded(call.session_id, params["why"])

    decoder = Decoder(dialects=[Dialect(requests={"_acme/finished": finished})])
    messages = [prompt("go"), wire.request("_acme/finished", sessionId="s1", why="refusal")]
    state = replay(event for message in messages for event in decoder.feed(message))
    assert export(state)["sessions"][0]["turns"][0]["stop_reason"] == "refusal"
