"""Messages built from the two stable schemas decode into typed events, and nothing in them is lost."""

import itertools

import pytest
from helpers import needs_shared
from schemas import schema_of, values

from acp_timeline import events as ev
from acp_timeline import export, replay
from acp_timeline.testing import wire

pytestmark = [needs_shared, pytest.mark.parametrize("version", [1, 2])]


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
