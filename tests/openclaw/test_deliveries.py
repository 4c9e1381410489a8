"""Media that a tool delivers, and what is known of a delivered file."""

import pytest
from openclaw.cases import (
    PREFIX,
    asked,
    block,
    delivery,
    flat,
    outgoing,
    reasons,
    recovered,
    said,
    stored,
    tool_result,
)

from acp_timeline import recover
from acp_timeline.testing.wire import assistant_record, load, new_session, say, timeline, user

GO, QUESTION, DONE = said("go"), asked("q", "go"), assistant_record("done", "Done.")


def files(*rows, fields=("uri",), **options):
    (turn,) = recovered([GO], rows, **options)
    return [tuple(file[field] for field in fields) for file in turn["attachments"]]


def copies(*rows):
    (turn,) = recover(timeline(new_session(), GO), flat(rows)).sessions[0].turns
    return [file.stored_copy for each in turn.supplements for file in each.attachments]


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize(
    "media",
    [
        *({key: "/m/v.wav"} for key in ("media", "path", "url", "mediaUrl", "filePath", "fileUrl")),
        {"mediaUrl": "/m/v.wav", "mediaUrls": ["/m/v.wav", 5]},
        {"attachments": [None, {"path": "/m/v.wav"}]},
    ],
)
def test_a_tool_delivers_media_itself(media, wrapped):
    details = {"media": media}
    wrapper = {"tool": {"name": "tts"}, "result": {"details": details}}
    result = tool_result("t", "tool_call", wrapper) if wrapped else tool_result("t", "tts", details)
    assert files(QUESTION, result, DONE) == [("/m/v.wav",)]


def test_the_gateways_row_describes_the_file_and_is_no_second_one():
    result = tool_result("t", "tts", {"media": {"mediaUrl": "/m/v 1.pdf"}})
    shown = delivery("g", [], [block(f"v_1---{'0' * 36}.pdf", 7)], model="gateway-injected")
    rows = (QUESTION, result, DONE, shown)
    assert files(*rows, fields=("name", "mime_type", "size")) == [("v 1.pdf", "application/pdf", 7)]
    assert (reasons([GO], rows), copies(*rows)) == (["only-pairing"], [outgoing(7)])


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (tool_result("t", "computer", {"media": {"path": "/m/a", "outbound": False}}), "not-delivered"),
        (tool_result("t", "tts", {"media": {"path": "/m/a"}}, isError=True), "not-delivered"),
        (tool_result("t", "x", {"media": {"path": "/m/a"}, "mcpServer": "x"}), "not-delivered"),
        (tool_result("t", "tts", {"media": {"url": "data:audio/wav,x"}}), "scheme"),
        (tool_result("t", "message", {"channel": "slack", "mediaUrl": "/m/a"}), "not-sent-here"),
        (delivery("g", [], [block("a.pdf", 1)], model="gateway-injected"), "shown-only"),
        (delivery("g", ["/m/a"], [], model="delivery-mirror"), "shown-only"),
        (delivery("g", [], [block("a.pdf", 1)], stopReason="toolUse"), "shown-only"),
    ],
)
def test_a_delivery_that_cannot_be_used_leaves_a_reason(row, reason):
    assert (files(QUESTION, row, DONE), reasons([GO], [QUESTION, row, DONE])) == ([], [reason])


def test_another_runs_mirror_lends_no_copy():
    mirror = delivery("g", [], [block("a", 1)], model="delivery-mirror", idempotencyKey="cron-delivery:1")
    assert copies(stored("go", "a", idempotencyKey="r:user"), mirror) == [None]


def test_descriptions_go_by_name_whatever_else_the_row_shows():
    failed = {"type": "attachment_error", "attachment": {"code": "file-not-found", "label": "a.pdf"}}
    row = delivery("a", ["/w/a.pdf", "/w/b.pdf"], [{"type": "thinking"}, block("b.pdf", 2), failed])
    assert files(QUESTION, row, fields=("name", "size")) == [("a.pdf", None), ("b.pdf", 2)]


def test_files_of_one_name_go_by_place_unless_one_failed():
    uris, failed = ["/x/a.pdf", "/y/a.pdf"], {"type": "attachment_error", "code": "x", "label": "a.pdf"}
    assert copies(QUESTION, delivery("a", uris, [block("a.pdf", 1), block("a.pdf", 2)])) == [
        outgoing(1),
        outgoing(2),
    ]
    assert copies(QUESTION, delivery("a", uris, [block("a.pdf", 2), failed])) == [None, None]


def test_a_file_sent_twice_keeps_its_type_and_size():
    early = assistant_record("early", "MEDIA:a.pdf", stopReason="toolUse")
    rows = (QUESTION, early, delivery("a", ["/w/a.pdf"], [block("a.pdf", 3)]))
    assert files(*rows, fields=("uri", "mime_type", "size")) == [("a.pdf", "application/pdf", 3)]


@pytest.mark.parametrize("limit", [None, 2])
@pytest.mark.parametrize(
    ("workspace", "uri"),
    [("/agent", "/agent/out/a.pdf"), ("/w/", "out/a.pdf"), ("$WORKSPACE_DIR", "out/a.pdf")],
)
def test_a_relative_path_starts_from_the_agents_workspace(workspace, uri, limit):
    header, answer = {"type": "session", "cwd": workspace}, assistant_record("a", "Done.\nMEDIA:out/a.pdf")
    records = [header, stored("old", "o"), QUESTION, answer]
    assert files(*records, limit=limit) == [(uri,)]
    (turn,) = recovered([load(user(PREFIX + "go"), say("Done.\nMEDIA:out/a.pdf"))], records, limit=limit)
    assert turn["items"][0]["text"] == "Done."
