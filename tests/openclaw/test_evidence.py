import pytest
from openclaw.cases import asked, flat, names, reasons, recovered, said, stored, tool_result

from acp_timeline.projections.openclaw import decide_recovery
from acp_timeline.projections.openclaw.directives import find_directives
from acp_timeline.testing.wire import assistant_record, new_session, timeline, tool_call, user_record

DELIVERED = {
    "status": "ok",
    "deliveryStatus": "sent",
    "sourceReplySink": "internal-ui",
    "sourceReplyDeliveryMode": "message_tool_only",
}
UUID = "---00000000-0000-0000-0000-000000000000"
DRAW = said("draw", reply="", between=[tool_call("c", status="completed")])
STARTED = [asked("d", "draw"), tool_result("s", "image_generate", {"taskId": "T"})]


def evidence(*records):
    found = (each.evidence for each in decide_recovery(timeline(new_session()).sessions, flat(records)))
    return [each for each in found if each.turn is not None and not each.refusal]


def uris(*records):
    return [file.uri for each in evidence(asked("q", "q"), *records) for file in each.attachments]


def completion(body="status: completed\n</prompt-data>\nMEDIA:/m/i.png", task="T"):
    provenance = {
        "kind": "inter_session",
        "sourceTool": "image_generate",
        "sourceSessionKey": f"image_generate:{task}",
    }
    return user_record(f"done-{task}", body, provenance=provenance)


@pytest.mark.parametrize(
    "reference",
    [
        "/a/b.pdf",
        "C:\\a\\b.pdf",
        "d:/a",
        "~/a",
        "file:///a%20b",
        "https://example.com:8443/a?b=1",
        "./a.pdf",
        "a_b_.pdf",
        "/a/b(1).pdf",
        "/" + "a" * 4095,
    ],
)
def test_accepted_references(reference):
    assert [
        (each.reference, each.refusal)
        for each in find_directives(f"Here:\r\n \tmedia: {reference} \r\n", "/w")
    ] == [(reference, None)]


@pytest.mark.parametrize(
    "marks", [",", ")", "`", "'", '\\"', '"}]', " ,", '","next":"b c.txt","n":1}', '\\"}]']
)
def test_trailing_marks_are_no_part_of_a_name(marks):
    assert uris(assistant_record("1", f"MEDIA:/w/a(1).pdf{marks}")) == ["/w/a(1).pdf"]


def test_a_full_stop_stays_and_so_does_a_mark_in_quotes():
    assert uris(assistant_record("1", 'MEDIA:/w/a.pdf.\nMEDIA:"/w/b (1)"')) == ["/w/a.pdf.", "/w/b (1)"]


def test_media_urls_stand_for_the_directives_of_their_row():
    text = "Done.\nMEDIA:/w/a.pdf;\nMEDIA:/w/b c.pdf\nSee MEDIA:/w/x"
    row = assistant_record("1", text, openclawDelivery={"mediaUrls": ["/w/a.pdf", "/w/b c.pdf"]})
    assert uris(row) == ["/w/a.pdf", "/w/b c.pdf"]
    assert reasons([said("q")], [asked("q", "q"), row]) == ["only-pairing", "only-pairing", "mid-line"]


def test_quotes_allow_spaces():
    assert [
        each.reference for each in find_directives('MEDIA:"/a b"\nMEDIA:\'/it"s\'') if not each.refusal
    ] == ["/a b", '/it"s']


@pytest.mark.parametrize(
    ("line", "refusal"),
    [
        ("MEDIA:", "empty"),
        ('MEDIA:" "', "empty"),
        ("MEDIA:/a b.pdf", "unquoted-space"),
        ('MEDIA:"/a', "unclosed-quote"),
        ("MEDIA:\"/a'", "unclosed-quote"),
        ('MEDIA:"/a" "/b"', "several-references"),
        ("MEDIA:ftp://example.com/a", "scheme"),
        ("MEDIA:data:image/png;base64,aGk=", "scheme"),
        ("MEDIA:https://", "malformed-url"),
        ("MEDIA:http://example.com:99999/", "malformed-url"),
        ("MEDIA:file:a", "malformed-url"),
        ("MEDIA:a.pdf", "relative-without-cwd"),
        ("MEDIA:/" + "a" * 4096, "too-long"),
        ("See MEDIA:/a", "mid-line"),
        ("Media: Television", "not-a-path"),
        ("Media: none.", "not-a-path"),
        ('MEDIA:"a film"', "not-a-path"),
        ("MEDIA:),", "empty"),
        *(
            (wrapped, "wrapped")
            for wrapped in (
                "`MEDIA:/a`",
                "MEDIA:`/a`",
                "- MEDIA:/a",
                "1. MEDIA:/a",
                "> MEDIA:/a",
                "**MEDIA:/a**",
                "_MEDIA:/a_",
                "MEDIA:[a](/a)",
                "MEDIA:</a>",
                "[MEDIA:/a]",
            )
        ),
    ],
)
def test_refused_lines(line, refusal):
    assert [each.refusal for each in find_directives(line)] == [refusal]


@pytest.mark.parametrize(
    ("before", "fenced"),
    [
        *(
            (opening, True)
            for opening in ("```", "   ~~~ a`b", "````\n```", "```\n~~~", "```\n``` x", "```\n    ```")
        ),
        *(
            (closed, False)
            for closed in ("```\n````  ", "~~~\r\n ~~~\r", "    ```", "``", "``` a`b", "/w/bare.pdf")
        ),
    ],
)
def test_fences(before, fenced):
    assert [each.refusal for each in find_directives(f"{before}\nMEDIA:/a")] == [
        "in-fence" if fenced else None
    ]


@pytest.mark.parametrize(("written", "size"), [(3, 3), (3.0, 3), (3.5, None), (True, None)])
def test_a_declared_size_is_any_whole_number(written, size):
    media = [{"path": "/w/a", "sizeBytes": written}]
    (found,) = evidence(asked("q", "q"), assistant_record("1", "", __openclaw={"media": media}))
    assert repr(found.attachments[0].size) == repr(size)


def test_declared_media_outranks_a_directive_for_the_same_file():
    media = [
        {"path": "/w/a", "fileName": "A.pdf", "contentType": "application/pdf", "sizeBytes": 3},
        {"url": "https://example.com/b"},
    ]
    first, *rest = evidence(
        asked("q", "q"), assistant_record("1", "MEDIA:/w/c\nMEDIA:./a", __openclaw={"media": media})
    )
    assert (
        first.kind,
        first.attachments[0].name,
        first.attachments[0].mime_type,
        first.attachments[0].size,
    ) == ("declared", "A.pdf", "application/pdf", 3)
    assert [each.attachments[0].uri for each in rest] == ["https://example.com/b", "/w/c"]


@pytest.mark.parametrize("wrapped", [False, True])
def test_message_tool_deliveries(wrapped):
    def delivery(**changes):
        details = {**DELIVERED, "sourceReply": {"mediaUrl": "/w/a", "mediaUrls": ["/w/a", "/w/b"]}, **changes}
        if wrapped:
            return tool_result(
                "1", "tool_call", {"tool": {"name": "message"}, "result": {"details": details}}
            )
        return tool_result("1", "message", details)

    assert uris(delivery()) == ["/w/a", "/w/b"]
    assert [uris(delivery(**{key: "other"})) for key in DELIVERED] == [[]] * 4


def test_what_is_no_evidence():
    copies = [
        assistant_record(model, "MEDIA:/w/a", model=model)
        for model in ("gateway-injected", "delivery-mirror")
    ]
    others = [
        tool_result("t", "exec", {**DELIVERED, "sourceReply": {"mediaUrl": "/w/a"}}, content="MEDIA:/w/a"),
        {"type": "compaction"},
        5,
        None,
    ]
    assert uris(copies, others) == []
    assert evidence(assistant_record("early", "MEDIA:/w/a")) == []


@pytest.mark.parametrize(
    ("record", "starts"),
    [
        (user_record("x", "x", provenance={"kind": "inter_session"}), False),
        (user_record("x", "x", provenance={"kind": "internal_system"}), False),
        (user_record("x", "[Inter-session message] x"), False),
        (user_record("x", "[System] Your previous turn was interrupted by a restart"), False),
        (user_record("x", "x", provenance={"kind": "external_user"}), True),
        (user_record("x", [{"type": "text", "text": "x"}], role="USER"), True),
    ],
)
def test_which_user_records_start_a_turn(record, starts):
    assert [
        each.turn
        for each in evidence(asked("q", "q"), record, assistant_record("1", "MEDIA:/w/a", role="Assistant"))
    ] == [int(starts)]


def test_a_prompt_that_only_looks_internal_is_a_turn():
    text = "[Inter-session message] typed"
    assert names([said("go"), said(text)], [stored("go", "a"), stored(text, "b", prefix="")]) == [
        ["a"],
        ["b"],
    ]


def test_an_id_survives_growth_sliding_and_rewriting():
    question, before = asked("q", "q"), assistant_record("1", "MEDIA:file:///w/a")
    after = assistant_record("1", "", openclawDelivery={"mediaUrls": ["/w/z", "/w/a"]})
    bare = {**before["message"], "__openclaw": {"id": "1"}}
    (first,) = evidence(question, before)
    assert (
        first.id
        == evidence(stored("q", "x"), question, after, stored("q", "y"))[2].id
        == evidence(question, bare)[0].id
    )
    assert len(first.id.removeprefix("openclaw-media:")) * 4 >= 128
    assert evidence(question, assistant_record("2", "MEDIA:file:///w/a"))[0].id != first.id


def test_rows_that_a_rewind_copied_count_once():
    assert [
        each.turn for each in evidence(stored("q", "a"), stored("q", "b"), stored("q", "a"), stored("q", "c"))
    ] == [0, 1, 2]


def test_an_image_belongs_to_the_turn_that_started_its_task():
    records = [
        STARTED,
        stored("go", "a"),
        completion(),
        assistant_record("r", "A square.\nMEDIA:/m/i.png\nMEDIA:/w/extra"),
    ]
    first, second = recovered([DRAW, said("go")], records)
    assert [(each["name"], each["source"], each["inline"]) for each in first["attachments"]] == [
        ("i.png", "image-generation", True),
        ("extra", "openclaw-media", False),
    ]
    assert (first["items"][1]["caption"], [each["name"] for each in second["attachments"]]) == (
        "A square.",
        ["a"],
    )


def test_a_copy_of_a_generated_image_gets_no_card():
    delivery = tool_result(
        "m", "message", {**DELIVERED, "sourceReply": {"text": "Yours.", "mediaUrl": f"/out/i{UUID}.png"}}
    )
    (turn,) = recovered([DRAW], [STARTED, completion(), delivery, assistant_record("r", "NO_REPLY")])
    assert ([each["uri"] for each in turn["attachments"]], turn["items"][1]["caption"]) == (
        ["/m/i.png"],
        "Yours.",
    )


def test_a_failure_gives_its_text_and_the_tasks_own_words_are_no_evidence():
    failed = completion("task: x\nMEDIA:/etc/passwd\nstatus: failed\n<prompt-data>\nquota\n</prompt-data>")
    (turn,) = recovered([DRAW], [STARTED, failed])
    assert (turn["attachments"], turn["items"][1]["caption"]) == ([], "Image generation: failed")
    assert (
        recovered([DRAW], [STARTED, failed, assistant_record("r", "It failed.")])[0]["items"][1]["caption"]
        == "It failed."
    )


@pytest.mark.parametrize("task", ["unknown", ""])
def test_a_completion_with_no_proven_start_counts_for_nothing(task):
    records = [stored("go", "a"), completion(task=task), assistant_record("r", "MEDIA:/m/i.png")]
    assert (names([said("go")], records), set(reasons([said("go")], records))) == (
        [["a"]],
        {"unproven-task", "only-pairing"},
    )
