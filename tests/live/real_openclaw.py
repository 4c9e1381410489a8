"""Opt-in: real OpenClaw from npm against a scripted model. docs/reference/openclaw.md has the command."""

import asyncio
import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import acp
import pytest
from acp.schema import ResourceContentBlock, TextContentBlock
from helpers import run

from acp_timeline import read, recover, replay
from acp_timeline.live import OpenClawCoordinator, Store, sdk_observer
from acp_timeline.projections import attachments

PORT, TOKEN = 18789, "only-for-this-test"
LOOKS_SECRET = "sk-quarterly-report-2026.txt"


class Model(ThreadingHTTPServer):
    """Does what the newest order says: `SEND name`, `SLOWLY name` or `DRAFT name`, each with one file.

    The last two set `busy` and then wait for `go_on`. A draft is sent before that, along with a tool call.
    """

    daemon_threads = True

    def __init__(self, workspace):
        super().__init__(("127.0.0.1", 0), Handler)
        self.workspace, self.numbers = workspace, itertools.count(1)
        self.busy, self.go_on = threading.Event(), threading.Event()

    def deltas(self, request):
        orders = re.findall(r"(SEND|SLOWLY|DRAFT) ([\w.-]+\.txt)", json.dumps(request["messages"]))
        if not (orders and request.get("tools")):
            yield {"content": "A title"}
            return
        order, name = orders[-1]
        file = self.workspace / (LOOKS_SECRET if name == "report.txt" else name)
        is_drafted = order == "DRAFT" and file.exists()
        if order == "SLOWLY" or is_drafted:
            yield {"content": "This takes a while. "}
            self.busy.set()
            self.go_on.wait(120)
        if not is_drafted:
            file.write_text(f"{name}, delivery {next(self.numbers)}")
            yield {"content": f"Here it is.\nMEDIA:{file}\n"}
        if order == "DRAFT" and not is_drafted:
            call = {"name": "read", "arguments": json.dumps({"path": str(file)})}
            yield {
                "tool_calls": [{"index": 0, "id": f"call{name[:-4]}", "type": "function", "function": call}]
            }

    async def is_busy(self):
        assert await asyncio.to_thread(self.busy.wait, 120)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        with contextlib.suppress(ConnectionError):  # A cancel hangs up.
            for delta in self.server.deltas(request):
                self.send({"role": "assistant", **delta}, None)
            self.send({}, "tool_calls" if "tool_calls" in delta else "stop")
            self.wfile.write(b"data: [DONE]\n\n")

    def send(self, delta, reason):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        chunk = {"id": "1", "object": "chat.completion.chunk", "model": "scripted", "choices": [choice]}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def model(home):
    interfaces = [name for _, name in socket.if_nameindex()]
    assert interfaces == ["lo"], "run this in a network namespace with loopback alone"
    with Model(home / "workspace") as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def environment(home, model):
    """A running gateway, and the environment in which `openclaw acp` finds it."""
    assert shutil.which("openclaw"), "put openclaw and Node 24 on PATH"
    provider = {
        "baseUrl": f"http://127.0.0.1:{model.server_port}/v1",
        "apiKey": "none",
        "api": "openai-completions",
        "models": [{"id": "scripted", "name": "scripted"}],
    }
    config = {
        "gateway": {
            "mode": "local",
            "bind": "loopback",
            "port": PORT,
            "auth": {"mode": "token", "token": TOKEN},
        },
        "update": {"checkOnStart": False},
        "discovery": {"mdns": {"mode": "off"}},
        "telemetry": {"enabled": False},
        "models": {"catalogRefresh": {"enabled": False}, "providers": {"mock": provider}},
        "agents": {"defaults": {"workspace": str(home / "workspace"), "model": {"primary": "mock/scripted"}}},
    }
    for folder in (".openclaw", "workspace"):
        (home / folder).mkdir()
    (home / ".openclaw/openclaw.json").write_text(json.dumps(config))
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "OPENCLAW_GATEWAY_TOKEN": TOKEN}
    with subprocess.Popen(["openclaw", "gateway", "run"], env=environment, start_new_session=True) as gateway:
        try:
            deadline = time.monotonic() + 120
            while socket.socket().connect_ex(("127.0.0.1", PORT)):
                assert gateway.poll() is None and time.monotonic() < deadline, "the gateway did not start"
                time.sleep(0.5)
            yield environment
        finally:
            os.killpg(gateway.pid, signal.SIGKILL)


class Client:
    async def session_update(self, *_, **__):
        pass


@pytest.fixture
def converse(tmp_path, home, environment, model):
    """Runs each talk on a connection of its own. Gives each session's files by turn, as a replay does too."""
    recording, state_folder = tmp_path / "chat.jsonl", home / ".openclaw"

    async def main(talks):
        with Store.open(recording) as store:
            async with asyncio.timeout(300), OpenClawCoordinator(store, state_folder) as coordinator:
                for talk in talks:
                    options = {"observers": [sdk_observer(store)], "transport_kwargs": {"stderr": None}}
                    agent = acp.spawn_agent_process(Client(), "openclaw", "acp", env=environment, **options)
                    async with agent as (connection, _):
                        await connection.initialize(protocol_version=1)
                        await talk(connection)
                await coordinator.wait()
        print(*coordinator.trace, sep="\n")
        return store.state

    def files(state, field):
        return [[[getattr(file, field) for file in attachments(t)] for t in s.turns] for s in state.sessions]

    def converse(*talks):
        model.busy.clear()
        model.go_on.clear()
        try:
            live = asyncio.run(main(talks))
        finally:
            model.go_on.set()
        assert files(live, "name") == files(recover(replay(read(recording)), state_folder), "name")
        assert {each for turns in files(live, "access") for turn in turns for each in turn} == {"available"}
        return files(live, "name")

    return converse


async def begin(connection, model, **meta):
    return (await connection.new_session(cwd=str(model.workspace), mcp_servers=[], **meta)).session_id


async def ask(connection, session, words, *blocks):
    prompt = [TextContentBlock(type="text", text=words), *blocks]
    return (await connection.prompt(session_id=session, prompt=prompt)).stop_reason


def test_equal_prompts_with_a_link_and_a_secret_each_keep_their_own_bytes(converse, model, home, tmp_path):
    (notes := model.workspace / "notes.txt").write_text("notes")
    link = ResourceContentBlock(
        type="resource_link", name="notes.txt", uri=notes.as_uri(), title="My (notes)"
    )
    name, sent = LOOKS_SECRET, []

    async def talk(connection):
        session = await begin(connection, model)
        for _ in range(2):
            await ask(connection, session, "const token = await getToken(); SEND report.txt", link)
            sent.append((model.workspace / name).read_text())

    assert converse(talk) == [[[name], [name]]]
    run(
        "replay",
        tmp_path / "chat.jsonl",
        "--transcript",
        home / ".openclaw",
        "--save-files",
        tmp_path / "out",
    )
    assert [path.read_text() for path in sorted(tmp_path.glob(f"out/*/{name}"))] == sent


def test_a_cancelled_turn_keeps_the_file_that_it_had_sent(converse, model):
    async def talk(connection):
        session = await begin(connection, model)
        draft = asyncio.create_task(ask(connection, session, "DRAFT draft.txt"))
        await model.is_busy()
        await connection.cancel(session_id=session)
        assert await draft == "cancelled"
        await asyncio.sleep(2)  # OpenClaw may store a prompt that follows at once, and never answer it.
        await ask(connection, session, "SEND after.txt")

    assert converse(talk) == [[["draft.txt"], ["after.txt"]]]


@pytest.mark.parametrize("mode", ["followup", "collect", "steer"])
def test_a_prompt_that_is_sent_while_another_runs_gets_its_own_file(converse, model, mode):
    async def talk(connection):
        one, other = [await begin(connection, model, sessionKey=f"agent:main:{mode}") for _ in range(2)]
        await ask(connection, one, f"/queue {mode}")
        first = asyncio.create_task(ask(connection, one, f"SLOWLY {mode}-1.txt"))
        await model.is_busy()
        second = asyncio.create_task(ask(connection, other, f"SEND {mode}-2.txt"))
        await asyncio.sleep(5)  # Past the two reads that any turn gets.
        assert second.done() == (mode != "steer")
        model.go_on.set()
        await asyncio.gather(first, second)

    assert converse(talk) == [[[], [f"{mode}-1.txt"]], [[f"{mode}-2.txt"]]]


def test_files_outlast_a_restart_and_a_reload(converse, model):
    sessions = []

    async def before(connection):
        sessions.append(await begin(connection, model))
        await ask(connection, sessions[0], "SEND before.txt")

    async def after(connection):
        await connection.load_session(session_id=sessions[0], cwd=str(model.workspace), mcp_servers=[])
        await ask(connection, sessions[0], "SEND reloaded.txt")

    assert converse(before, after) == [[["before.txt"], ["reloaded.txt"]]]
