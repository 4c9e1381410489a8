"""Subagents, background tasks and steering."""

import pytest
from helpers import IMAGE, V2, allow, brief, briefs, items, permission, session, state_update, turns

from acp_timeline import Decoder, export, replay, steps
from acp_timeline.projections import final_answer, session_children, tool_children
from acp_timeline.testing.wire import (
    error,
    events,
    load,
    new_session,
    prompt,
    request,
    result,
    say,
    stop,
    text,
    think,
    timeline,
    tool_call,
    tool_update,
    update,
    user,
)

RUNNING, DONE = {"state": "running"}, {"state": "idle", "stopReason": "end_turn"}


def of(parent):
    return {"_meta": {"claudeCode": {"parentToolUseId": parent}}}


def streams(turn):
    return list(zip(brief(turn), (item["parent_tool_call_id"] for item in turn["items"]), strict=True))


def child(state=None, name="kid", **fields):
    return update("subagent_update", sessionId=name, **({"state": state} if state else {}), **fields)


def steer(words, outcome, id=9):
    return [
        request("_session/steering", id, sessionId="s1", prompt=[text(words)]),
        result(id, outcome=outcome),
    ]


def task(kind, **fields):
    return update(f"async_task_{kind}", asyncTaskId="b", **fields)


def test_each_stream_of_text_stays_whole_at_any_depth():
    traffic = [prompt("q"), tool_call("a"), say("Wor"), say("I ", **of("a")), tool_call("b", **of("a"))]
    traffic += [say("de", **of("b")), say("king"), say("ep", **of("b")), say("saw", **of("a")), say(".")]
    assert streams(turns(traffic)[0]) == [
        ("a:pending", None),
        ("Working.", None),
        ("I ", "a"),
        ("b:pending", "a"),
        ("deep", "b"),
        ("saw", "a"),
    ]
    (turn,) = timeline(traffic).sessions[0].turns
    assert final_answer(turn) == "Working."
    assert [item.line for item in tool_children(turn, "a")] == [4, 5, 9]


def test_one_message_id_in_two_streams_is_two_messages():
    whole = update("agent_message", messageId="m", content=[text("c")], **of("a"))
    (turn,) = turns(
        prompt("q"), tool_call("a"), say("a", "m"), say("b", "m", **of("a")), say("A", "m"), whole
    )
    assert streams(turn)[1:] == [("aA", None), ("c", "a")]


def test_a_childs_message_is_parted_by_its_own_call_alone():
    traffic = [say("x", "m", **of("a")), think("t", **of("a")), tool_call("own"), say("y", "m", **of("a"))]
    traffic += [tool_call("b", **of("a")), say("z", "m", **of("a"))]
    assert streams(turns(prompt("q"), tool_call("a"), traffic)[0])[1:] == [
        ("xy", "a"),
        ("t", "a"),
        ("own:pending", None),
        ("b:pending", "a"),
        ("z", "a"),
    ]


def test_what_is_said_of_a_childs_call_stands_in_its_stream():
    asked = request("elicitation/create", "e", sessionId="s1", mode="form", message="Who?", toolCallId="c")
    plan = update("plan", entries=[{"content": "Look"}], **of("a"))
    traffic = [prompt("q"), tool_call("a"), say("Wor"), tool_call("c", **of("a")), permission(), asked, plan]
    traffic += [task("spawned", toolCallId="c"), user("Look", **of("a")), child(**of("a"))]
    traffic += [
        update("compaction_update", compactionId="x", **of("a")),
        tool_update("c", title="T"),
        say("k"),
    ]
    traffic += [update("user_message", messageId="u", content=[text("More")], **of("a"))]
    data = session(traffic)
    assert [parent for _, parent in streams(data["turns"][0])] == [None, None, *"a" * 9]
    assert (brief(data["turns"][0])[1], data["plans"], len(data["turns"])) == ("Work", [], 1)


def test_a_childs_plan_is_its_own():
    def plan(words, **mark):
        return update("plan_update", plan={"planId": "p", "entries": [{"content": words}]}, **mark)

    traffic = [
        prompt("q"),
        tool_call("a"),
        plan("own"),
        say("x"),
        plan("one", **of("a")),
        say("s", **of("a")),
    ]
    traffic += [
        plan("two", **of("a")),
        say("t", **of("a")),
        say("y"),
        update("plan_removed", planId="p", **of("a")),
    ]
    data = session(traffic)
    assert brief(data["turns"][0]) == ["a:pending", "plan", "xy", "removed_plan", "s", "t"]
    assert [
        data["plans"][0]["entries"][0]["content"],
        data["turns"][0]["items"][3]["entries"][0]["content"],
    ] == [
        "own",
        "two",
    ]


def test_a_call_that_is_marked_later_gets_its_parent_and_keeps_it():
    marks = [tool_update("c", **of("a")), tool_update("c", **of("other")), tool_update("c", status="failed")]
    assert streams(turns(prompt("q"), tool_call("a"), tool_call("c"), marks)[0])[1] == ("c:failed", "a")


def test_a_child_goes_on_in_its_own_turn_after_that_has_ended():
    start = [prompt("q"), tool_call("a"), tool_call("c", **of("a")), stop(), prompt("r", id=2), say("Ne")]
    chunk = update("tool_call_content_chunk", toolCallId="e", content={"type": "_x"}, **of("a"))
    later = [
        say("late", **of("a")),
        tool_call("d", **of("a")),
        permission(),
        tool_call("c"),
        chunk,
        say("xt"),
    ]
    first, second = turns(start, later, tool_update("d", status="completed"))
    assert streams(first)[2:] == [
        ("late", "a"),
        ("d:completed", "a"),
        ("permission", "a"),
        ("e:unfinished", "a"),
    ]
    assert ([item["late"] for item in first["items"]], brief(second)) == ([False] * 2 + [True] * 4, ["Next"])


def test_a_finished_calls_id_may_come_again_for_the_parent():
    start = [
        prompt("q"),
        tool_call("a"),
        tool_call("c", status="completed", **of("a")),
        stop(),
        prompt("r", id=2),
    ]
    assert streams(turns(start, permission())[1]) == [("c:pending", None), ("permission", None)]


def test_a_childs_turn_opens_and_ends_with_its_state_and_may_run_again():
    failed = {"state": "idle", "stopReason": "error", "error": {"code": 7, "message": "no", "data": [1]}}
    used = {**DONE, "usage": {"totalTokens": 3}, "background": []}
    traffic = [
        *new_session(),
        prompt("q"),
        child(RUNNING, title="Scout"),
        say("a", session="kid"),
        child(used),
    ]
    assert timeline(traffic).session("kid").background.value == []
    state = timeline(traffic, child(RUNNING), say("b", session="kid"), child(failed))
    kid = export(state)["sessions"][1]
    assert [(brief(turn), turn["stop_reason"], turn["line"]) for turn in kid["turns"]] == [
        (["a"], "end_turn", 4),
        (["b"], "error", 7),
    ]
    assert [(turn["error"], turn["usage"]) for turn in kid["turns"]] == [
        (None, {"totalTokens": 3}),
        ({"code": 7, "message": "no", "data": [1]}, None),
    ]
    assert (kid["parent_id"], kid["cwd"], kid["state"], session_children(state, "s1")) == (
        "s1",
        "/w",
        "idle",
        [state.sessions[1]],
    )


def test_a_child_that_never_said_that_it_ran_ends_at_idle():
    (turn,) = timeline(say("a", session="kid"), child({"state": "idle"})).session("kid").turns
    assert (turn.ended, timeline(child({"state": 5})).session("kid").state) == (True, "unknown")


def test_a_childs_own_folder_stands():
    assert timeline(new_session(), child(cwd="/k"), child(title="T")).session("kid").cwd == "/k"


def test_the_first_link_stands_and_a_cycle_is_a_diagnostic():
    state = timeline(
        child(),
        child(name="grandchild", session="kid"),
        child(RUNNING, session="other"),
        child(name="s1", session="grandchild"),
        child(name="other", session="other"),
        child(name="other"),
        child(name="kid", session="grandchild"),
    )
    assert [(each.id, each.parent_id) for each in state.sessions] == [
        ("s1", None),
        ("kid", "s1"),
        ("grandchild", "kid"),
        ("other", "s1"),
    ]
    assert [(each.code, each.line) for each in state.diagnostics] == [
        ("subagent-cycle", 4),
        ("subagent-cycle", 5),
    ]
    assert "session s1 cannot" in state.diagnostics[0].message and state.session("kid").state is None


def test_a_link_made_during_the_childs_load_lasts():
    first, *rest = load(user("q", session="kid"), session="kid")
    kid = timeline(
        new_session(), first, child(), rest[0], request("session/prompt", 5, sessionId="kid", prompt=[])
    )
    assert (kid.session("kid").parent_id, kid.session("kid").cwd) == ("s1", "/w")


def test_a_task_is_one_item_in_the_turn_that_started_it_and_parts_no_message():
    first, second = turns(
        *(prompt("q"), tool_call("c"), stop(), prompt("r", id=2), say("Wor")),
        task("spawned", name="build", taskType="shell", description="Make", toolCallId="c"),
        update("async_task_spawned", asyncTaskId="other"),
        say("k"),
        task("progress", summary="half"),
        task("state_update", state="failed"),
    )
    keys = ("task_id", "name", "task_type", "description", "tool_call_id", "state", "summary", "line")
    assert [first["items"][1][key] for key in keys] == [
        "b",
        "build",
        "shell",
        "Make",
        "c",
        "failed",
        "half",
        6,
    ]
    assert (brief(second), second["items"][1]["state"]) == (["Work", "task"], "running")


def test_steering_stands_where_it_was_taken():
    asked, taken = steer("in French", "injected")
    got = items(prompt("q"), asked, say("One"), taken, say("Deux"), steer("again", "injected"))
    assert [(item["kind"], item["text"], item["line"]) for item in got] == [
        ("message", "One", 3),
        ("user_message", "in French", 4),
        ("message", "Deux", 5),
        ("user_message", "again", 7),
    ]


def test_an_echo_of_steering_does_not_double_it():
    (turn,) = turns(prompt("q"), say("a"), steer("in French", "injected"), user("in "), user("French"))
    assert (brief(turn), turn["diagnostics"]) == (["a", "in French"], [])
    assert briefs(prompt("q"), steer("one", "injected"), user("other"), user("other")) == [["oneotherother"]]
    assert briefs(prompt("q"), say("yes"), user("yes")) == [["yes", "yes"]]


@pytest.mark.parametrize("outcome", ["failed", "promptRequired"])
def test_steering_that_was_not_taken_changes_no_turn(outcome):
    assert briefs(prompt("q"), steer("x", outcome), steer("", "injected"), say("a")) == [["a"]]


def test_a_turn_that_steering_started_awaits_no_response():
    got = turns(prompt("q"), steer("more", "startedNewTurn"), stop(), say("b"), prompt("r", id=2), say("c"))
    assert [(each["prompt"]["text"], each["prompt"]["sent"], brief(each), each["line"]) for each in got] == [
        ("q", True, [], 1),
        ("more", True, ["b"], 3),
        ("r", True, ["c"], 6),
    ]
    assert [(each["stop_reason"], each["ended"], each["diagnostics"]) for each in got] == [
        ("end_turn", True, []),
        (None, True, []),
        (None, False, []),
    ]


def test_steering_keeps_its_blocks():
    asked = request("_session/steering", 9, sessionId="s1", prompt=[text("See"), IMAGE])
    (item,) = items(prompt("q"), asked, result(9, outcome="injected"))
    assert [block["type"] for block in item["content"]] == ["text", "image"]
    assert events(asked, result(9, outcome="injected"))[-2].method == "_session/steering"


def listed(*work):
    return {"background": [dict([each]) for each in work]}


@pytest.mark.parametrize(
    ("work", "content"),
    [
        (("toolCallId", "c"), []),
        (("terminalId", "t"), [{"type": "terminal", "terminalId": "t"}]),
        (("sessionId", "kid"), [{"type": "session", "sessionId": "kid"}]),
    ],
)
@pytest.mark.parametrize("cancels", [False, True])
def test_background_work_outlives_its_turn_and_a_cancel(work, content, cancels):
    asked = request("elicitation/create", "e", sessionId="s1", mode="form", message="Who?", toolCallId="c")
    traffic = [*V2, prompt("q"), tool_update("c", content=content), tool_update("d"), permission(), asked]
    traffic += [permission("other", "d"), state_update("running", **listed(work))]
    traffic += [request("session/cancel", sessionId="s1")] * cancels
    traffic += [state_update("idle", "end_turn", **listed(work)), tool_update("c", status="in_progress")]
    spared, other, question, form, unspared = items(traffic)
    assert (spared["status"], question["outcome"], form["action"]) == ("in_progress", None, None)
    assert (other["status"], unspared["outcome"]) == (("cancelled",) * 2 if cancels else ("unfinished", None))
    assert items(traffic, allow())[2]["outcome"] == "selected"
    assert (items(traffic, V2)[0]["status"], session(traffic, V2)["background"]) == (other["status"], None)


def test_all_that_a_child_sends_late_stands_in_its_calls_turn():
    later = [
        say("la", **of("a")),
        say("te", **of("a")),
        update("agent_message", messageId="m", content=[text("whole")], **of("a")),
        update("plan", entries=[], **of("a")),
        update("compaction_update", compactionId="x", **of("a")),
    ]
    assert briefs(prompt("q"), tool_call("a"), stop(), prompt("r", id=2), later) == [
        ["a:unfinished", "late", "whole", "plan", "compaction"],
        [],
    ]


def test_a_child_whose_call_was_not_seen_writes_to_the_running_turn():
    first, second = turns(prompt("q"), prompt("r", id=2), say("a", **of("gone")))
    assert (streams(first), second["items"]) == ([("a", "gone")], [])


def test_leave_may_be_asked_for_an_earlier_turns_background_call():
    work = listed(("toolCallId", "c"))
    start = [*V2, prompt("q"), tool_update("c"), state_update("running", **work)]
    start += [state_update("idle", "end_turn", **work), prompt("r", id=2)]
    assert briefs(start, permission()) == [["c:pending"], ["permission"]]


def test_each_child_has_its_own_pointer_and_in_v2_its_meta_is_merged():
    got = items(V2, child(_meta={"a": 1}), child(name="other", _meta={"b": 2}), child(_meta={"c": 3}))
    assert [(item["session_id"], item["meta"]) for item in got] == [
        ("kid", {"a": 1, "c": 3}),
        ("other", {"b": 2}),
    ]


def test_a_link_does_not_end_the_childs_load():
    first, history, answer = load(user("q", session="kid"), session="kid")
    kid = timeline(first, child(), history, answer).session("kid")
    assert (kid.parent_id, [turn.replayed for turn in kid.turns]) == ("s1", [True])


def test_a_childs_turn_has_the_times_of_its_states_and_no_code_but_a_number():
    failed = {"state": "idle", "stopReason": "error", "error": {"code": "E1", "message": "no"}}
    decoder = Decoder()
    state = replay([*decoder.feed(child(RUNNING), time=10), *decoder.feed(child(failed), time=15)])
    (turn,) = state.session("kid").turns
    assert (turn.started_at, turn.ended_at, turn.error.code, turn.error.message) == (10, 15, None, "no")


def test_a_task_or_steering_with_no_turn_opens_one():
    assert [(brief(turn), turn["line"]) for turn in turns(task("spawned"))] == [(["task"], 1)]
    assert [(brief(turn), turn["line"]) for turn in turns(steer("more", "injected"))] == [(["more"], 2)]


def work(words="found it", name="kid", **where):
    return [child(RUNNING, name, **where), say(words, session=name), child(DONE, name, **where)]


def history_of(state, name="kid"):
    kid = state.session(name)
    assert not kid.loading
    return [([item.text for item in turn.items], turn.replayed, turn.stop_reason) for turn in kid.turns]


FIRST_RUN = [prompt("q"), *work(), stop()]


@pytest.mark.parametrize("reloads", [1, 2])
def test_a_parents_load_keeps_its_childs_history_at_any_depth(reloads):
    both = [child(RUNNING), *work("deep", "grandchild", session="kid"), child(DONE)]
    state = timeline(prompt("q"), both, stop(), load(user("q"), *both) * reloads)
    assert history_of(state, "grandchild") == [(["deep"], False, "end_turn")]
    assert [len(each.turns) for each in state.sessions] == [1] * 3


@pytest.mark.parametrize("resent", [[], [child()], [child(RUNNING), child(DONE)]])
def test_a_child_keeps_the_history_that_a_load_does_not_tell(resent):
    state = timeline(FIRST_RUN, load(user("q"), *resent), prompt("more", id=2), work("again"))
    assert history_of(state) == [(["found it"], False, "end_turn"), (["again"], False, "end_turn")]


def test_a_childs_replay_is_dropped_with_its_parents():
    *started, _ = load(user("q"), *work("fou"))
    assert history_of(timeline(FIRST_RUN, started, error("load"))) == [(["found it"], False, "end_turn")]


def test_a_childs_replay_may_go_on_past_its_parents_marker():
    marker, kids_marker = update("replay_complete"), update("replay_complete", session="kid")
    *started, answer = load(user("q"), child(), marker, say("found it", session="kid"), kids_marker)
    assert history_of(timeline(V2, started)) == [(["found it"], True, None)]
    assert history_of(timeline(V2, FIRST_RUN, started, answer)) == [(["found it"], False, "end_turn")]


@pytest.mark.parametrize("next_", [[prompt("more", id=2)], load(id="second")])
def test_a_load_that_is_never_answered_does_not_hold_its_children(next_):
    *started, _ = load(user("q"), *work())
    state = timeline(FIRST_RUN, started, next_, work("again"))
    assert history_of(state) == [(["found it"], False, "end_turn"), (["again"], False, "end_turn")]


def test_a_step_names_the_childs_turn_that_its_parents_event_changed():
    last = list(steps(events(prompt("q"), *work())))[-1]
    assert (last.turn_ids, last.changed) == (("g0-t0",), {"s1": ("g0-t0",), "kid": ("g0-t0",)})


def test_a_close_stops_the_work_of_its_own_subagents_at_any_depth():
    family = [
        child(RUNNING),
        child(RUNNING, "grandchild", session="kid"),
        tool_call("c", session="grandchild"),
    ]
    strangers = [child(RUNNING, "cousin", session="other"), child(name="cousin")]
    state = timeline(family, strangers, request("session/close", 9, sessionId="s1"), result(9))
    ends = {each.id: (each.turns[0].ended, each.turns[0].cancelled, each.closed) for each in state.sessions}
    assert ends == {
        "s1": (True, True, True),
        "kid": (True, True, False),
        "grandchild": (True, True, False),
        "other": (False, False, False),
        "cousin": (False, False, False),
    }
    assert state.session("grandchild").turns[0].items[0].status == "cancelled"


@pytest.mark.parametrize(
    ("route", "expected"),
    [
        ({"senderSessionId": "s1"}, [["found it"], ["note"]]),
        ({"recipientSessionId": "kid"}, [["found it"], ["note"]]),
        ({"senderSessionId": "kid", "recipientSessionId": "s1"}, [["found it", "note"]]),
        ({}, [["found it", "note"]]),
    ],
)
def test_a_message_to_a_child_at_rest_opens_its_next_run(route, expected):
    note = update("session_message", session="kid", messageId="m", content=[text("note")], **route)
    assert [said for said, *_ in history_of(timeline(work(), note))] == expected
    *_, (said, _, reason) = history_of(timeline(work(), note, work("again")))
    assert (said, reason) == (["note", "again"] if expected[1:] else ["again"], "end_turn")


def test_a_message_opens_no_turn_for_a_child_at_work_or_for_a_parent():
    def note(to):
        return update(
            "session_message", session=to, messageId="m", content=[text("a")], recipientSessionId=to
        )

    state = timeline(prompt("q"), child(RUNNING), note("kid"), stop(), note("s1"))
    assert [len(each.turns) for each in state.sessions] == [1, 1]
