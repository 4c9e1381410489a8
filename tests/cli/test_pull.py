import json
import stat
import sys

import pytest
from helpers import ROOT, run

from acp_timeline import read, replay


def pull(folder, *flags, **plan):
    return run(
        "pull",
        "-o",
        folder,
        *flags,
        "--",
        sys.executable,
        ROOT / "tests/cli/remembering_agent.py",
        json.dumps(plan),
    )


def pulled(folder):
    """Each file holds one session."""
    sessions = (session for path in folder.iterdir() for (session,) in [replay(read(path)).sessions])
    return {each.id: [turn.prompt.text for turn in each.turns if turn.prompt] for each in sessions}


@pytest.mark.parametrize("version", [1, 2])
def test_each_session_of_each_page_gets_a_private_file_inside_the_folder(tmp_path, version):
    sessions = {"a": ["one", "two"], "A": ["three"], "../../b": ["four"], "asks": ["five"]}
    done = pull(folder := tmp_path / "in" / "here", sessions=sessions, version=version)
    assert (done.returncode, pulled(folder)) == (0, sessions) and "4/4" in done.stderr
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {(path.parent, stat.S_IMODE(path.stat().st_mode)) for path in files} == {(folder, 0o600)}
    assert sum("On asks" in path.read_text() for path in files) == 1
    assert {row["title"] for row in json.loads(run("stats", folder, "--format", "json").stdout)} == {
        f"On {name}" for name in sessions
    }


def test_a_replay_that_comes_after_its_answer_goes_to_its_own_session(tmp_path):
    sessions = {"late": ["one", "two"], "b": ["three"]}
    assert pull(tmp_path, sessions=sessions).returncode == 0 and pulled(tmp_path) == sessions


def test_a_session_that_fails_dies_or_hangs_costs_only_itself(tmp_path):
    done = pull(
        tmp_path,
        "--timeout",
        3,
        sessions={name: [name] for name in ("fails", "a", "dies", "b", "hangs", "c")},
    )
    assert (done.returncode, sorted(pulled(tmp_path))) == (2, ["a", "b", "c"])
    assert [cause in done.stderr for cause in ("broken", "out of luck", "no answer in 3 s")] == [True] * 3


def test_pulling_again_doubles_nothing_and_loses_nothing_that_the_agent_forgot(tmp_path):
    for told in (["one", "two"], ["one", "two"], ["two", "three"], ["three"]):
        pull(tmp_path, "--session", "abc", sessions={"abc": told, "other": ["x"]})
    assert pulled(tmp_path) == {"abc": ["one", "two", "three"]}


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ({"able": {}}, "cannot load"),
        ({"able": {"loadSession": True}}, "cannot list"),
        ({"locked": True}, "wants a login"),
    ],
)
def test_an_agent_that_cannot_be_pulled_gets_one_line(tmp_path, plan, cause):
    done = pull(tmp_path / "new", **plan)
    assert (done.returncode, cause in done.stderr, done.stderr.count("\n"), list(tmp_path.iterdir())) == (
        2,
        True,
        1,
        [],
    )
