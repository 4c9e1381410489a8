"""Opt-in: `pull` from the real Claude and Codex adapters (see docs/reference/recordings.md)."""

import contextlib
import itertools
import json
import os
import shutil
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import run

from acp_timeline import check, read, replay
from acp_timeline.stdio.client import AgentLost, Client

TASK, REPORT, GOAL = "CHILD: count the files", "The child counted three.", "Keep going forever"


class Model(ThreadingHTTPServer):
    """Speaks Anthropic's Messages API and OpenAI's Responses API, and counts the requests."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.requests, self.ids = f"http://127.0.0.1:{self.server_port}", 0, itertools.count()

    def reply(self, request):
        """Text, or the namespace, name and arguments of a tool call."""
        said = json.dumps(request.get("messages") or request.get("input"))
        if GOAL in said:
            time.sleep(0.5)
        if not request.get("tools") or "DELEGATE" not in said:
            return REPORT if TASK in said else "An answer."
        if TASK in said:
            time.sleep(2)  # The child runs meanwhile.
            return "Delegated."
        if "messages" in request:
            return None, "Agent", {"description": "Count", "prompt": TASK, "subagent_type": "general-purpose"}
        tools = [(each.get("name"), tool) for each in request["tools"] for tool in each.get("tools", ())]
        namespace = next((space for space, tool in tools if tool["name"] == "spawn_agent"), None)
        return namespace, "spawn_agent", {"message": TASK}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests += 1
        reply, id = self.server.reply(request), f"id_{next(self.server.ids)}"
        with contextlib.suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for kind, fields in (anthropic if "messages" in request else openai)(reply, id):
                self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())

    def log_message(self, *_):
        pass


def anthropic(reply, id):
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": id, "type": "message", "role": "assistant", "model": "scripted", "content": []}
    if isinstance(reply, str):
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}, "end_turn"
    else:
        block, reason = {"type": "tool_use", "id": f"toolu_{id}", "name": reply[1], "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply[2])}
    yield "message_start", {"message": {**message, "usage": usage}}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": reason}, "usage": usage}
    yield "message_stop", {}


def openai(reply, id):
    if isinstance(reply, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    else:
        call = {"namespace": reply[0], "name": reply[1], "arguments": json.dumps(reply[2])}
        item = {"type": "function_call", "call_id": f"call_{id}", **call}
    yield "response.created", {"response": {"id": id}}
    yield "response.output_item.done", {"item": {"id": f"item_{id}", **item}}
    yield "response.completed", {"response": {"id": id}}


@pytest.fixture
def model():
    interfaces = [name for _, name in socket.if_nameindex()]
    assert interfaces == ["lo"], "run this in a network namespace with loopback alone"
    with Model() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home/workspace").mkdir(parents=True)
    return tmp_path / "home"


def command(program, home, **variables):
    """The agent gets a home of its own, and none of our environment."""
    assert shutil.which(program), f"put {program} and Node 22 or later on PATH"
    variables |= {"PATH": os.environ["PATH"], "HOME": home}
    return ["env", "-i", *(f"{name}={value}" for name, value in variables.items()), program]


@contextlib.contextmanager
def connected(agent, timeout=120):
    client = Client(agent, timeout)
    try:
        client.request("initialize", protocolVersion=1, clientCapabilities={"subagents": {}})
        yield client
    finally:
        client.stop()


def converse(client, home, words):
    session = client.request("session/new", cwd=str(home / "workspace"), mcpServers=[])["sessionId"]
    client.request("session/prompt", sessionId=session, prompt=[{"type": "text", "text": words}])
    return session


def listed(agent):
    with connected(agent) as client:
        return {each["sessionId"]: each["updatedAt"] for each in client.request("session/list")["sessions"]}


def make_old(paths):
    then = time.time() - 90 * 86400
    for path in paths:
        os.utime(path, (then, then))


def pulls_without_harm(agent, model, stored, folder):
    """Pulls twice. `stored` finds the agent's own files. Returns the pulled sessions."""

    def snapshot(paths):
        return {path: (path.stat().st_mtime, path.read_bytes()) for path in paths}

    before, pulls = (model.requests, snapshot(stored()), dates := listed(agent)), []
    for _ in range(2):
        done = run("pull", "-o", folder, "--timeout", 120, "--", *agent)
        assert done.returncode == 0, done.stderr
        pulls.append(snapshot(folder.iterdir()))
    assert (model.requests, snapshot(stored()), listed(agent)) == before
    assert pulls[0] == pulls[1] and len(pulls[0]) == len(dates)
    assert [each for path in pulls[0] for each in check(read(path)) if each.level == "MUST"] == []
    sessions = [session for path in pulls[0] for session in replay(read(path)).sessions]
    assert dates.keys() <= {each.id for each in sessions if each.turns}
    children = [each for each in sessions if each.parent_id]
    assert REPORT in [getattr(item, "text", "") for each in children for item in each.turns[0].items]
    return dates


def test_claude_keeps_its_old_sessions(model, home, tmp_path):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text('{"permissions": {"defaultMode": "default"}}')
    agent = command("claude-agent-acp", home, ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY="none")
    with connected(agent) as client:
        sessions = [converse(client, home, words) for words in ("One", "Two", "Three", "DELEGATE this")]
    make_old((home / ".claude").rglob("*"))  # Past its 30-day cleanup, which is also due again.

    def stored():
        return (home / ".claude/projects").rglob("*.jsonl")

    assert pulls_without_harm(agent, model, stored, tmp_path / "pulled").keys() == set(sessions)

    # They were there to be lost: a load does delete them.
    with connected(agent) as client:
        count, deadline = len(list(stored())), time.monotonic() + 60
        client.request("session/load", sessionId=sessions[0], cwd=str(home / "workspace"), mcpServers=[])
        while len(list(stored())) >= count:
            assert time.monotonic() < deadline
            time.sleep(1)


def test_codex_leaves_its_unfinished_goal_alone(model, home, tmp_path):
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(
        'model = "scripted"\nmodel_provider = "mock"\n[features]\ngoals = true\nmulti_agent = true\n'
        f'[model_providers.mock]\nname = "mock"\nbase_url = "{model.url}/v1"\nwire_api = "responses"\n'
    )
    agent = command("codex-acp", home)
    with connected(agent) as client:
        sessions = [converse(client, home, words) for words in ("One", "Two", "DELEGATE this")]
    with connected(agent, timeout=15) as client, contextlib.suppress(AgentLost):
        converse(client, home, f"/goal {GOAL}")  # The model never reaches it, and the editor is closed.

    def stored():
        return (home / ".codex/sessions").rglob("*.jsonl")

    time.sleep(2)
    make_old(stored())
    (unfinished,) = pulls_without_harm(agent, model, stored, tmp_path / "pulled").keys() - set(sessions)

    # The goal was there to be resumed: a load does resume it.
    with connected(agent) as client:
        requests = model.requests
        client.request("session/load", sessionId=unfinished, cwd=str(home / "workspace"), mcpServers=[])
        time.sleep(5)
    assert model.requests > requests
