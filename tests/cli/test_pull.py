import json
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import COMMAND, ROOT, read_lines, run

from acp_timeline import check, read, replay

HARMLESS, UNKNOWN = {"reads": False, "name": "OpenCode"}, {"reads": False}


def agent(**plan):
    return [sys.executable, ROOT / "tests/cli/remembering_agent.py", json.dumps(plan)]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "in" / "here"


@pytest.fixture
def pull(tmp_path, folder):
    """The result also has `calls`: the methods that the agent got, other than for its list."""

    def pull(*flags, **plan):
        (log := tmp_path / "log").write_text("")
        done = run("pull", "-o", folder, *flags, "--", *agent(log=str(log), **plan))
        done.calls = [
            each["method"] for each in read_lines(log) if each.get("method") not in (None, "session/list")
        ]
        log.unlink()
        return done

    return pull


def prompts(folder):
    """Each file holds one session."""
    sessions = (session for path in folder.iterdir() for (session,) in [replay(read(path)).sessions])
    return {each.id: [turn.prompt.text for turn in each.turns if turn.prompt] for each in sessions}


def contents(folder):
    return b"".join(path.read_bytes() for path in sorted(folder.iterdir()))


@pytest.mark.parametrize("plan", [{}, {"version": 2}, HARMLESS, HARMLESS | {"version": 2}], ids=str)
def test_each_session_of_each_page_gets_a_private_file_inside_the_folder(tmp_path, folder, pull, plan):
    sessions = {"a": ["one", "two"], "A": ["three"], "../../b": ["four \ud83c"], "asks": ["five"]}
    done = pull(sessions=sessions, **plan)
    assert (done.returncode, prompts(folder)) == (0, sessions) and "4/4" in done.stderr
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {(path.parent, stat.S_IMODE(path.stat().st_mode)) for path in files} == {(folder, 0o600)}
    assert sum("On asks" in path.read_text() for path in files) == 1
    assert {replay(read(path)).sessions[0].title for path in files} == {f"On {name}" for name in sessions}


def test_an_agent_that_can_be_read_is_never_loaded_and_sends_its_subagents(folder, pull):
    done = pull("--load", sessions={"parent": ["one"]})
    (path,) = folder.iterdir()
    parent, child = replay(read(path)).sessions
    assert (done.calls, child.parent_id) == (["initialize", "_session/read"], "parent")
    assert (parent.turns[0].replayed, check(read(path))) == (True, [])


def test_a_load_that_is_not_known_to_be_harmless_needs_consent(folder, pull):
    done = pull(sessions={"a": ["one"]}, **UNKNOWN)
    assert (done.returncode, done.calls, folder.exists()) == (2, ["initialize"], False)
    assert "--load" in done.stderr and "delete old sessions" in done.stderr


def test_a_session_that_starts_working_is_cancelled_but_late_history_is_not(folder, pull):
    sessions = {"works": ["one"], "late": ["two", "three"]}
    done = pull("--load", sessions=sessions, **UNKNOWN)
    assert done.calls[1:] == [f"session/{each}" for each in ("load", "cancel", "close", "load", "close")]
    assert (prompts(folder), done.stderr.count("started working")) == (sessions, 1)
    assert "session works: " in done.stderr


def test_an_agent_that_ignores_the_cancel_is_stopped(folder, pull):
    done = pull("--load", sessions={"never stops": ["one"], "b": ["two"]}, **UNKNOWN)
    assert (done.returncode, prompts(folder)) == (2, {"b": ["two"]}) and "went on working" in done.stderr


def test_an_agent_that_cannot_close_a_session_is_restarted(pull):
    able = {"loadSession": True, "sessionCapabilities": {"list": {}}}
    done = pull("--load", sessions={"a": ["one"], "b": ["two"]}, able=able, **UNKNOWN)
    assert done.calls == ["initialize", "session/load"] * 2


def test_a_session_that_fails_dies_hangs_or_floods_costs_only_itself(folder, pull):
    names = ("fails", "dies", "hangs", "floods", "a", "dies later", "b")
    done = pull("--timeout", 3, sessions={name: [name] for name in names})
    assert (done.returncode, sorted(prompts(folder))) == (2, ["a", "b", "dies later"])
    assert [done.stderr.count(cause) for cause in ("broken", "out of luck", "no answer in 3 s")] == [1, 1, 2]


def test_a_pull_only_adds_and_only_when_the_session_has_changed(folder, pull):
    saved = []
    for history in (["one", "two"], ["one", "two"], ["summary", "three"], ["summary", "three"]):
        pull("--session", "abc", sessions={"abc": history, "other": ["x"]}, date=str(len(saved)))
        saved.append(contents(folder))
    assert saved[0] == saved[1] != saved[2] == saved[3] and saved[2].startswith(saved[1])
    assert prompts(folder) == {"abc": ["one", "two", "summary", "three"]}


def test_a_session_is_loaded_again_if_its_date_changed_or_its_pull_was_cut_off(folder, pull):
    def loads(date, history):
        return pull(sessions={"a": history}, date=date, **HARMLESS).calls.count("session/load")

    assert [loads("Mon", ["one"]), loads("Mon", ["one"]), loads("Tue", ["one", "two"])] == [1, 0, 1]
    (path,) = folder.iterdir()
    path.write_bytes(path.read_bytes()[:-20])
    assert [loads("Tue", ["one", "two"]), loads("Tue", ["one", "two"])] == [1, 0]
    assert prompts(folder) == {"a": ["one", "two"]}


@pytest.mark.parametrize(("count", "page", "warns"), [(100, 100, True), (100, 50, False), (99, 100, False)])
def test_a_list_that_stops_at_100_gets_a_warning(pull, count, page, warns):
    done = pull(sessions={f"s{number}": [] for number in range(count)}, page=page)
    assert (done.returncode, "limit" in done.stderr) == (0, warns)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_stopped_pull_stops_the_agent_and_its_children(tmp_path, folder, number):
    def is_alive(pid):
        try:
            return "zombie" not in Path(f"/proc/{pid}/status").read_text()
        except OSError:
            return False

    (log := tmp_path / "log").touch()
    command = [*COMMAND, "pull", "-o", folder, "--", *agent(sessions={"hangs": []}, log=str(log))]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        while "pids" not in log.read_text():
            assert process.poll() is None
            time.sleep(0.1)
        process.send_signal(number)
        assert process.wait(20) == 128 + number
    time.sleep(0.5)
    assert [is_alive(pid) for pid in read_lines(log)[-1]["pids"]] == [False, False]


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ({"able": {}, "reads": False}, "cannot load"),
        ({"able": {"loadSession": True}}, "cannot list"),
        ({"locked": True}, "wants a login"),
    ],
)
def test_an_agent_that_cannot_be_pulled_gets_one_line(folder, pull, plan, cause):
    done = pull(**plan)
    assert (done.returncode, done.stderr.count("\n"), folder.exists()) == (2, 1, False)
    assert cause in done.stderr


def test_play_answers_a_read_with_the_recorded_history(tmp_path, folder, pull):
    pull(sessions={"a": ["one", "two"]})
    done = run("pull", "-o", tmp_path / "again", "--", *COMMAND, "play", *folder.iterdir())
    assert (done.returncode, prompts(tmp_path / "again")) == (0, {"a": ["one", "two"]})
