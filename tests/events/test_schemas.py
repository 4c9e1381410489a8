"""Messages built from the two stable schemas decode into typed events, and nothing in them is lost."""

import itertools
import json

import jsonschema
import pytest
from helpers import SHARED, needs_shared

from acp_timeline import events as ev
from acp_timeline import export, replay
from acp_timeline.testing import wire

pytestmark = [needs_shared, pytest.mark.parametrize("version", [1, 2])]


def schema_of(version):
    return json.loads((SHARED / f"schema/v{version}/schema.json").read_text(encoding="utf-8"))


def examples(node, definitions, *, full, name="value"):
    """Enough values to take every named branch once, with all optional fields or with none."""

    def inner(child, key=name):
        return examples(child, definitions, full=full, name=key)

    if node is True or not node.keys() & {"$ref", "const", "type", "allOf", "anyOf", "oneOf", "properties"}:
        return [{"any": name}]
    if "$ref" in node:
        return inner(definitions[node["$ref"].rpartition("/")[2]])
    if "const" in node:
        return [node["const"]]
    parts = [inner(each) for each in node.get("allOf", [])]
    # A branch with `not` is the open end of a union, which the schema gives no name.
    if branches := [
        each
        for each in node.get("oneOf", node.get("anyOf", []))
        if "not" not in each and each.get("type") != "null"
    ]:
        parts.append([value for each in branches for value in inner(each)])
    for key, child in node.get("properties", {}).items():
        if (full or key in node.get("required", [])) and child.get("type") != "null":
            parts.insert(0, [{key: value} for value in inner(child, key)])
    if parts:
        rows = itertools.islice(zip(*map(itertools.cycle, parts), strict=False), max(map(len, parts)))
        return [
            {k: v for each in row for k, v in each.items()} if isinstance(row[0], dict) else row[0]
            for row in rows
        ]
    if "properties" in node:
        return [{}]
    kind = node["type"] if isinstance(node["type"], str) else node["type"][0]
    if kind == "array":
        return [inner(node["items"])]
    return [
        {
            "string": "aGk=" if name == "data" else f"/{name}",
            "integer": 1,
            "number": 0.5,
            "boolean": True,
            "object": {"any": name} if name != "value" else {},
        }[kind]
    ]


def values(version, name, *, full=True):
    schema = schema_of(version)
    found = examples(schema["$defs"][name], schema["$defs"], full=full)
    validator = jsonschema.Draft202012Validator({"$defs": schema["$defs"], "$ref": f"#/$defs/{name}"})
    # A few codes of an error rule out some `data`, which is more than `examples` knows.
    valid = [value for value in found if validator.is_valid(value)]
    assert all('"error": {' in json.dumps(value) for value in found if value not in valid)
    return valid


def decode(version, update):
    return wire.events(
        wire.handshake(version), wire.request("session/update", sessionId="s1", update=update)
    )[4:]


@pytest.mark.parametrize("full", [False, True])
def test_every_update_kind_has_a_typed_event(version, full):
    updates = values(version, "SessionUpdate", full=full)
    assert len({update["sessionUpdate"] for update in updates}) >= 19
    for update in updates:
        typed, *rest = decode(version, update)
        assert isinstance(typed, ev.Update) and not isinstance(typed, ev.ExtensionUpdate), update
        assert [list(event.payload.value) for event in rest] in ([], [["_meta"]]), update
        assert export(replay([typed, *rest]))["diagnostics"] == []


@pytest.mark.parametrize("full", [False, True])
def test_every_block_and_tool_content_has_a_type(version, full):
    for name, update in (
        ("ContentBlock", {"sessionUpdate": "agent_message", "messageId": "m"}),
        ("ToolCallContent", {"sessionUpdate": "tool_call_update", "toolCallId": "c"}),
    ):
        contents = values(version, name, full=full)
        (event,) = decode(version, {**update, "content": contents})
        assert len(event.content) == len(contents) >= 4
        assert not any(isinstance(each, ev.UnknownContent) for each in event.content)


def test_calls_from_the_schemas_decode_with_no_diagnostic(version):
    definitions = schema_of(version)["$defs"]
    methods = {
        "session/prompt": "Prompt",
        "session/new": "NewSession",
        "session/resume": "ResumeSession",
        "session/request_permission": "RequestPermission",
        "session/set_config_option": "SetSessionConfigOption",
        "terminal/create": "CreateTerminal",
        "terminal/output": "TerminalOutput",
    }
    for method, name in methods.items():
        if f"{name}Request" in definitions:
            for params, answer in itertools.product(
                values(version, f"{name}Request"), values(version, f"{name}Response")
            ):
                state = wire.timeline(
                    wire.handshake(version), wire.request(method, 1, **params), wire.result(1, **answer)
                )
                assert (state.diagnostics, len(state.sessions)) == ([], 1), method
