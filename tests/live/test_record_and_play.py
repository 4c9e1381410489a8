import asyncio
import gzip
import json
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import acp
import pytest
from helpers import COMMAND, EXAMPLES, V2, as_lines, read_lines, run, save, state_update

from acp_timeline import diff, read, replay
from acp_timeline.live import Store, sdk_observer
from acp_timeline.stdio import recorder
from acp_timeline.testing import outline
from acp_timeline.testing.wire import new_session, prompt, request, result, say, stop, tool_call

ECHO = [
    sys.executable,
    "-c",
    "import os\nwhile data := os.read(0, 65536): open(1, 'wb', closefd=False).write(data)",
]
ORIGINAL = EXAMPLES / "opencode.jsonl"


def record(path, data, *flags, agent=ECHO):
    return subprocess.run(
        [*COMMAND, "record", "-o", path, *flags, "--", *agent], input=data, capture_output=True, timeout=60
    )


def start(*arguments):
    return subprocess.Popen([*COMMAND, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


def play(path, *messages):
    return [json.loads(line) for line in run("play", path, input=as_lines(*messages)).stdout.splitlines()]


def test_the_sdks_client_through_record_to_play(tmp_path):
    sent = read_lines(ORIGINAL)
    choices = iter(each["result"] for each in sent if "outcome" in each.get("result", {}))

    class Client:
        async def session_update(self, *_, **__):
            pass

        async def request_permission(self, *_, **__):
            return acp.RequestPermissionResponse.model_validate(next(choices))

        async def write_text_file(self, *_, **__):
            return acp.WriteTextFileResponse()

    async def main():
        store = Store()
        command = [*COMMAND, "record", "-o", str(tmp_path / "new"), "--", *COMMAND, "play", str(ORIGINAL)]
        async with (
            asyncio.timeout(60),
            acp.spawn_agent_process(Client(), *command, observers=[sdk_observer(store)]) as (agent, _),
        ):
            await agent.initialize(protocol_version=1)
            session = await agent.new_session(cwd="/tmp/demo2/workspace", mcp_servers=[])
            for each in sent:
                if each.get("method") == "session/prompt":
                    await agent.prompt(
                        session_id=session.session_id,
                        prompt=acp.PromptRequest.model_validate(each["params"]).prompt,
                    )
        return store.state

    live, again, original = asyncio.run(main()), replay(read(tmp_path / "new")), replay(read(ORIGINAL))
    assert outline(live) == outline(again) == outline(original)
    assert diff(live, original) == diff(again, original) == []
    assert (len(live.sessions[0].turns), next(choices, None)) == (4, None)


def test_bytes_stderr_and_the_exit_code_pass_through(tmp_path):
    data = b'{"a":  1}\r\n\n\xff not json\nno line end'
    agent = [*ECHO[:2], ECHO[2] + "\nos.write(2, b'log'); raise SystemExit(7)"]
    done = record(tmp_path / "r", data, agent=agent)
    assert (done.stdout, done.stderr, done.returncode) == (data, b"log", 7)
    lines = read_lines(tmp_path / "r")
    assert [list(each) for each in lines] == [["ts", "dir", "msg"]] * 7
    assert [each["msg"] for each in lines if each["dir"] == "agent"] == [
        {"a": 1},
        "\ufffd not json",
        "no line end",
    ]
    assert (tmp_path / "r").stat().st_mode & 0o777 == 0o600


def test_a_gzipped_recording_is_left_alone(tmp_path):
    (tmp_path / "r").write_bytes(zipped := gzip.compress(b"{}"))
    done = record(tmp_path / "r", sent := as_lines(say("a")).encode())
    assert (done.stdout, (tmp_path / "r").read_bytes()) == (sent, zipped) and b"gzipped" in done.stderr


def test_an_existing_recording_is_appended_to_even_after_a_cut(tmp_path):
    (tmp_path / "r").write_text('{"ts": 1, "dir')
    record(tmp_path / "r", as_lines(say("a")).encode())
    state = replay(read(tmp_path / "r"))
    assert ([each.line for each in state.diagnostics], outline(state)["s1"][0]["items"][0]["text"]) == (
        [1],
        "aa",
    )
    assert (tmp_path / "r").stat().st_mode & 0o777 == 0o600


def test_secrets_are_masked_in_the_file_alone(tmp_path):
    server = {
        "name": "m",
        "env": [{"name": "KEY", "value": "hunter1"}],
        "headers": [{"name": "Auth", "value": "hunter2"}],
    }
    data = as_lines(
        request("session/new", 1, mcpServers=[server]),
        request("authenticate", 2, methodId="key", _meta={"key": "hunter3"}),
        result(2, token="hunter4"),
    )
    agent = [
        sys.executable,
        "-c",
        "import sys; first = sys.stdin.read(); print(first + sys.argv[1], end='')",
        data.splitlines(True)[2],
    ]
    asked = "".join(data.splitlines(True)[:2]).encode()
    assert (
        record(tmp_path / "masked", asked, agent=agent).stdout
        == record(tmp_path / "plain", asked, "--keep-secrets", agent=agent).stdout
        == data.encode()
    )
    masked = (tmp_path / "masked").read_text()
    assert "hunter" not in masked and "KEY" in masked and '"methodId": "key"' in masked
    assert (tmp_path / "plain").read_text().count("hunter") == 7


@pytest.mark.parametrize("path", ["missing/r", *filter(os.path.exists, ["/dev/full"])])
def test_an_unwritable_file_does_not_stop_the_conversation(tmp_path, path):
    done = record(tmp_path / path, b"{}\n{}\n")
    assert (done.stdout, done.returncode, done.stderr.count(b"not recording")) == (b"{}\n{}\n", 0, 1)


def test_a_20_mb_message_passes(tmp_path):
    data = as_lines(say("x" * 20_000_000)).encode()
    assert record(tmp_path / "r", data).stdout == data
    assert len(replay(read(tmp_path / "r")).sessions[0].turns[0].items[0].text) == 40_000_000


@pytest.mark.parametrize("thread", [min, max], ids=["main thread", "other thread"])
def test_signals_reach_the_agent(tmp_path, thread):
    # The agent blocks the signal and then waits for it. `signal.pause` would miss one that came just before.
    agent = (
        "from signal import *; pthread_sigmask(SIG_BLOCK, [15]); print(flush=True); sigwait([15]); exit(9)"
    )
    with start("record", "-o", tmp_path / "r", "--", sys.executable, "-c", agent) as child:
        child.stdout.readline()
        time.sleep(0.2)  # Until the main thread waits.
        # Linux hands a signal to the thread that it names.
        threads = [int(each.name) for each in Path(f"/proc/{child.pid}/task").glob("*")]
        os.kill(thread(threads, default=child.pid), signal.SIGTERM)
        try:
            assert child.wait(20) == 9
        finally:
            child.terminate()


def test_ctrl_c_is_left_to_the_console_on_windows(monkeypatch):
    agent = Mock()
    monkeypatch.setattr(sys, "platform", "win32")
    for number in (signal.SIGINT, signal.SIGTERM):
        recorder._forward(number, agent)
    agent.send_signal.assert_called_once_with(signal.SIGTERM)


def test_the_end_of_the_agents_output_is_passed_on_while_it_lives(tmp_path):
    agent = "import os; os.write(1, b'{}\\n'); os.close(1); os._exit(len(os.read(0, 9)))"
    with start("record", "-o", tmp_path / "r", "--", sys.executable, "-c", agent) as child:
        assert child.stdout.readline() == b"{}\n"
        assert select.select([child.stdout], [], [], 20)[0] and child.stdout.read() == b""
        child.stdin.write(b"[1]\n")
        assert child.wait(20) == 4


def test_a_killed_recorder_leaves_all_that_it_passed_on(tmp_path):
    line = as_lines(say("a")).encode()
    agent = f"import contextlib, os\nwith contextlib.suppress(OSError):\n while True: os.write(1, {line})"
    with start("record", "-o", tmp_path / "r", "--", sys.executable, "-c", agent) as child:
        for _ in range(200):
            child.stdout.readline()
        child.kill()
    whole = (tmp_path / "r").read_bytes().count(b"\n")
    assert replay(read(tmp_path / "r")).sessions[0].turns[0].items[0].text == "a" * whole and whole >= 200


def test_play_answers_under_the_clients_ids_and_says_when_it_cannot(tmp_path):
    path = save(tmp_path / "r", prompt("one"), say("1"), stop(), prompt("two", id=2), say("2"), stop(id=2))
    *answers, spent, unknown = play(
        path,
        prompt("two", id="a"),
        prompt("other", id="b"),
        prompt("one", id="c"),
        request("session/list", "d"),
    )
    assert answers == [say("2"), stop(id="a"), say("1"), stop(id="b")]
    assert [
        (each["id"], "recording has no answer" in each["error"]["message"]) for each in (spent, unknown)
    ] == [("c", True), ("d", True)]


def test_play_waits_for_the_clients_answer_and_uses_its_terminal(tmp_path):
    create = request("terminal/create", 1, sessionId="s1", command="ls")

    def uses(name):
        return tool_call("c", content=[{"type": "terminal", "terminalId": name}])

    path = save(tmp_path / "r", prompt("q"), create, result(1, terminalId="old"), uses("old"), stop())
    assert play(path, prompt("q")) == [create]
    assert play(path, prompt("q"), result(1, terminalId="new")) == [create, uses("new"), stop()]


def test_play_of_v2_and_of_the_agents_side_alone(tmp_path):
    work = [
        result(1, messageId="u"),
        state_update("running"),
        say("a", "m"),
        state_update("idle", "end_turn"),
    ]
    assert play(save(tmp_path / "v2", V2, prompt("q"), work), V2[0], prompt("q")) == [V2[1], *work]
    alone = [new_session()[1], say("a"), stop()]
    assert play(save(tmp_path / "alone", alone), new_session()[0], prompt("q")) == alone
