"""What is written to disk holds no credentials, loses no message, and is as private as its source."""

import json
import os

import pytest
from helpers import read_lines, run, save

from acp_timeline import read, replay
from acp_timeline.live import Store
from acp_timeline.testing.wire import handshake, new_session, prompt, request, result, say, stop

SECRET = "Zq8madeUp3Value7x"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.unlink(),
        lambda path: path.rename(path.with_name("moved")),
        lambda path: save(path.with_name("new"), say("other")).replace(path),
        lambda path: path.write_text(""),
    ],
    ids=["deleted", "moved", "replaced", "emptied"],
)
def test_a_journal_that_is_gone_refuses_messages_and_leaves_no_checkpoint(tmp_path, spoil):
    with Store.open(path := tmp_path / "chat.jsonl") as store:
        store.feed(prompt("go"))
        store.checkpoint()
        spoil(path)
        before = store.state
        with pytest.raises(OSError, match="deleted, replaced or changed"):
            store.feed(say("later"))
        assert store.state is before
    assert not list(tmp_path.glob("*.checkpoint"))


def test_opening_removes_a_checkpoint_of_other_bytes(tmp_path):
    with Store.open(path := tmp_path / "chat.jsonl") as store:
        store.feed(prompt("private words"))
    path.unlink()
    with Store.open(path):
        assert not [each for each in tmp_path.iterdir() if b"private" in each.read_bytes()]


@pytest.mark.parametrize("restart", [handshake(), []], ids=["a restart", "its id is taken"])
def test_an_unanswered_login_masks_no_other_answer(tmp_path, restart):
    for messages in ([request("authenticate", "new-s1", methodId="a")], [*restart, *new_session()]):
        with Store.open(tmp_path / "chat.jsonl") as store:
            for each in messages:
                store.feed(each, "client" if "method" in each else "agent")
    assert [each.id for each in replay(read(tmp_path / "chat.jsonl")).sessions] == ["s1"]


def opening(**server):
    return request("session/new", 1, cwd="/w", mcpServers=[{"name": "db", **server}])


CREDENTIALS = [
    opening(args=["postgres://me:plainword@db/app"]),
    opening(args=["--api-key", "plainword"]),
    opening(args=["--token=plainword"]),
    opening(args=["--header", "X-Gateway: plainword"]),
    opening(args=["run", "-e", "ANY=plainword"]),
    opening(args=["--config", '{"apiKey":"plainword"}']),
    opening(args=[SECRET]),
    opening(url="https://mcp.invalid/mcp?k=plainword"),
    opening(url=f"https://mcp.invalid/s/{SECRET}/mcp"),
    opening(url="https://me:plainword@mcp.invalid/"),
    request("session/new", 1, _meta={"vendor": {"options": {"env": {"ANY": "plainword"}}}}),
    request("_vendor/servers", mcpServers={"db": {"headers": {"Any": "plainword"}}}),
    request("terminal/create", 1, sessionId="s1", command="make", env=[{"name": "A", "value": "plainword"}]),
]


def test_credentials_stay_out_of_journals_and_cuts(tmp_path):
    with Store.open(tmp_path / "chat.jsonl") as store:
        for each in CREDENTIALS:
            store.feed(each)
    cut = run("cut", save(tmp_path / "raw.jsonl", *CREDENTIALS)).stdout
    for text in (cut, (tmp_path / "chat.jsonl").read_text()):
        lines = text.splitlines()
        assert len(lines) == len(CREDENTIALS)
        assert [line for line in lines if "plainword" in line or SECRET in line] == []


def test_what_is_no_credential_is_recorded_as_it_was(tmp_path):
    messages = [
        opening(
            command="npx", args=["-y", "@scope/server-files", "/home/ada/work"], url="https://a.invalid/mcp"
        ),
        request(
            "elicitation/create", 2, message="?", requestedSchema={"properties": {"env": {"type": "string"}}}
        ),
        result(2, action="accept", content={"env": "staging"}),
    ]
    with Store.open(tmp_path / "chat.jsonl") as store:
        for each in messages:
            store.feed(each)
    assert [line["msg"] for line in read_lines(tmp_path / "chat.jsonl")] == json.loads(json.dumps(messages))


@pytest.mark.parametrize("command", ["replay", "cut"])
@pytest.mark.parametrize(
    ("source", "earlier", "due"),
    [
        (0o600, None, 0o600),
        (0o640, None, 0o640),
        (0o644, None, 0o644),
        (0o600, 0o666, 0o600),
        (0o644, 0o600, 0o600),
    ],
)
def test_an_output_is_no_more_readable_than_its_input(tmp_path, command, source, earlier, due):
    recording, output = save(tmp_path / "chat.jsonl", prompt("go"), stop()), tmp_path / "out.json"
    recording.chmod(source)
    if earlier:
        output.touch()
        output.chmod(earlier)
    assert run(command, recording, "-o", output, umask=0o022).returncode == 0
    assert os.stat(output).st_mode & 0o777 == due
