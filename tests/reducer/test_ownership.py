"""The reducer writes down which turn owns a run, a logged call and a cost."""

import pytest
from helpers import V2, session
from reloading import child, run_of, spent

from acp_timeline import reduce, replay
from acp_timeline.events import Cost, TurnsLeftOut
from acp_timeline.reducer.family import with_subagents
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
    timeline,
    update,
    user,
)


def read_file(id):
    return request("fs/read_text_file", id, sessionId="s1", path="/w/a")


def test_each_run_goes_with_the_turn_that_it_worked_for():
    state = timeline(
        prompt("one"), run_of("kid", "a"), run_of("kid", "b"), stop(), prompt("two"), run_of("kid", "c")
    )
    parent = state.session("s1")
    found = [with_subagents(state, parent, [turn])["kid"] for turn in parent.turns]
    assert [[run.items[0].text for run in runs] for runs in found] == [["a", "b"], ["c"]]
    assert [[item.session_id for item in turn.items] for turn in parent.turns] == [["kid"], ["kid"]]


def test_a_later_run_gets_a_pointer_of_its_own_and_leaves_the_earlier_outcome():
    first = [child("kid", "running"), say("a", session="kid"), child("kid", "idle", stopReason="error")]
    task = user("again", session="kid")
    for again in (task, child("kid", "running")):
        found = session(prompt("one"), first, stop(), prompt("two"), again)["turns"]
        assert [turn["items"][0]["outcome"] for turn in found] == ["failed", None]
    assert found[1]["items"][0]["state"] == {"state": "running"}
    assert (
        session(prompt("one"), first, stop(), prompt("two"), child("kid", "idle"))["turns"][1]["items"] == []
    )


@pytest.mark.parametrize(
    ("before", "expected"),
    [([], 2), ([say("a", session="kid")], None), (load(session="kid"), None)],
    ids=["new", "seen at work", "loaded"],
)
def test_only_a_subagent_that_begins_here_is_known_to_have_cost_nothing(before, expected):
    (turn,) = (
        timeline(before, prompt("go"), child("kid", "running"), spent(2, session="kid")).session("kid").turns
    )
    assert (turn.cost and turn.cost.amount) == expected


def test_a_subagent_is_of_its_parents_agent():
    assert timeline(V2, prompt("go"), child("kid", "running")).session("kid").turns[0].agent.name == "demo"


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (spent(3), Cost(1, "USD")),
        (spent(2), Cost(0, "USD")),
        (spent(1), None),
        (spent(3, "EUR"), None),
    ],
)
def test_a_total_goes_on_unless_it_falls_or_changes_its_currency(second, expected):
    quiet = update("usage_update", used=2, size=9)
    state = timeline(new_session(), prompt("one"), spent(2), quiet, stop(), prompt("two"), second)
    assert state.sessions[0].turns[1].cost == expected


def test_a_cut_gives_the_total_that_it_left_out_and_a_sum_has_no_noise():
    state = reduce(timeline(new_session()), TurnsLeftOut("s1", Cost(0.1, "USD")))
    assert replay(events(prompt("go"), spent(0.30000000004)), state).sessions[0].turns[0].cost.amount == 0.2


def test_a_new_session_under_an_old_id_costs_from_nothing():
    turns = (
        timeline(new_session(), prompt("a"), spent(1), stop(), new_session(), prompt("b"), spent(3))
        .sessions[0]
        .turns
    )
    assert [turn.cost.amount for turn in turns] == [1, 3]


def test_notices_and_extensions_name_their_turn_and_keep_no_copy_of_the_wire():
    held = timeline(prompt("go"), update("notice", severity="info", title="N"), update("_x")).sessions[0]
    assert [(each.turn_id, each.sent) for each in (*held.notices, *held.extensions)] == [("g0-t0", None)] * 2


def test_an_answer_finds_its_request_among_later_ones_and_only_a_failed_read_keeps_it():
    failed_mode = [request("session/set_mode", 9, sessionId="s1", modeId="x"), error(9)]
    traffic = [
        prompt("one"),
        read_file(7),
        stop(),
        prompt("two"),
        read_file(8),
        result(8, content=""),
        error(7),
        failed_mode,
    ]
    answers = [each for each in timeline(*traffic).sessions[0].activity if hasattr(each, "request")]
    assert [(each.turn_id, each.request is not None) for each in answers] == [
        ("g0-t1", False),
        ("g0-t0", True),
        ("g0-t1", False),
    ]


def test_a_restart_leaves_a_turn_that_ended_without_its_answer_and_sessions_that_have_not_changed():
    done = request("_x.ai/session/prompt_complete", sessionId="s1")
    gone = request("_acp_timeline/disconnected")
    state = timeline(prompt("go"), say("a"), done, gone)
    assert not state.sessions[0].turns[0].cut_off
    assert replay(events(gone), state).sessions[0] is state.sessions[0]
