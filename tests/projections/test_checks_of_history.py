"""History that a read or a fork sends is not checked as live traffic."""

import pytest
from helpers import RECORDINGS, V2, needs_shared, run, save, state_update

from acp_timeline import check, read
from acp_timeline.testing.wire import (
    cancel,
    events,
    handshake,
    new_session,
    prompt,
    request,
    result,
    say,
    stop,
    tool_call,
    update,
    user,
)

READ = request("_session/read", 7, sessionId="s1", cwd="/w")
FORK, FORKED = request("session/fork", 7, sessionId="s1", cwd="/w"), result(7, sessionId="s2")
HISTORY, COMPLETE = [user("q", "u"), say("a", "m")], update("replay_complete")


def codes(*messages):
    return [each.code for each in check(events(*messages), ignore=["custom-name"])]


def in_fork(*messages):
    return [{**each, "params": {**each["params"], "sessionId": "s2"}} for each in messages]


def test_a_read_after_a_cancelled_turn_is_no_late_output():
    cancelled = [*handshake(), *new_session(), prompt("q"), say("a", "m"), cancel(), stop("cancelled")]
    assert codes(*cancelled, READ, *HISTORY, tool_call("c"), result(7)) == []
    assert "late-update" in codes(*cancelled, READ, *HISTORY, result(7), say("more", "n"))


def test_a_v2_read_may_mark_the_end_of_its_history_but_only_before_its_answer():
    assert codes(*V2, READ, *HISTORY, COMPLETE, result(7)) == codes(*V2, READ, *HISTORY, result(7)) == []
    assert codes(*V2, READ, *HISTORY, result(7), COMPLETE) == ["replay-marker"]


def test_a_read_during_a_resume_is_not_the_resumes_history():
    resume = request("session/resume", 8, sessionId="s1", cwd="/w")
    assert codes(*V2, resume, READ, *HISTORY, result(7), state_update("idle"), result(8)) == []


def test_a_fork_may_send_its_history_before_its_answer():
    history = in_fork(*HISTORY, tool_call("c", status="completed"), user("again", "v"))
    assert codes(*handshake(), *new_session(), FORK, *history, FORKED) == []
    assert codes(*V2, *new_session(), FORK, *in_fork(*HISTORY, COMPLETE), FORKED) == []
    assert codes(*V2, *new_session(), FORK, COMPLETE, FORKED) == ["replay-marker"]


def test_two_windows_of_a_folder_keep_their_request_ids_apart(tmp_path):
    for window in (0, 1):
        messages = [*handshake(), *new_session(), prompt("q"), say("a"), stop()]
        lines = [{"ts": 1.8e12 + 1000 * place + window, "msg": each} for place, each in enumerate(messages)]
        save(tmp_path / f"{window}.jsonl", lines)
    assert check(read(tmp_path)) == []
    (tmp_path / "settings.json").write_text("{}")
    assert run("check", tmp_path).returncode == 0


@needs_shared
@pytest.mark.parametrize(
    "name", ["claude-failure", "claude-fork", "codex-fork-v2", "codex-subagent", "opencode-fork"]
)
def test_real_reads_and_forks_pass(name):
    paths = list((RECORDINGS / f"folders/back-{name}").iterdir())
    assert paths and [each for path in paths for each in check(read(path), ignore=["custom-name"])] == []


def test_flawed_history_has_the_same_findings_in_a_load_a_read_and_a_fork():
    start, load = handshake(agent={"loadSession": True}), {**READ, "method": "session/load"}
    load["params"] = {**READ["params"], "mcpServers": []}
    history = [*HISTORY, tool_call("c"), update("notice", severity="info", title="x")]
    found = codes(*start, load, *history, result(7))
    assert "notice-in-replay" in found and codes(*start, READ, *history, result(7)) == found
    assert codes(*start, *new_session(), FORK, *in_fork(*history), FORKED) == found
