"""Input that is too large, files that change, and writing that loses nothing."""

import os
import resource
import shutil
import signal
import stat
import subprocess
import time

import pytest
from helpers import COMMAND, EXAMPLES, as_lines, run, save

from acp_timeline.testing.wire import prompt, say, stop, tool_call


def limited(kind, size):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (size, size))}


@pytest.fixture
def chat(tmp_path):
    return save(tmp_path / "chat.jsonl", prompt("q"), say("word " * 9000), stop())


def test_a_failed_write_keeps_the_old_file_and_names_it(chat):
    (old := chat.with_name("out.html")).write_text("old")
    done = run("replay", chat, "-o", old, **limited(resource.RLIMIT_FSIZE, 8192))
    assert (done.returncode, "out.html" in done.stderr, old.read_text()) == (2, True, "old")
    assert sorted(each.name for each in chat.parent.iterdir()) == ["chat.jsonl", "out.html"]


def test_output_expands_the_home_folder_and_keeps_a_files_mode_and_its_link(chat):
    (real := chat.with_name("real.md")).touch(0o640)
    chat.with_name("link.md").symlink_to(real)
    assert run("replay", chat, "-o", "~/link.md", env=os.environ | {"HOME": str(chat.parent)}).returncode == 0
    assert ("word word" in real.read_text(), stat.S_IMODE(real.stat().st_mode)) == (True, 0o640)
    assert "word word" in run("replay", chat, "-o", "/dev/stdout").stdout


def test_output_never_replaces_an_input(chat, tmp_path):
    (store := tmp_path / "state/agents/main/sessions").mkdir(parents=True)
    (store / "sessions.json").write_text("{}")
    before = chat.read_bytes()
    with chat.open() as stdin:
        attempts = [run("replay", "-", "-o", chat, stdin=stdin)]
    for transcript in (tmp_path / "state", store / "sessions.json"):
        attempts.append(run("replay", chat, "--transcript", transcript, "-o", store / "any.jsonl"))
    assert [(done.returncode, "input" in done.stderr) for done in attempts] == [(2, True)] * 3
    assert (chat.read_bytes(), [each.name for each in store.iterdir()]) == (before, ["sessions.json"])


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_short_write_to_stdout_is_an_error(chat, unbuffered):
    with chat.with_name("out").open("w") as out:
        done = subprocess.run(
            [*COMMAND, "replay", chat],
            stdout=out,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            **limited(resource.RLIMIT_FSIZE, 8192),
        )
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


def test_running_out_of_memory_gives_one_line_and_stats_goes_on(chat):
    huge = chat.with_name("huge.jsonl")
    huge.write_text(as_lines(tool_call("c", rawInput="@")).replace('"@"', "[" + "[]," * 12_000_000 + "[]]"))
    small = limited(resource.RLIMIT_AS, 600 * 2**20)
    for done in (run("replay", huge, **small), stats := run("stats", huge, chat, **small)):
        assert (done.returncode, done.stderr.count("\n"), "out of memory" in done.stderr) == (2, 1, True)
    assert stats.stdout.splitlines()[1].startswith("s1")


def test_an_endless_line_is_reported_while_it_still_goes_on():
    with subprocess.Popen([*COMMAND, "replay", "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdin.write(b"x" * (64 * 2**20 + 2**16))
        child.stdin.flush()
        assert b"line 1 is longer than 64 Mi" in child.stderr.readline()
    done = run("replay", "/dev/zero")
    assert (done.returncode, "no ACP messages" in done.stderr) == (2, True)


def following(path, *flags):
    command = [*COMMAND, "replay", path, "--follow", *flags]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8")


def wait_for(child, words):
    assert any(words in line for line in child.stdout)


@pytest.mark.parametrize("how", ["renamed over", "written anew"])
def test_follow_notices_another_file_in_its_place(tmp_path, how):
    path = save(tmp_path / "chat.jsonl", prompt("first"), say("a\nb"))
    with following(path) as child:
        wait_for(child, "first")
        time.sleep(0.2)
        other = save(tmp_path / "other", prompt("second one, and longer"), say("c\nd"), stop())
        if how == "renamed over":
            other.replace(path)
        else:
            with path.open("r+b") as file:
                file.write(other.read_bytes())
        assert (child.wait(30), "start again" in child.stderr.read()) == (2, True)


def test_follow_shows_files_as_they_are_recovered(tmp_path):
    lines = (EXAMPLES / "openclaw.jsonl").read_text(encoding="utf-8").splitlines(keepends=True)
    cut = next(place for place, line in enumerate(lines) if "Summarise this file" in line)
    (path := tmp_path / "chat.jsonl").write_text("".join(lines[:cut]), encoding="utf-8")
    shutil.copy(EXAMPLES / "transcript.jsonl", tmp_path)
    with following(path, "--transcript", tmp_path / "transcript.jsonl") as child:
        wait_for(child, "recovered from the transcript")
        with path.open("a", encoding="utf-8") as file:
            file.writelines(lines[cut:])
        wait_for(child, "summary.txt")
        child.send_signal(signal.SIGTERM)
