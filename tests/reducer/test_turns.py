import pytest
from helpers import V2, brief, briefs, permission, session, state_update, turns

from acp_timeline import Decoder, State, export, reduce, replay
from acp_timeline.events import PromptEnded, PromptSent
from acp_timeline.testing.wire import (
    cancel,
    error,
    events,
    handshake,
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

RUNNING, IDLE = state_update("running"), state_update("idle", "end_turn")


def accepted(id, name):
    return [result(id, messageId=name), update("user_message", messageId=name, content=[text(name)])]


def endings(*messages):
    return [(turn["ended"], turn["stop_reason"]) for turn in turns(*messages)]


def test_a_prompt_opens_a_turn_and_its_response_ends_it():
    first, second = turns(
        prompt("q", id="x", _meta={"k": 1}),
        say("a"),
        stop(id="x", usage={"totalTokens": 3}, _meta={"m": 2}),
        prompt("r", id="x"),
    )
    assert (first["id"], first["line"], first["prompt"]["meta"], first["prompt"]["sent"]) == (
        "g0-t0",
        1,
        {"k": 1},
        True,
    )
    assert (first["stop_reason"], first["usage"], first["extra"]) == (
        "end_turn",
        {"totalTokens": 3},
        {"_meta": {"m": 2}},
    )
    assert (second["id"], second["ended"], second["stop_reason"]) == ("g0-t1", False, None)


def test_an_error_ends_the_turn():
    (turn,) = turns(prompt("q"), tool_call("c"), error(1, "boom"))
    assert (turn["error"], turn["stop_reason"], brief(turn)) == (
        {"code": -32603, "message": "boom"},
        None,
        ["c:unfinished"],
    )


def test_a_refusal_deletes_nothing():
    assert briefs(prompt("q"), say("a"), stop("refusal")) == [["a"]]


def test_updates_before_the_session_is_answered_are_kept():
    opening, answer = new_session()
    assert briefs(opening, say("Welcome"), answer, prompt("q"), say("a")) == [["Welcome"], ["a"]]


def test_late_updates_find_their_own_turn_or_join_the_last():
    first = [prompt("q"), tool_call("c"), say("a", "m"), stop()]
    second = [prompt("r", id=2), say("b"), stop(id=2)]
    got = turns(
        first,
        second,
        say("!", "m"),
        tool_update("c", status="completed"),
        say("late"),
        say("r"),
        tool_call("d"),
    )
    assert [brief(turn) for turn in got] == [["c:completed", "a!"], ["b", "later", "d:unfinished"]]
    assert [item["late"] for item in got[1]["items"]] == [False, True, True]


def test_updates_stay_with_the_running_turn_then_go_to_the_next():
    got = turns(
        prompt("1"),
        prompt("2", id=2),
        prompt("3", id=3),
        say("a"),
        stop(),
        say("b"),
        stop("refusal", id=2),
        say("c"),
        stop(id=3),
    )
    assert [(brief(turn), turn["stop_reason"]) for turn in got] == [
        (["a"], "end_turn"),
        (["b"], "refusal"),
        (["c"], "end_turn"),
    ]
    assert [[each["code"] for each in turn["diagnostics"]] for turn in got] == [
        [],
        ["overlapping-prompt"],
        ["overlapping-prompt"],
    ]


def test_a_rejected_second_prompt_leaves_the_first_running():
    assert briefs(
        prompt("1"), prompt("2", id=2), error(2), prompt("3", id=3), say("a"), stop(), say("c")
    ) == [["a"], [], ["c"]]


def test_a_prompt_that_is_never_answered_does_not_take_later_replies():
    merged = [prompt("1"), prompt("2", id=2), say("a"), stop(), prompt("3", id=3), say("c"), stop(id=3)]
    assert briefs(merged) == [["a"], [], ["c"]]
    assert endings(merged)[1] == (False, None)
    assert turns(merged)[2]["diagnostics"][0]["code"] == "overlapping-prompt"
    assert endings(merged, stop(id=2))[1] == (True, "end_turn")
    assert briefs(prompt("1"), say("a"), prompt("2", id=2), stop(id=2), prompt("3", id=3), say("c")) == [
        ["a"],
        [],
        ["c"],
    ]


def test_a_promoted_turn_that_is_being_answered_keeps_its_updates():
    assert briefs(prompt("1"), prompt("2", id=2), stop(), say("b"), prompt("3", id=3), say("b")) == [
        [],
        ["bb"],
        [],
    ]


def test_a_resumed_agent_may_use_its_message_ids_again():
    resume = [request("session/resume", 5, sessionId="s1"), result(5)]
    assert briefs(
        prompt("q"), say("1", "m"), stop(), resume, prompt("r"), say("2", "m"), think("t"), say("2", "m")
    ) == [["1"], ["22", "t"]]
    assert briefs(prompt("q"), say("1", "m"), think("t"), resume, say("1", "m")) == [["11", "t"]]


def test_a_new_connection_ends_open_prompts():
    assert briefs(handshake(), prompt("1"), tool_call("c"), handshake(), prompt("2"), say("b")) == [
        ["c:unfinished"],
        ["b"],
    ]


def test_with_the_agents_side_alone_responses_part_the_turns():
    got = turns(say("a"), stop(id=7), say("b"), error(8), say("c"), stop(id=9), stop("cancelled", id=10))
    assert [(turn["prompt"], brief(turn), turn["stop_reason"]) for turn in got] == [
        (None, ["a"], "end_turn"),
        (None, ["b"], None),
        (None, ["c"], "end_turn"),
        (None, [], "cancelled"),
    ]


def test_an_unknown_response_does_not_end_a_sent_prompt():
    assert endings(prompt("q"), stop(id="1")) == [(False, None)]


def test_cancel_settles_this_turns_tools_and_permissions():
    start = [
        prompt("q"),
        tool_call("a"),
        tool_call("b"),
        tool_call("done", status="completed"),
        permission(tool="a"),
        cancel(),
    ]
    assert briefs(start) == [["a:cancelled", "b:cancelled", "done:completed", "permission"]]
    (turn,) = turns(
        start,
        tool_update("a", status="in_progress"),
        tool_update("b", status="failed"),
        tool_call("new"),
        say("x"),
        stop(),
    )
    assert brief(turn) == ["a:cancelled", "b:failed", "done:completed", "permission", "new:cancelled", "x"]
    assert (turn["items"][3]["outcome"], turn["stop_reason"], turn["cancelled"]) == (
        "cancelled",
        "end_turn",
        True,
    )


def test_a_cancelled_stop_settles_tools_even_if_no_cancel_was_recorded():
    assert briefs(prompt("q"), tool_call("c"), stop("cancelled"), tool_call("late")) == [
        ["c:cancelled", "late:cancelled"]
    ]


def test_a_cancel_outside_a_turn_changes_nothing():
    assert not turns(prompt("q"), stop(), cancel())[0]["cancelled"]


def test_a_permission_stays_unanswered_when_the_turn_just_ends():
    assert turns(prompt("q"), permission(), stop())[0]["items"][1]["outcome"] is None


def test_close_cancels_and_closes():
    start = [prompt("q"), prompt("r", id=2), tool_call("c"), request("session/close", 9, sessionId="s1")]
    assert (briefs(start)[0], session(start)["closed"]) == (["c:cancelled"], False)
    got = session(start, result(9))
    assert (got["closed"], [(turn["ended"], turn["cancelled"]) for turn in got["turns"]]) == (
        True,
        [(True, True)] * 2,
    )
    assert (
        session(start, result(9), request("session/resume", 3, sessionId="s1"), result(3))["closed"] is False
    )


def test_in_v2_idle_ends_the_work_and_a_repeated_idle_nothing():
    start = [*V2, prompt("q"), *accepted(1, "u"), RUNNING, tool_update("c")]
    assert (
        endings(start)
        == endings(start, state_update("requires_action"), state_update("unknown"))
        == [(False, None)]
    )
    assert briefs(start, IDLE) == [["c:unfinished"]]
    assert endings(start, IDLE, prompt("r", id=2), accepted(2, "v"), state_update("idle", "cancelled")) == [
        (True, "end_turn"),
        (False, None),
    ]
    assert endings(V2, prompt("q"), state_update("idle")) == [(False, None)]


def test_in_v2_idle_carries_the_error_and_usage():
    (turn,) = turns(
        V2,
        prompt("q"),
        accepted(1, "u"),
        RUNNING,
        state_update("idle", "error", error={"code": 1, "message": "no"}, usage={"n": 1}),
    )
    assert (turn["stop_reason"], turn["error"]["message"], turn["usage"]) == ("error", "no", {"n": 1})


def test_in_v2_unannounced_work_still_ends():
    assert endings(V2, prompt("q"), accepted(1, "u"), IDLE) == [(True, "end_turn")]
    assert endings(V2, state_update("idle"), prompt("q"), accepted(1, "u"), say("a", "m"), IDLE) == [
        (True, "end_turn")
    ]


def test_in_v2_work_may_start_unprompted():
    done = [*V2, prompt("q"), *accepted(1, "u"), RUNNING, say("a", "m"), IDLE]
    got = session(done, state_update("running", background=[{"type": "terminal"}]), say("b", "n"))
    assert [(turn["prompt"] is None, brief(turn)) for turn in got["turns"]] == [(False, ["a"]), (True, ["b"])]
    assert (got["state"], got["background"]) == ("running", [{"type": "terminal"}])
    assert (
        len(
            turns(
                V2,
                prompt("q"),
                accepted(1, "u"),
                RUNNING,
                cancel(),
                state_update("idle", "cancelled"),
                RUNNING,
            )
        )
        == 2
    )
    assert briefs(V2, user("q", "u"), RUNNING, say("a", "m"), IDLE, say("late", "n")) == [["a", "late"]]


def test_in_v2_a_prompt_taken_in_mid_work_gets_what_follows():
    start = [
        *V2,
        prompt("q"),
        *accepted(1, "u"),
        RUNNING,
        say("a", "m"),
        prompt("r", id=2),
        say("b", "n"),
        *accepted(2, "v"),
    ]
    assert briefs(start, say("c", "o")) == [["a", "b"], ["c"]]
    got = turns(start, say("c", "o"), state_update("idle", "end_turn", usage={"n": 1}))
    assert [(turn["stop_reason"], turn["usage"]) for turn in got] == [
        ("end_turn", None),
        ("end_turn", {"n": 1}),
    ]
    queued = turns(start, IDLE, RUNNING, say("c", "o"))
    assert [(brief(turn), turn["ended"], turn["stop_reason"]) for turn in queued] == [
        (["a", "b"], True, "end_turn"),
        (["c"], False, None),
    ]


def test_in_v2_a_prompt_not_yet_taken_in_outlives_the_idle():
    start = [*V2, prompt("q"), *accepted(1, "u"), RUNNING, prompt("r", id=2), IDLE]
    assert endings(start) == [(True, "end_turn"), (False, None)]
    assert briefs(start, accepted(2, "v"), RUNNING, prompt("s", id=3), say("b", "m")) == [[], ["b"], []]


@pytest.mark.parametrize("start,end", [([prompt("q")], stop()), ([*V2, prompt("q"), RUNNING], IDLE)])
def test_durations_come_from_times(start, end):
    decoder = Decoder()
    timed = [
        *((each, 10) for each in start),
        (tool_call("c"), 11),
        (tool_update("c", status="completed"), 13),
        (tool_update("c", status="completed"), 14),
        (end, 15),
    ]
    state = replay(event for message, time in timed for event in decoder.feed(message, time=time))
    (turn,) = export(state)["sessions"][0]["turns"]
    assert (turn["duration"], turn["items"][0]["duration"]) == (5, 2)


def test_only_a_callers_mistake_raises():
    with pytest.raises(TypeError, match="expected an event, got dict"):
        reduce(State(), say("a"))
    assert timeline([1], {"method": 5}).sessions == State().sessions


def test_in_v2_the_acknowledgement_alone_names_the_prompt_and_moves_the_work():
    start = [*V2, prompt("q"), result(1, messageId="u"), RUNNING, prompt("r", id=2), prompt("s", id=3)]
    got = turns(start, result(2, messageId="v"), user("rewritten", "v"), say("b", "m"), IDLE, say("c", "n"))
    assert [(turn["prompt"]["message_id"], brief(turn), turn["ended"]) for turn in got] == [
        ("u", [], True),
        ("v", ["b"], True),
        (None, ["c"], False),
    ]
    assert got[1]["prompt"]["echo"] == [text("rewritten")]


def test_a_second_response_does_not_rewrite_a_turns_end():
    assert endings(prompt("q"), stop(), prompt("r", id=2), stop("refusal"))[0] == (True, "end_turn")


def test_a_prompt_that_takes_over_keeps_its_text_and_says_why_it_is_flagged():
    *_, last = turns(prompt("1"), prompt("2", id=2), stop(), prompt("3", id=3))
    assert last["prompt"]["text"] == "3"
    assert "sent while another was open" in last["diagnostics"][0]["message"]


def test_a_prompt_whose_line_was_unreadable_still_opens_a_turn():
    state = replay([PromptSent("s1", None, 1), *events(say("a")), PromptEnded("s1", 1, "end_turn")])
    (turn,) = state.sessions[0].turns
    assert (turn.prompt, turn.items[0].text, turn.stop_reason) == (None, "a", "end_turn")


def test_an_unknown_response_ends_a_later_turn_whose_prompt_was_not_seen():
    assert endings(prompt("q"), stop(), user("r"), say("a"), stop("refusal", id=9))[1] == (True, "refusal")


def test_in_v2_an_acknowledgement_after_the_work_still_names_the_prompt():
    (turn,) = turns(V2, prompt("q"), RUNNING, IDLE, result(1, messageId="u"))
    assert (turn["prompt"]["message_id"], turn["ended"]) == ("u", True)


def test_in_v2_a_third_prompt_waits_while_the_second_is_taken_in():
    start = [*V2, prompt("1"), RUNNING, prompt("2", id=2), prompt("3", id=3), result(2, messageId="v")]
    *_, last = turns(start, IDLE, RUNNING, say("c", "m"), IDLE)
    assert (last["prompt"]["text"], brief(last), last["stop_reason"]) == ("3", ["c"], "end_turn")
    assert briefs(start, IDLE, prompt("4", id=4), say("c", "m")) == [[], [], ["c"], []]


def test_in_v2_a_prompt_that_the_agent_has_taken_in_does_not_look_abandoned():
    start, after = [*V2, prompt("1"), prompt("2", id=2), error(1)], [prompt("x", id=9), say("b", "n")]
    assert briefs(start, after) == [[], [], ["b"]]
    assert briefs(start, result(2, messageId="v"), after) == [[], ["b"], []]
    third = [say("a", "m"), prompt("3", id=3), result(3, messageId="w")]
    assert briefs(start, third, after) == [[], ["a"], ["b"], []]


def test_in_v2_taking_in_an_older_prompt_keeps_its_work_from_the_newest():
    start = [*V2, prompt("1"), prompt("2", id=2), prompt("3", id=3), error(1), result(2, messageId="v")]
    assert briefs(start, prompt("4", id=4), say("a", "m")) == [[], ["a"], [], []]


@pytest.mark.parametrize(("waiting", "taker"), [(64, 1), (65, 0)])
def test_only_so_many_prompts_wait_for_updates(waiting, taker):
    asked = [prompt("q", id=n) for n in range(waiting + 1)]
    assert briefs(V2, asked, result(1, messageId="u"), say("a", "m")).index(["a"]) == taker


def test_in_v2_an_idle_that_repeats_the_last_and_gives_no_reason_ends_nothing():
    assert endings(V2, state_update("idle"), say("a", "m"), state_update("idle")) == [(False, None)]


def test_in_v2_work_after_an_idle_with_no_reason_is_a_new_turn():
    start = [*V2, prompt("q"), RUNNING, say("a", "m"), state_update("idle")]
    assert briefs(start, RUNNING, say("b", "n")) == [["a"], ["b"]]


def test_a_turn_whose_work_comes_after_its_response_keeps_the_responses_extra():
    (turn,) = turns(prompt("q"), stop(_meta={"k": 1}), RUNNING, say("a"), IDLE)
    assert (brief(turn), turn["extra"]) == (["a"], {"_meta": {"k": 1}})


def test_a_turn_that_opens_again_has_no_end_time():
    decoder = Decoder()
    state = replay(event for each in (prompt("q"), stop(), RUNNING) for event in decoder.feed(each, time=10))
    (turn,) = state.sessions[0].turns
    assert (turn.ended, turn.ended_at) == (False, None)
