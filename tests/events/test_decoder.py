import attrs
import pytest
from helpers import allow, permission

from acp_timeline import Decoder
from acp_timeline import events as ev
from acp_timeline.testing.wire import (
    error,
    events,
    prompt,
    request,
    result,
    say,
    stop,
    timeline,
    tool_call,
    update,
)


def answers(*messages):
    return [(event.method, event.sender) for event in events(*messages) if isinstance(event, ev.Response)]


def codes(*messages):
    return [(each.code, each.line) for each in timeline(*messages).diagnostics]


def test_events_carry_line_sender_and_time_and_are_frozen():
    (chunk,) = Decoder().feed(say("a"), line=7, time=1.5)
    assert chunk == ev.MessageChunk("s1", "agent", ev.TextBlock("a"), line=7, sender="agent", time=1.5)
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        chunk.role = "user"


def test_one_id_may_be_open_in_both_directions():
    both = [prompt("q", id=1), permission(id=1)]
    assert answers(both, stop(), allow(1)) == [
        ("session/prompt", "agent"),
        ("session/request_permission", "client"),
    ]
    write = request("fs/write_text_file", 1, sessionId="s1", path="/a", content="")
    assert answers(write, prompt("q"), result(1)) == [("fs/write_text_file", "client")]


def test_a_known_sender_settles_what_the_shape_cannot():
    decoder = Decoder()
    decoder.feed([prompt("q"), permission(id=1)])
    assert decoder.feed(error(1), sender="agent")[0].method == "session/prompt"


def test_a_number_is_not_a_string_id():
    assert answers(request("session/list", 1), request("logout", "1"), result(1), result("1")) == [
        ("session/list", "agent"),
        ("logout", "agent"),
    ]


def test_with_the_agents_side_alone_its_errors_are_not_the_clients():
    assert answers(say("a"), stop(), permission(id=2), error(2))[-1] == ("session/prompt", "agent")


def test_a_cancel_request_comes_from_the_side_that_asked():
    assert events(permission(id=3), request("$/cancel_request", requestId=3))[-1].sender == "agent"


def test_a_batch_folds_left_to_right():
    batch, *rest = Decoder().feed([say("a"), say("b")])
    assert (batch, [event.content.text for event in rest]) == (
        ev.Batch(2, line=1, sender="agent"),
        ["a", "b"],
    )


def test_a_malformed_known_update_is_reported_kept_and_no_extension():
    got = events(update("tool_call", title="no id"), say("a"))
    assert [type(event) for event in got] == [ev.ExtraFields, ev.Diagnostic, ev.MessageChunk]
    assert "toolCallId" in got[1].message


@pytest.mark.parametrize(
    "message",
    [
        5,
        {},
        {**say("a"), "jsonrpc": "1.0"},
        {"id": [], "method": "x"},
        {"id": 1, "result": {}, "error": {}},
        {"id": 1, "error": "no"},
        {"result": 1},
        {"method": "x", "params": 3},
    ],
)
def test_invalid_json_rpc_is_a_diagnostic(message):
    assert codes([message]) == [("invalid-message", 1)]


def test_a_block_that_no_view_could_show_is_reported():
    assert codes(
        prompt("kept", {"type": "text"}), say({"type": "Text", "text": "a"}), say({"type": "_mine"})
    ) == [("malformed", 1), ("unknown-content", 2)]
    assert timeline(prompt("kept", {"type": "text"})).sessions[0].turns[0].prompt.text == "kept"


def test_nesting_has_a_limit():
    def nested(depth):
        value = []
        for _ in range(depth - 1):
            value = [value]
        return tool_call("c", rawInput=value)

    assert codes(nested(200)) == []
    assert codes(nested(201), nested(50_000)) == [("too-deep", 1), ("too-deep", 2)]


def test_a_vendors_kind_decodes_into_your_own_class_for_that_decoder_alone():
    @attrs.frozen
    class Credits:
        credits_used: float

    message = update("_credits", creditsUsed=2)
    decoder = Decoder(updates={"_credits": Credits})
    assert (
        decoder.feed(message)[0].value
        == decoder.feed({**message, "method": "_vendor/update"})[-1].value
        == Credits(2.0)
    )
    assert Decoder().feed(message)[0].value is None
    assert decoder.feed(update("_credits"))[-1].code == "malformed"
    with pytest.raises(ValueError, match="attrs classes"):
        Decoder(updates={"tool_call": Credits})
