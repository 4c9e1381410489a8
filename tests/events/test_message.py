"""A message keeps apart what was left out and what was null."""

import json

import pytest

from acp_timeline import Decoder, read
from acp_timeline.events import Diagnostic
from acp_timeline.events.message import as_message, as_plain

START = {"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": "s"}}
FLAWS = [
    ({"id": 0, "result": None}, None),
    ({"id": 0, "result": {}, "error": None}, None),
    ({"id": None, "result": None, "error": {"code": -32700, "message": "bad"}}, None),
    ({"result": None}, "a response needs an id"),
    ({"id": 0}, "it has no method, result or error"),
    ({"id": 0, "result": 0, "error": {"code": 1, "message": ""}}, "a response has both result and error"),
    ({"id": 0, "error": False}, "an error needs an integer code and a message"),
    ({"id": [0], "method": "_x"}, "id must be a string or a number"),
    ({"method": "_x", "params": 0}, "params must be an object or an array"),
    ({"jsonrpc": None, "method": "_x"}, 'jsonrpc must be "2.0"'),
]


@pytest.mark.parametrize(("fields", "flaw"), FLAWS)
def test_a_flaw_is_named_alike_in_a_file_and_live(fields, flaw, tmp_path):
    message, path = {"jsonrpc": "2.0", **fields}, tmp_path / "log.jsonl"
    path.write_text(f"{json.dumps(START)}\n{json.dumps(message)}\n")
    for events in (read(path), Decoder().feed(message)):
        named = [each.message for each in events if isinstance(each, Diagnostic)]
        assert named == ([f"not valid JSON-RPC: {flaw}"] if flaw else [])


@pytest.mark.parametrize("fields", [fields for fields, _ in FLAWS])
def test_a_message_comes_back_without_the_recorders_keys(fields):
    assert as_plain(as_message({**fields, "_direction": "in"})) == {"jsonrpc": "2.0", **fields}
