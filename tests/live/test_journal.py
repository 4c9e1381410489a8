"""A store with a journal, and its checkpoints."""

import asyncio
import gzip
import json
import pickle
import signal
import stat
import subprocess
import sys

import pytest
from helpers import EXAMPLES, allow, as_lines, permission, read_lines, run

from acp_timeline import Attachment, Decoder, InputError, MediaSupplement, export, read, replay
from acp_timeline.live import OpenClawCoordinator, Store, checkpoint, state_json
from acp_timeline.projections import attachments
from acp_timeline.testing.wire import (
    handshake,
    prompt,
    request,
    result,
    say,
    stop,
    tool_call,
    tool_update,
    user,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "chat.jsonl"


def fill(path, *messages):
    with Store.open(path) as store:
        for message in messages:
            store.feed(message)
    return store.state


def texts(state):
    return [item.text for session in state.sessions for turn in session.turns for item in turn.items]


def python(code, *arguments, **options):
    code = f"import json, sys\nfrom acp_timeline.live import Store\n{code}"
    return subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, **options
    )


def test_each_message_is_in_the_file_when_feed_returns(path):
    with Store.open(path, clock=lambda: 1_800_000_000.0004) as store:
        store.feed(prompt("q"), "client")
        store.feed(say("\ud83c"))
        assert read_lines(path) == [
            {"ts": 1_800_000_000_000, "dir": "client", "msg": prompt("q")},
            {"ts": 1_800_000_000_000, "dir": None, "msg": say("\ud83c")},
        ]
        assert replay(read(path)) == store.state


@pytest.mark.parametrize("has_checkpoint", [False, True])
def test_opening_restores_the_version_and_the_open_requests(path, has_checkpoint):
    fill(path, *handshake(2), prompt("q"), tool_update("c", title="T"), permission())
    if not has_checkpoint:
        path.with_name("chat.jsonl.checkpoint").unlink()
    tool, asked = fill(path, allow(), tool_update("c", title=None)).sessions[0].turns[0].items
    assert (tool.title, asked.outcome) == (None, "selected")


def test_secrets_are_masked_and_every_file_is_private(path):
    server = {"name": "m", "env": [{"name": "KEY", "value": "hunter1"}]}
    opening = request("session/new", 1, cwd="/w", mcpServers=[server])
    fill(path, opening, request("authenticate", 2, methodId="key", _meta={"key": "hunter2"}))
    fill(path, result(2, token="hunter3"))
    assert server["env"][0]["value"] == "hunter1"
    for file in path.parent.iterdir():
        assert (b"hunter" in file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (False, 0o600)


def test_dispatched_events_are_not_kept(path):
    with Store.open(path) as store:
        store.feed(prompt("q"))
        store.dispatch(MediaSupplement("s1", "g0-t0", "e", 0, [Attachment("/w/a.pdf")]))
        store.feed(say("a"))
        assert store.state.sessions[0].turns[0].supplements
    assert fill(path) == replay(read(path)) != store.state and texts(fill(path)) == ["a"]


def test_a_coordinator_recovers_the_files_again(path, tmp_path):
    fill(path, *read_lines(EXAMPLES / "openclaw.jsonl"))

    async def records(_key):
        return read_lines(EXAMPLES / "transcript.jsonl")

    async def main():
        with Store.open(path) as store:
            async with OpenClawCoordinator(store, records) as coordinator:
                await coordinator.wait()
        return [file.name for turn in store.state.sessions[0].turns for file in attachments(turn)]

    assert len(names := asyncio.run(main())) == 5 and "summary.txt" in names


def test_a_torn_last_line_costs_only_itself(path):
    fill(path, prompt("q"), say("a"))
    with path.open("a") as file:
        file.write('{"ts":1,"dir":"agent","msg":{"jsonrpc":"2.0","meth')
    state = fill(path, say("b"), stop())
    assert (texts(state), [(each.code, each.line) for each in state.diagnostics]) == (
        ["ab"],
        [("broken-line", 3)],
    )
    assert state == replay(read(path)) == fill(path) and state.sessions[0].turns[0].ended


def test_a_kill_loses_nothing(path):
    code = "store = Store.open(sys.argv[1])\nfor _ in range(7): store.feed(json.loads(sys.argv[2]))\n"
    code += "store.checkpoint()\nstore.feed(json.loads(sys.argv[2]))\nimport os; os.kill(os.getpid(), 9)"
    assert python(code, path, json.dumps(say("x"))).returncode == -signal.SIGKILL
    assert texts(fill(path)) == ["x" * 8]


def test_a_second_writer_is_refused_until_the_first_closes(path):
    with Store.open(path) as store:
        with pytest.raises(InputError, match="another store or recorder has it open"):
            Store.open(path)
        assert "another store" in python("Store.open(sys.argv[1])", path).stderr
    with pytest.raises(ValueError, match="closed"):
        store.feed(say("a"))
    assert texts(fill(path, say("b"))) == ["b"]


def test_a_full_disk_raises_and_leaves_the_state_and_the_file_in_agreement(path):
    code = """import resource
from acp_timeline import read, replay
from acp_timeline.testing.wire import prompt, say, stop
with Store.open(sys.argv[1]) as store:
    store.feed(prompt("q"))
    resource.setrlimit(resource.RLIMIT_FSIZE, (400, -1))
    for message in (say("lost" * 200), stop(usage={"pad": "x" * 900}), stop()):
        try:
            store.feed(message)
        except OSError:
            print("full")
        print(replay(read(sys.argv[1])) == store.state)
print(store.state.sessions[0].turns[0].stop_reason)"""
    done = python(code, path)
    assert done.stdout.split() == ["full", "True", "full", "True", "True", "end_turn"], done.stderr
    assert "no checkpoint was saved" in done.stderr and not list(path.parent.glob(".*"))


@pytest.mark.parametrize(
    "content", [gzip.compress(b"{}", mtime=0), "{}".encode("utf-16"), b"[\n]", b'{\n "a": 1\n}', b"notes\n"]
)
def test_a_file_that_is_no_journal_is_left_alone(path, content):
    path.write_bytes(content)
    with pytest.raises(InputError, match="not a journal"):
        Store.open(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (content, [path])


def test_a_clock_that_began_lately_keeps_its_unit(path):
    with Store.open(path, clock=iter([5000.0, 5002.5]).__next__) as store:
        store.feed(prompt("q"))
        store.feed(stop())
    assert export(store.state)["sessions"][0]["turns"][0]["duration"] == 2.5


def test_repeated_chunks_open_as_they_were_fed(path):
    state = fill(path, *map(say, "aabbccdd"))
    checkpoint.checkpoint_of(path).unlink()
    assert fill(path).diagnostics == state.diagnostics


def test_another_tools_lines_can_be_gone_on_from(path):
    path.write_text(as_lines(prompt("q"), say("a")).replace("\n", "\r\n"), encoding="utf-8-sig", newline="")
    assert fill(path, say("b")) == fill(path) == replay(read(path))


@pytest.mark.parametrize(
    "harm", ["damaged", "empty", "a pickle", "another release", "other bytes", "a shorter journal"]
)
def test_a_checkpoint_that_does_not_fit_is_passed_over(path, harm, monkeypatch):
    fill(path, say("aaaa"), say("cc"))
    cache = path.with_name("chat.jsonl.checkpoint")
    if harm == "another release":
        cache.write_bytes(cache.read_bytes().replace(checkpoint._code().encode(), b"0" * 32))
    elif harm in ("other bytes", "a shorter journal"):
        text = path.read_text()
        path.write_text(text.replace("aaaa", "bbbb") if harm == "other bytes" else text.splitlines(True)[0])
    else:
        damaged = cache.read_bytes().replace(b"aaaa", b"zzzz")
        cache.write_bytes({"damaged": damaged, "empty": b"", "a pickle": pickle.dumps(1)}[harm])
    assert checkpoint.restore(path, Decoder())[1].saved_size == 0
    assert fill(path) == replay(read(path))


def test_a_checkpoint_spares_the_lines_before_it_and_holds_long_histories(path):
    turns = [each for n in range(600) for each in (prompt(f"q{n}", id=n), tool_call(f"c{n}"), stop(id=n))]
    size = (fill(path, *turns), path.stat().st_size)[1]
    with path.open("a") as file:
        file.write(as_lines({"ts": 1, "dir": "agent", "msg": tool_update("c3", status="failed")}))
    snapshot, position = checkpoint.restore(path, Decoder())
    assert (position.saved_size, position.lines, snapshot.state) == (size, 1801, replay(read(path)))
    state = fill(path, *handshake(), user("more"))
    assert export(fill(path)) == export(state) == export(replay(read(path)))
    assert (pickle.loads(pickle.dumps(fill(path))), hash(fill(path))) == (state, hash(state))


def test_last_shows_the_newest_turns_with_or_without_a_checkpoint(path):
    fill(
        path,
        *(
            each
            for n in range(5)
            for each in (prompt(f"question {n}", id=n, session=f"s{n % 2}"), stop(id=n))
        ),
    )
    shown = run("replay", path, "--last", 2).stdout
    assert [n for n in range(5) if f"question {n}" in shown] == [3, 4] and "── 3 " in shown
    path.with_name("chat.jsonl.checkpoint").unlink()
    assert run("replay", path, "--last", 2).stdout == shown


def test_only_a_journal_has_checkpoints():
    with pytest.raises(ValueError, match=r"Store\.open"):
        Store().checkpoint()


@pytest.mark.parametrize("name", ["live.checkpoint:Position", "events.json_values:dig", "events.base:Enum"])
def test_a_checkpoint_can_name_only_the_cores_records(name):
    with pytest.raises(TypeError, match="cannot hold"):
        state_json.load(json.dumps({"": name}))
