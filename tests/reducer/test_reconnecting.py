"""Restarts, reloads and retries."""

import pytest
from helpers import V2, allow, brief, briefs, permission, session, state_update, turns

from acp_timeline import Decoder, export, replay
from acp_timeline.events import PromptEnded
from acp_timeline.projections import session_stats
from acp_timeline.testing.wire import (
    cancel,
    error,
    events,
    handshake,
    load,
    new_session,
    prompt,
    request,
    result,
    say,
    stop,
    text,
    timeline,
    tool_call,
    tool_update,
    update,
    user,
)

RESUME = [request("session/resume", "r", sessionId="s1", cwd="/w"), result("r")]
REPLAY = request("session/resume", "r", sessionId="s1", cwd="/w", replayFrom={"type": "start"})
FORM = request("elicitation/create", "e", sessionId="s1", mode="form", message="Who?")


def timed(*messages):
    decoder, flat = (
        Decoder(),
        [each for group in messages for each in (group if type(group) is list else [group])],
    )
    return replay(event for time, each in enumerate(flat, 100) for event in decoder.feed(each, time=time))


def keyed(id, key="k", words="q"):
    return prompt(words, id=id, idempotencyKey=key)


def work(words):
    return [state_update("running"), say(words, words), state_update("idle", "end_turn")]


@pytest.mark.parametrize("restored", [False, True])
def test_a_new_connection_ends_all_that_was_open(restored):
    before = [
        prompt("p", id=7),
        permission("old", "x"),
        stop(id=7),
        prompt("q"),
        tool_call("c"),
        permission(),
        FORM,
    ]
    before += [prompt("queued", id=2), prompt("elsewhere", id=3, session="s2")]
    after = [*handshake(), *RESUME, prompt("r"), say("b"), stop()]
    state = replay(events(after), timeline(before)) if restored else timeline(before, after)
    old, dead, queued, fresh = export(state)["sessions"][0]["turns"]
    assert [
        old["items"][1]["outcome"],
        *(item.get("status") or item.get("outcome") or item["action"] for item in dead["items"]),
    ] == [
        "unanswered",
        "unfinished",
        "unanswered",
        "unanswered",
    ]
    assert (dead["ended"], queued["ended"], state.sessions[1].turns[0].ended) == (True, True, True)
    assert (dead["stop_reason"], dead["ended_at"], brief(fresh), fresh["diagnostics"]) == (
        None,
        None,
        ["b"],
        [],
    )


def test_a_restart_ends_a_turn_that_was_passed_over():
    before = timeline(prompt("a"), prompt("b", id=2), stop(), prompt("c", id=3))
    assert [turn.ended for turn in before.sessions[0].turns] == [True, False, False]
    assert [turn.ended for turn in replay(events(handshake()), before).sessions[0].turns] == [True] * 3


def test_each_restart_sees_what_came_since_the_last():
    traffic = [handshake(), prompt("q"), permission(), handshake(), prompt("r"), permission(), handshake()]
    assert [turn["items"][1]["outcome"] for turn in turns(*traffic)] == ["unanswered"] * 2
    assert turns(*traffic, allow())[1]["items"][1]["outcome"] == "unanswered"


def test_with_the_agents_side_alone_its_answer_shows_the_restart():
    asked, answered = handshake()
    assert briefs(answered, say("a"), answered, say("b"))[0] == ["a", "b"]
    assert not turns(asked, prompt("q"), answered)[0]["ended"]


def test_ids_from_before_a_resume_are_new_but_those_after_it_hold():
    got = briefs(prompt("q"), say("a", "m"), stop(), RESUME, say("Hel", "m"), say("lo", "m"))
    assert got == [["a", "Hello"]]


def test_no_turn_id_comes_twice():
    def ids(*traffic):
        return [turn["id"] for turn in turns(*traffic)]

    assert ids(load(), say("Welcome"), user("old"), say("a")) == ["g1-t0", "g2-t0"]
    assert ids(prompt("q"), stop(), load(), user("old"), say("a")) == ["g0-t0", "g1-t0"]
    older = load(user("a"), say("A"), user("b"), say("B"))
    assert ids(prompt("q"), stop(), older, prompt("r")) == ["g1-t0", "g1-t1", "g0-t0", "g1-t3"]


def test_a_prompt_that_is_open_across_a_load_keeps_its_tokens():
    traffic = [
        prompt("p", id=7),
        say("a"),
        stop(id=7),
        prompt("q"),
        tool_call("c"),
        *load(user("p"), say("a"), user("q")),
    ]
    state = timed(traffic, stop(usage={"totalTokens": 9}))
    _, turn = export(state)["sessions"][0]["turns"]
    assert (turn["stop_reason"], brief(turn)) == ("end_turn", ["c:unfinished"])
    assert session_stats(state.sessions[0]).tokens == 9


def test_a_plan_outlives_a_replay_that_lacks_it():
    start = [prompt("q"), update("plan", entries=[{"content": "Look"}]), stop()]
    assert session(start, load(user("q"), say("a")))["plans"] == session(start)["plans"] != []


@pytest.mark.parametrize("resent", [[], [state_update("idle")]])
def test_a_replay_that_does_not_say_that_work_goes_on_ends_its_last_turn(resent):
    (turn,) = turns(V2, REPLAY, resent, user("q", "u"), say("a", "m"), result("r"))
    assert turn["ended"]


def test_a_replay_may_still_come_after_an_older_prompt_is_answered():
    assert briefs(prompt("q"), say("a"), load(), stop(), user("q"), say("a")) == [["a"]]


def test_a_prompt_that_is_acknowledged_after_a_load_gets_its_id():
    start = [
        *V2,
        prompt("q"),
        REPLAY,
        user("old", "o"),
        say("a", "m"),
        update("replay_complete"),
        result("r"),
    ]
    assert [turn["prompt"]["message_id"] for turn in turns(start, result(1, messageId="u"))] == ["o", "u"]


def test_a_reload_erases_no_tokens_or_time_and_counts_none_twice():
    used = {"usage": {"totalTokens": 100}}
    history = [
        user("q", "u"),
        state_update("running"),
        tool_update("c"),
        tool_update("c", status="completed"),
    ]
    history += [state_update("idle", "end_turn", **used)]
    state = timed(V2, prompt("q"), history, REPLAY, history, result("r"))
    stats, (replayed,) = session_stats(state.sessions[0]), export(state)["sessions"][0]["turns"]
    assert (stats.turns, stats.tokens, stats.seconds) == (1, 100, 5)
    assert (replayed["duration"], replayed["items"][0]["duration"]) == (5, 1)
    alone = session_stats(timed(V2, REPLAY, history, result("r")).sessions[0])
    assert (alone.tokens, alone.seconds) == (100, None)


def test_doubts_and_open_requests_outlive_a_load():
    start, *rest = load(user("old"))
    state = timeline(prompt("q"), prompt("r", id=2), start, rest, stop(), stop(id=2))
    assert ([each.line for each in state.diagnostics], len(state.sessions[0].turns)) == ([2], 3)


@pytest.mark.parametrize(
    "between",
    [[], work("a"), [*work("a"), *V2, *RESUME], [*work("a"), REPLAY, user("q", "u"), result("r")]],
    ids=["at once", "after the work", "after a restart", "after a replay"],
)
def test_a_retry_that_gets_the_same_message_is_the_same_turn(between):
    first = [*V2, keyed(1), result(1, messageId="u"), *between]
    for answer in (result(2, messageId="u"), error(2)):
        assert turns(first, keyed(2), answer) == turns(first)


def test_a_retry_that_the_agent_takes_for_new_is_a_new_turn():
    got = turns(
        V2, keyed(1), result(1, messageId="u"), work("a"), keyed(2), result(2, messageId="v"), work("b")
    )
    assert [(turn["prompt"]["message_id"], brief(turn), turn["line"]) for turn in got] == [
        ("u", ["a"], 3),
        ("v", ["b"], 8),
    ]


@pytest.mark.parametrize("between", [[], V2], ids=["on one connection", "on the next"])
def test_a_retry_stands_in_for_an_attempt_that_was_never_answered(between):
    echo = update("user_message", messageId="u", content=[text("q")])
    (turn,) = turns(V2, keyed(1), between, keyed(2), echo, result(2, messageId="u"), work("a"))
    assert (turn["prompt"]["message_id"], brief(turn), turn["stop_reason"]) == ("u", ["a"], "end_turn")
    assert turns(V2, keyed(1), between, keyed(2), error(2))[0]["error"]


def test_a_retry_does_not_reopen_what_was_cancelled_or_finished():
    assert turns(V2, keyed(1), cancel(), V2, keyed(2))[0]["ended"]
    assert turns(V2, keyed(1), work("a"), keyed(2))[0]["ended"]
    assert [turn["ended"] for turn in turns(V2, keyed(1), V2, prompt("r", id=5), keyed(2))] == [True, False]


def test_a_key_means_nothing_after_a_refusal_under_another_key_or_in_v1():
    assert len(turns(V2, keyed(1), error(1), keyed(2))) == 2
    assert len(turns(V2, keyed(1), result(1, messageId="u"), work("a"), keyed(2, "other"))) == 2
    assert len(turns(keyed(1), stop(), keyed(2))) == 2


def test_an_id_that_a_retry_used_is_free_again():
    first = [*V2, keyed(1), result(1, messageId="u"), *work("a"), keyed(2)]
    for closing in ([result(2, messageId="u")], [error(2)], V2):
        assert turns(first, closing, prompt("r", id=2), error(2))[1]["error"]


def test_a_null_cost_clears_it_in_v2_alone():
    def usage(**cost):
        return update("usage_update", used=1, size=9, **cost)

    paid = usage(cost={"amount": 1, "currency": "USD"})
    costs = [
        session(*traffic)["context"].get("cost")
        for traffic in ([V2, paid, usage(cost=None)], [V2, paid, usage()], [paid, usage(cost=None)])
    ]
    assert costs == [None, *[{"amount": 1, "currency": "USD"}] * 2]


def test_each_turn_has_the_model_that_it_began_with():
    def options(name):
        return [{"id": "m", "category": "model", "currentValue": name}]

    opened = [request("session/new", 0, cwd="/w"), result(0, sessionId="s1", models={"currentModelId": "a"})]
    switch = [request("session/set_model", 5, sessionId="s1", modelId="b"), result(5)]
    option = update("config_option_update", configOptions=options("c"))
    mode = update("current_mode_update", currentModeId="x")
    traffic = [opened, prompt("1"), switch, stop(), mode, prompt("2"), stop(), option, prompt("3")]
    assert [turn["model"] for turn in turns(*traffic)] == ["a", "b", "c"]
    assert [turn["model"] for turn in turns(option, load(user("q"), say("a")))] == [None]
    assert turns(prompt("q"), option)[0]["model"] == "c"
    opened[1]["result"]["configOptions"] = options("outranks")
    assert session(opened)["model"] == "outranks"


def test_a_permission_keeps_what_was_proposed_and_when_it_was_answered():
    change = {"type": "diff", "path": "/a", "newText": "x"}
    state = timed(prompt("q"), permission(content=[change]), allow(), tool_update("c", content=[]), allow())
    tool, asked = export(state)["sessions"][0]["turns"][0]["items"]
    assert (tool["content"], asked["content"][0]["new_text"], tool["line"], tool["time"]) == ([], "x", 2, 101)
    assert (asked["request_id"], asked["time"], asked["answered_at"]) == ("r", 101, 102)


def test_an_answer_goes_only_to_a_question_of_its_kind():
    state = replay(events(say("a"), allow("e")), timeline(FORM))
    assert (state.sessions[0].turns[0].items[0].action, state.sessions[0].turns[0].items[0].request_id) == (
        None,
        "e",
    )


def test_work_after_a_replayed_turn_that_had_finished_is_a_new_turn():
    assert briefs(V2, REPLAY, user("q", "u"), work("a"), result("r"), work("b")) == [["a"], ["b"]]


@pytest.mark.parametrize(("snapshot", "expected"), [("idle", [["a"], ["b"]]), ("running", [["a", "b"]])])
def test_the_state_after_a_replay_tells_whether_its_last_turn_goes_on(snapshot, expected):
    history = [REPLAY, user("q", "u"), say("a", "m"), update("replay_complete")]
    assert briefs(V2, history, state_update(snapshot), result("r"), work("b")) == expected


def test_a_retry_is_still_known_for_one_after_a_load():
    start = [*V2, keyed(1), result(1, messageId="u"), *work("a"), keyed(2)]
    start += [REPLAY, user("q", "u"), result("r")]
    assert turns(start, error(2)) == turns(start)


def test_a_doubt_from_within_a_load_is_reported():
    (doubt,) = timeline(load(user("go"), update("subagent_update", sessionId="s1"))).diagnostics
    assert (doubt.code, doubt.line) == ("subagent-cycle", 3)


def test_a_restart_ends_the_background_work_of_an_earlier_turn():
    listed = {"background": [{"toolCallId": "c"}]}
    start = [*V2, prompt("q"), tool_update("c"), state_update("running", **listed)]
    start += [state_update("idle", "end_turn", **listed)]
    assert (briefs(start), briefs(start, V2)) == ([["c:pending"]], [["c:unfinished"]])


def test_a_restored_state_forgets_its_request_ids_at_a_restart():
    restarted = replay(events(handshake()), timeline(prompt("q")))
    assert replay([PromptEnded("s1", 1, "refusal")], restarted).sessions[0].turns[0].stop_reason is None
    retried = timeline(V2, keyed(1), result(1, messageId="u"), work("a"), keyed(2))
    assert replay(events(V2, prompt("r", id=2), error(2)), retried).sessions[0].turns[1].error


def test_a_restart_settles_questions_whose_ids_are_numbers_and_strings():
    before = timeline(prompt("q"), permission(5), permission("r"))
    _, *questions = replay(events(handshake()), before).sessions[0].turns[0].items
    assert [each.outcome for each in questions] == ["unanswered"] * 2


def test_a_restarted_agent_that_gives_a_new_session_the_old_id_may_reuse_message_ids():
    run = [*handshake(), *new_session(), prompt("go"), say("a", "m1"), stop()]
    assert briefs(run, run) == [["a"], ["a"]]
