import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from acp_timeline import export
from acp_timeline.testing import wire

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
SHARED = Path(os.environ.get("ACP_TIMELINE_SHARED", ROOT.parent / "shared"))
RECORDINGS = SHARED / "recordings"
COMMAND = [sys.executable, "-m", "acp_timeline"]

needs_shared = pytest.mark.skipif(
    not RECORDINGS.is_dir(), reason="the schemas and other people's recordings are absent"
)

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "google-chrome", "chromium-browser"))), None)
needs_chromium = pytest.mark.skipif(
    CHROMIUM is None, reason="no Chromium on PATH, so no page is tried in a browser"
)

V2 = wire.handshake(2)
IMAGE = {"type": "image", "data": "aGk=", "mimeType": "image/png"}


def link(uri, **fields):
    return {"type": "resource_link", "uri": uri, "name": uri.rsplit("/", 1)[-1], **fields}


def output(text):
    return {"type": "content", "content": wire.text(text)}


def state_update(state, reason=None, **fields):
    return wire.update("state_update", state=state, **({"stopReason": reason} if reason else {}), **fields)


def permission(id="r", tool="c", **call):
    options = [{"optionId": "yes", "name": "Allow", "kind": "allow_once"}]
    return wire.request(
        "session/request_permission",
        id,
        sessionId="s1",
        toolCall={"toolCallId": tool, **call},
        options=options,
    )


def allow(id="r"):
    return wire.result(id, outcome={"outcome": "selected", "optionId": "yes"})


def session(*messages):
    return export(wire.timeline(*messages))["sessions"][0]


def turns(*messages):
    return session(*messages)["turns"]


def items(*messages):
    (turn,) = turns(*messages)
    return turn["items"]


def brief(turn):
    """Each item as its text, or as a tool's id and status, or as its kind."""
    return [
        f"{item['tool_call_id']}:{item['status']}"
        if item["kind"] == "tool"
        else item.get("text", item["kind"])
        for item in turn["items"]
    ]


def briefs(*messages):
    return [brief(turn) for turn in turns(*messages)]


def as_lines(*messages):
    flat = [each for group in messages for each in (group if isinstance(group, list) else [group])]
    return "".join(json.dumps(each) + "\n" for each in flat)


def save(path, *messages):
    path.write_text(as_lines(*messages), encoding="utf-8")
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def run(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=60, **options
    )
