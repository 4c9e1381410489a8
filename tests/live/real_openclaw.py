"""Opt-in: real OpenClaw from npm against a scripted model. docs/live.md has the command."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import acp
import pytest
from acp.schema import ResourceContentBlock, TextContentBlock

from acp_timeline.live import OpenClawCoordinator, Store, sdk_observer
from acp_timeline.projections import attachments

PORT, TOKEN = 18789, "only-for-this-test"


@pytest.fixture
def model(tmp_path):
    """Answers each request with the next file."""
    files = (tmp_path / "workspace" / f"answer-{n}.txt" for n in range(1, 99))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = "A title"
            if asked.get("tools"):
                (file := next(files)).write_text("content")
                reply = f"Here it is.\nMEDIA:{file}"
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for delta, reason in (({"role": "assistant", "content": reply}, None), ({}, "stop")):
                chunk = {
                    "id": "1",
                    "object": "chat.completion.chunk",
                    "model": "scripted",
                    "choices": [{"index": 0, "delta": delta, "finish_reason": reason}],
                }
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
            self.wfile.write(b"data: [DONE]\n\n")

    assert [name for _, name in socket.if_nameindex()] == ["lo"], (
        "run this in a network namespace with loopback alone"
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


@pytest.fixture
def environment(tmp_path, model):
    """A running gateway, and the environment in which `openclaw acp` finds it."""
    assert shutil.which("openclaw"), "put openclaw and Node 24 on PATH"
    provider = {
        "baseUrl": model,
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
        "agents": {
            "defaults": {"workspace": str(tmp_path / "workspace"), "model": {"primary": "mock/scripted"}}
        },
    }
    for folder in (".openclaw", "workspace"):
        (tmp_path / folder).mkdir()
    (tmp_path / ".openclaw/openclaw.json").write_text(json.dumps(config))
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "OPENCLAW_GATEWAY_TOKEN": TOKEN}
    with subprocess.Popen(["openclaw", "gateway", "run"], env=environment, start_new_session=True) as gateway:
        try:
            deadline = time.monotonic() + 120
            while socket.socket().connect_ex(("127.0.0.1", PORT)):
                assert gateway.poll() is None and time.monotonic() < deadline, "the gateway did not start"
                time.sleep(0.5)
            yield environment
        finally:
            subprocess.run(["pkill", "-KILL", "-s", str(gateway.pid)])


def test_files_arrive_live_under_prompts_with_a_resource_link(tmp_path, environment):
    class Client:
        async def session_update(self, *_, **__):
            pass

    async def main():
        store = Store()
        (notes := tmp_path / "workspace/notes.txt").write_text("notes")
        blocks = [
            TextContentBlock(type="text", text="Summarise this."),
            ResourceContentBlock(
                type="resource_link", name="notes.txt", uri=notes.as_uri(), title="My (notes)"
            ),
        ]
        agent = acp.spawn_agent_process(
            Client(),
            "openclaw",
            "acp",
            env=environment,
            observers=[sdk_observer(store)],
            transport_kwargs={"stderr": None},
        )
        async with (
            asyncio.timeout(240),
            OpenClawCoordinator(store, tmp_path / ".openclaw") as coordinator,
            agent as (connection, _),
        ):
            await connection.initialize(protocol_version=1)
            session = await connection.new_session(cwd=str(notes.parent), mcp_servers=[])
            for _ in range(2):
                await connection.prompt(session_id=session.session_id, prompt=blocks)
            await coordinator.wait()
        print(store.state.agent.details.text, *coordinator.trace, sep="\n")
        return store.state.sessions[0]

    turns = asyncio.run(main()).turns
    got = [[(file.name, file.source, file.access) for file in attachments(turn)] for turn in turns]
    assert got == [[(f"answer-{n}.txt", "openclaw-media", "available")] for n in (1, 2)]
