"""After a replay is merged, live traffic still finds its place."""

import pytest
from helpers import V2, allow, permission, session, state_update, turns
from reloading import RESTART, A, B, C, child, live, resent, run_of, spent, story, timed

from acp_timeline import Attachment, MediaSupplement, export, replay
from acp_timeline.projections import session_children
from acp_timeline.reducer.history.reloads import expects_history, original_of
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

ASK, ANSWER = load()
OLDER = load(*resent(A))
COMPLETE = update("replay_complete")


def ids(*traffic):
    return [turn["id"] for turn in turns(*traffic)]


def test_a_running_turn_that_older_history_moves_keeps_its_message_and_its_question():
    traffic = [prompt("go"), tool_call("c"), permission(), say("Hel"), OLDER, say("lo"), allow(), stop()]
    assert story(*traffic) == [A, ("go", "c:unfinished", "permission", "Hello")]
    assert turns(*traffic)[1]["items"][1]["verdict"] == "allowed"


def test_a_prompt_that_waits_keeps_its_place_in_the_queue():
    found = story(prompt("go"), say("a"), prompt("next", id=2), OLDER, stop(), say("b"))
    assert found == [A, ("go", "a"), ("next", "b")]


def test_a_turn_that_steering_started_still_awaits_no_answer():
    steering = [
        request("_session/steering", 9, sessionId="s1", prompt=[text("go")]),
        result(9, outcome="startedNewTurn"),
    ]
    assert story(steering, say("a"), OLDER, prompt("next"), say("b")) == [A, ("go", "a"), ("next", "b")]


def test_a_new_turn_takes_the_next_id_that_the_replay_did_not_use():
    history = [*resent(A), user("a mark"), update("plan_removed", planId="x"), *resent(B, C)]
    assert ids(live(A, B), load(*history), prompt("go")) == ["g0-t0", "g0-t1", "g1-t3", "g1-t4"]


@pytest.mark.parametrize(
    ("named", "expected"), [("m", [("go", "a!"), ("next",)]), ("x", [("go", "a"), ("next", "!")])]
)
def test_a_messages_id_lasts_only_if_the_replay_used_it(named, expected):
    existing = [V2, prompt("go"), result(1, messageId="p"), say("a", "m"), state_update("idle", "end_turn")]
    again = [
        load(user("go", "p"), say("a", named), COMPLETE),
        prompt("next", id=2),
        result(2, messageId="q"),
    ]
    assert story(*existing, *again, say("!", "m")) == expected


def test_the_ids_of_calls_and_of_a_running_turns_messages_last():
    existing = [
        prompt("one"),
        tool_call("c"),
        stop(),
        prompt("go"),
        say("a", "m"),
        update("plan", entries=[]),
    ]
    found = turns(
        *existing,
        load(user("one"), COMPLETE),
        tool_update("c", status="failed"),
        update("agent_message", messageId="m", content=[text("b")]),
    )
    assert (found[0]["items"][0]["status"], [each.get("text") for each in found[1]["items"]]) == (
        "failed",
        ["b", None],
    )


def test_a_prompts_new_id_leads_to_the_held_turn():
    history = load(user("one", "new"), say("First.", "m"), COMPLETE)
    assert story(live(A), V2, history, update("user_message", messageId="new", content=[text("one")])) == [A]


@pytest.mark.parametrize("ending", [ANSWER, error("load"), RESTART])
def test_everything_but_turns_goes_straight_to_the_session(ending):
    news = [
        update("notice", severity="info", title="N"),
        request("fs/read_text_file", 7, sessionId="s1", path="/w/a"),
        update("_x"),
        update("session_info_update", title="T"),
    ]
    found = session(live(A), RESTART, ASK, resent(A), news, resent(B), ending)
    firsts = [found[log][0] for log in ("notices", "activity", "extensions")]
    assert (found["title"], [each.get("turn_id") for each in firsts]) == ("T", [None] * 3)


def test_a_resent_turns_id_leads_to_the_turn_that_it_matched():
    state = timeline(live(A), load(*resent(A, B))).sessions[0]
    assert [original_of(state, name) for name in ("g1-t0", "g1-t1")] == ["g0-t0", "g1-t1"]


def test_what_the_loads_answer_said_outlasts_a_replay_that_goes_on():
    closed = [request("session/close", 5, sessionId="s1"), result(5)]
    ask = request("session/load", "load", sessionId="s1", cwd="/new", _meta={"a": 1})
    found = session(new_session(), live(A, B), closed, ask, resent(A), ANSWER, resent(B), prompt("go"))
    assert (found["cwd"], found["request_meta"], found["closed"], len(found["turns"])) == (
        "/new",
        {"a": 1},
        False,
        3,
    )


def test_a_file_that_is_recovered_during_a_load_still_hides_its_directive():
    reply = ("go", "Here.\nMEDIA:/w/a.pdf")
    *begun, _ = stream = events(live(reply), ASK, resent(reply), ANSWER)
    stream.insert(len(begun) - 3, MediaSupplement("s1", "g0-t0", "e", 0, [Attachment("/w/a.pdf")]))
    assert export(replay(stream))["sessions"][0]["turns"][0]["items"][0]["text"] == "Here."


AT_WORK = [*V2, prompt("go"), result(1, messageId="p"), state_update("running"), say("a", "m")]
REST = state_update("idle", "end_turn")


@pytest.mark.parametrize(("existing", "state"), [(AT_WORK, "running"), ([*AT_WORK, REST], None)])
def test_a_replay_that_tells_no_state_leaves_only_that_of_running_work(existing, state):
    assert session(existing, load(COMPLETE))["state"] == state


@pytest.mark.parametrize(
    ("existing", "history", "expected"),
    [
        (AT_WORK, [user("go", "p"), say("a", "m")], [("go", False)]),
        (
            AT_WORK,
            [user("go", "p"), say("a", "m"), user("other", "q"), say("b", "n")],
            [("go", False), ("other", True)],
        ),
        ([*AT_WORK, *V2], [], [("go", False)]),
        ([*live(A), *AT_WORK, *V2], [], [("one", True), ("go", False)]),
        ([*AT_WORK, REST, *V2], [], [("go", True), (None, False)]),
        ([*AT_WORK, REST, *V2], [user("go", "p"), say("a", "m")], [("go", True), (None, False)]),
        (V2, [], [(None, False)]),
    ],
)
def test_an_agent_that_is_at_work_after_its_replay_has_one_running_turn(existing, history, expected):
    found = turns(existing, load(*history, state_update("running"), COMPLETE))
    assert [(turn["prompt"] and turn["prompt"]["text"], turn["ended"]) for turn in found] == expected


@pytest.mark.parametrize(
    ("existing", "history", "expected"),
    [
        ([prompt("go"), say("a")], [say("b")], [("go", "a", "b")]),
        ([*new_session(), prompt("go")], [say("b"), *resent(A)], [(None, "b"), A, ("go",)]),
        ([*live(A), prompt("go")], resent(A, B), [A, B, ("go",)]),
        ([*live(A), prompt("go")], [*resent(A), user("go"), say("a"), *resent(B)], [A, ("go", "a"), B]),
        (live(A), [*resent(A), user("two")], [A, ("two",)]),
        (live(A), [say("b")], [(None, "b"), A]),
    ],
)
def test_where_new_turns_stand_beside_a_running_one(existing, history, expected):
    assert story(existing, load(*history, COMPLETE)) == expected


def test_a_late_reload_shows_a_new_turn_as_it_grows():
    existing = [*live(A), *load()]
    assert story(existing, resent(A, ("mark", "")), resent(B), say(" More.")) == [A, ("two", "Second. More.")]
    assert story(existing, resent(("one", "Other work."))) == [A, ("one", "Other work.")]


def test_a_late_reload_takes_back_a_turn_that_proves_to_be_an_existing_one():
    existing = [prompt("one"), say("First.", "m"), stop(), *load(), user("ONE?"), think("Hm.")]
    assert [len(story(existing, rest)) for rest in ([], say("First.", "m"))] == [2, 1]


def test_a_load_that_has_resent_all_but_the_last_turn_may_go_on():
    begun = resent(("one", "Fir"))
    assert story(live(A, B), ASK, begun, ANSWER, say("st."), resent(B), prompt("go")) == [A, B, ("go",)]


def test_subagents_show_while_a_first_load_runs_and_join_in_a_later_one():
    def children(*traffic):
        return [each.id for each in session_children(timeline(*traffic), "s1")]

    history = [user("two"), *run_of("kid", "hm")]
    assert children(ASK, history) == children(live(A), load(*resent(A), *history)) == ["kid"]


def test_renamed_subagents_are_paired_by_title_and_never_with_anothers_child():
    theirs = [prompt("x", id=5, session="s2"), *run_of("foreign", "f", of="s2")]
    ours = [
        prompt("go"),
        child("foreign", "idle"),
        *run_of("a", "1", title="A"),
        *run_of("b", "2", title="B"),
        *run_of("c", "3"),
        stop(),
    ]
    history = [
        user("go"),
        *run_of("z", "3", title="Z"),
        *run_of("y", "2", title="B"),
        *run_of("x", "1", title="A"),
    ]
    state = timeline(theirs, ours, RESTART, load(*history))
    assert [state.session(name).id for name in "xyz"] == ["a", "b", "c"]
    again = timeline(
        theirs, ours, RESTART, load(*history), RESTART, ASK, history, say("!", session="x"), ANSWER
    )
    assert [(each.id, len(each.turns)) for each in again.sessions] == [
        (each.id, len(each.turns)) for each in state.sessions
    ]


def test_a_replay_cannot_make_a_session_work_for_its_own_subagent():
    state = timeline(
        prompt("go"), run_of("kid", "hm"), stop(), load(child("s1", "running", of="kid"), session="kid")
    )
    assert ([each.code for each in state.diagnostics], state.session("s1").parent_id) == (
        ["subagent-cycle"],
        None,
    )


def test_a_subagents_own_load_is_merged_before_its_parents_replay_takes_it_over():
    own = load(user("task", session="kid"), say("hm", session="kid"), session="kid", id="k")[:-1]
    state = timeline(own, load(user("go"), child("kid", "idle")))
    assert [(turn.prompt.text, turn.ended) for turn in state.session("kid").turns] == [("task", True)]
    assert not state.session("kid").loading


def test_what_follows_the_end_of_a_replay_is_live_though_the_load_is_not_answered():
    live_work = [state_update("idle"), state_update("running"), say("now", "n"), child("kid", "running")]
    state = timed(V2, load(user("one", "p"), say("First.", "m"), COMPLETE, *live_work))
    (old, new), (run,) = (each.turns for each in state.sessions)
    assert [(turn.replayed, turn.started_at) for turn in (old, new, run)] == [
        (True, None),
        (False, 8),
        (False, 10),
    ]


@pytest.mark.parametrize(
    ("traffic", "expected"),
    [
        (load(*resent(A)), True),
        ([ASK], True),
        ([*load(*resent(A)), COMPLETE], False),
        ([ASK, error("load")], False),
        ([request("session/resume", "r", sessionId="s1"), error("r")], False),
        ([request("session/resume", "r", sessionId="s1"), *load(COMPLETE)], False),
        ([ASK, *resent(A), permission()], True),
        ([ASK, *resent(A), COMPLETE, permission()], False),
        ([*load(), *resent(A), permission()], True),
        ([*load(), *RESTART], False),
    ],
)
def test_when_more_history_may_come(traffic, expected):
    assert expects_history(timeline(RESTART, traffic), "s1") is expected


@pytest.mark.parametrize(
    ("traffic", "expected"),
    [
        ([ASK, *resent(A, B), *RESTART], [False, True]),
        ([ASK, *resent(A, B), COMPLETE, *RESTART], [False, False]),
        ([*load(), *resent(A, B), *RESTART], [False, False]),
    ],
)
def test_only_a_first_load_that_was_not_over_leaves_its_last_turn_cut_off(traffic, expected):
    found = session(traffic)
    assert ([turn["cut_off"] for turn in found["turns"]], found["loading"]) == (expected, False)


def test_a_failed_load_is_over():
    assert session(live(A), ASK, error("load"))["loading"] is False


def test_a_second_late_replay_has_a_generation_of_its_own():
    assert ids(live(A), load(*resent(A, B)), resent(A, B, C), prompt("go")) == [
        "g0-t0",
        "g1-t1",
        "g2-t2",
        "g2-t3",
    ]


def test_an_answer_to_a_prompt_that_we_did_not_see_makes_the_last_turn_live():
    def replayed(*traffic):
        return [turn["replayed"] for turn in turns(*traffic)]

    hello = RESTART[1]
    assert replayed(hello, say(A[1]), stop(), hello, resent(A, B, C), stop(id=2)) == [False, True, False]
    assert replayed(ASK, resent(A), stop(id=2))[0] is True
    assert story(prompt("go"), say("a"), ASK, resent(A), stop()) == [("go", "a")]


def test_with_the_agents_side_alone_a_prompt_that_is_echoed_again_begins_a_replay():
    turn = [user("one", "p"), say("First.", "m")]
    assert story(turn, stop(), turn, result(7)) == [A]
    assert len(story(turn, stop(), user("one", "q"), say("First.", "n"), stop(id=2))) == 2


def test_a_recording_of_the_agents_side_that_begins_with_a_replay():
    option = {"id": "m", "name": "M", "category": "model", "type": "select", "currentValue": "x"}
    history = [
        update("config_option_update", configOptions=[option]),
        say("hi"),
        *resent(A),
        tool_call("c", status="completed"),
        spent(1),
    ]
    _, old, new = timed(history, result(7), say("now"), spent(3)).sessions[0].turns
    assert (old.replayed, old.ended, old.started_at, old.model) == (True, True, None, None)
    assert [(each.time, getattr(each, "ended_at", None)) for each in old.items] == [(None, None)] * 2
    assert (new.replayed, new.cost, new.items[0].text) == (False, None, "now")


@pytest.mark.parametrize(
    "before",
    [
        [say("a")],
        [result(0, sessionId="s1"), *resent(A)],
        [*resent(A), state_update("running")],
        [*resent(A), stop(), *resent(B)],
        [*resent(A), error(1), *resent(B)],
    ],
    ids=["no prompt", "a new session", "at work", "after an end", "after an error"],
)
def test_what_shows_that_such_a_recording_began_live(before):
    found = turns(before, result(7))
    assert not any(turn["replayed"] for turn in found) and not found[-1]["ended"]


def test_prompts_that_wait_take_updates_in_their_order_after_a_move():
    waiting = [prompt("go"), say("a"), prompt("next", id=2)]
    found = story(waiting, load(*resent(A, B)), stop(), say("b"))
    assert found == [A, B, ("go", "a"), ("next", "b")]


def test_one_load_may_end_while_another_goes_on():
    other = load(user("x", session="s2"), session="s2", id="other")
    assert story(live(A), ASK, other, resent(A), ANSWER) == [A]


def test_a_replay_cannot_name_the_session_that_its_subagent_works_for():
    ours = [prompt("go"), *run_of("kid", "hm"), stop()]
    state = timeline(ours, load(child("s1", "running", of="kid"), say("x"), session="kid"))
    assert (state.session("s1").generation, state.session("kid").turns[0].items[-1].text) == (0, "hm")


def test_an_unfinished_late_reload_does_not_double_a_turn_whose_prompt_was_repeated():
    turns = [("go", "First, and more."), ("go", "Second.")]
    assert story(live(*turns), RESTART, load(), resent(("go", "First"))) == turns
