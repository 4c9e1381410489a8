"""A session's status, a lost connection, and what the client still owes."""

import sys

import pytest
from helpers import ROOT, V2, allow, as_lines, permission, read_lines, run, save, state_update

from acp_timeline import check, export, read, replay
from acp_timeline.projections import listed_sessions, open_permissions, open_requests, session_status
from acp_timeline.testing import wire
from acp_timeline.testing.wire import cancel, prompt, request, result, say, stop, timeline, tool_call, user

GONE = request("_acp_timeline/disconnected")
ASKING = [*wire.handshake(), *wire.new_session(), prompt("go"), tool_call("c"), permission()]
AT_WORK_IN_V2 = [*V2, *wire.new_session(), prompt("go"), result(1, messageId="m"), state_update("running")]


def status(*messages):
    return session_status(timeline(*messages).sessions[0])


def listing(id, *names, **params):
    sessions = [{"sessionId": name, "cwd": params.get("cwd", "/w"), "title": name.upper()} for name in names]
    return [request("session/list", id, **params), result(id, sessions=sessions)]


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (ASKING[:4], "idle"),
        (ASKING[:5], "running"),
        (ASKING, "waiting"),
        ([*ASKING, allow()], "running"),
        ([*ASKING, cancel()], "running"),
        ([*ASKING, stop()], "idle"),
        ([*ASKING, GONE], "idle"),
        ([*ASKING, request("session/delete", 2, sessionId="s1"), result(2)], "closed"),
        (AT_WORK_IN_V2, "running"),
        ([*AT_WORK_IN_V2, state_update("requires_action")], "waiting"),
        ([*AT_WORK_IN_V2, state_update("idle", "end_turn")], "idle"),
        ([*AT_WORK_IN_V2, state_update("requires_action"), GONE], "idle"),
        (wire.load(user("go"), say("a"))[:-1], "running"),
        ([*wire.load(user("go"), say("a"))[:-1], GONE], "idle"),
    ],
)
def test_a_sessions_status(messages, expected):
    assert status(messages) == expected


def test_after_a_cancel_the_client_can_tell_what_it_must_still_answer():
    child = wire.update("subagent_update", sessionId="kid", state={"state": "running"})
    form = request("elicitation/create", "e", sessionId="kid", mode="form", message="Name?")
    state = timeline(ASKING, child, form, cancel())
    assert [each.request_id for each in open_requests(state, "s1")] == ["r", "e"]
    assert [each.request_id for each in open_permissions(state.session("s1"))] == ["r"]
    answered = timeline(ASKING, cancel(), result("r", outcome={"outcome": "cancelled"}))
    assert open_requests(answered, "s1") == open_requests(timeline(ASKING, GONE), "s1") == []


def test_the_list_of_sessions_follows_pages_folders_deletions_and_new_titles():
    def names(*messages):
        return [each.title for each in listed_sessions(timeline(*messages))]

    pages = [*listing(1, "a", "s1"), *listing(2, "c", cursor="next")]
    assert names(pages) == ["A", "S1", "C"]
    assert names(pages, listing(3, "c")) == ["C"]
    assert names(pages, listing(3, "d", cwd="/other")) == ["A", "S1", "C", "D"]
    assert names(pages, wire.update("session_info_update", title="New")) == ["A", "New", "C"]
    deleted = [request("session/delete", 3, sessionId="a"), result(3)]
    assert names(pages, deleted) == ["S1", "C"] and not timeline(pages, deleted).sessions


@pytest.mark.parametrize("messages", [ASKING, [*ASKING, cancel()], AT_WORK_IN_V2])
def test_a_lost_connection_hides_no_finding_and_adds_none(messages):
    assert check(wire.events(messages, GONE)) == check(wire.events(messages)) != []


def test_record_notes_that_its_agent_died_and_a_cut_keeps_that(tmp_path):
    agent = [sys.executable, ROOT / "tests/live/asking_agent.py", "s1"]
    run("record", "-o", tmp_path / "a.jsonl", "--", *agent, input=as_lines(ASKING[:5:2]))
    assert read_lines(tmp_path / "a.jsonl")[-1]["msg"] == GONE | {"params": {"exitCode": 0}}
    run("cut", tmp_path / "a.jsonl", "--turns", 1, "-o", tmp_path / "b.jsonl")
    for name in ("a.jsonl", "b.jsonl"):
        (turn,) = export(replay(read(tmp_path / name)))["sessions"][0]["turns"]
        assert (turn["cut_off"], turn["items"][-1]["outcome"]) == (True, "unanswered")


def test_play_passes_over_our_own_notes(tmp_path):
    path = save(tmp_path / "a.jsonl", prompt("go"), say("a"), request("_acp_timeline/later"), stop(), GONE)
    assert run("play", path, input=as_lines(prompt("go"))).stdout.count("\n") == 2
