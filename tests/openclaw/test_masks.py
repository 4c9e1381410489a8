"""OpenClaw masks what it takes for a secret. The shapes here are those that release 2026.9.6 gave."""

import pytest
from openclaw.cases import (
    EPOCH,
    PREFIX,
    asked,
    block,
    delivery,
    flat,
    iso,
    names,
    outgoing,
    queued,
    reasons,
    recovered,
    said,
    stored,
)

from acp_timeline import Resolver, export, recover, replay
from acp_timeline.projections.openclaw import masks, subsequences
from acp_timeline.testing.wire import load, new_session, say, text, timeline, user

GO = said("go")
KEY_FILE = "-----BEGIN KEY-----\n{}\n-----END KEY-----"


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ("const token = await getToken();", "const token = *** getToken();"),
        ("Use sk-abcdefghijklmnopqrstuvwxyz, then", "Use sk-abc…wxyz, then"),
        ('{"Authorization": "Bearer " + t, pw="a b"}', '{"Authorization": "***" + t, pw="***"}'),
        ('password: "my dog is called rex the second"', 'password: "my dog…cond"'),
        ("/a?token=<yours>", "/a?token=***<yours>"),
        ('Auth: Digest name="me",\n  response="ab"\nnext', "Auth: Digest ***\nnext"),
        (KEY_FILE.format("AAAA\nBBBB"), KEY_FILE.format("…redacted…")),
        ("**sk-abcdefghij** is it", "******* is it"),
        ("sk-abcdefghij", "***"),
        ("***Well then… now*** token=abc", "***Well then… now*** token=***"),
    ],
)
def test_a_mask_stands_for_what_it_hides(sent, kept):
    assert names([said(sent)], [stored(kept, "a")]) == [["a"]]
    assert names([load(user(PREFIX + kept), say("Done."))], [stored(kept, "a")]) == [["a"]]


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ("const token = await other();", "const token = *** getToken();"),
        ("token=abc and make a chart", "token=***"),
        ("token=abc\nx = 1", "token=***"),
        ('pw="a" or "b"', 'pw="***"'),
        ("Use sk-abcdefghijklmnopqrstuvwxyZ", "Use sk-abc…wxyz"),
        ("Use sk-abcdwxyz", "Use sk-abc…wxyz"),
        ("Well then tell me all of it now please", "Well then… now please"),
        ("go", "***"),
        ("token=***", "token=abc"),
    ],
)
def test_all_else_must_be_equal(sent, kept):
    assert reasons([said(sent)], [stored(kept, "a")]) == ["no-anchor"]


def test_prompts_that_differ_only_in_a_secret_are_repeats():
    acp, records = [said("pw=one"), said("pw=two")], [stored("pw=***", name) for name in "ab"]
    assert (names(acp, records), reasons(acp, records[:1])) == ([["a"], ["b"]], ["ambiguous"])


def test_a_masked_reply_still_tells_repeats_apart():
    acp = [said("go", reply=f"Look.\nPW=secret{n}\nPart {n}.") for n in (1, 2)]
    only_masked = stored("go", "a", reply="Wait.\nLook.\nPW=***\nPart 2.")
    assert reasons(acp[:1], [only_masked, only_masked[0] | {"id": "u"}]) == ["veto-reply"]
    assert names(acp, [stored("go", "a", reply="Look.\nPW=***\nPart 2.")]) == [[], ["a"]]
    twice = delivery("a", ["/w/a"], [])
    twice["message"]["content"] = [text("PW=***"), text("PW=secret1")]
    assert names([said("go", reply=f"PW=secret{n}") for n in (1, 2)], [asked("a", "go"), twice]) == [
        ["a"],
        [],
    ]


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ("a=x{0} step {0} b=y", "a=*** step {0} b=***"),
        ("Use sk-abcdefghijklmnop{0:04}", "Use sk-abc…{0:04}"),
        ("pw=x{0}", "pw=***"),
    ],
)
def test_work_is_linear_in_masked_prompts(monkeypatch, sent, kept):
    monkeypatch.setattr(masks, "_MAX_TRIES", 0)
    monkeypatch.setattr(subsequences, "MAX_WORK", 0)
    acp, records = (
        [said(sent.format(n)) for n in range(300)],
        [stored(kept.format(n), str(n)) for n in range(300)],
    )
    assert names(acp, records) == [[str(n)] for n in range(300)]


def test_past_the_bound_on_candidates_nothing_is_attached(monkeypatch):
    monkeypatch.setattr(masks, "_MAX_TRIES", 0)
    acp = [said(f"pw=x{'!' * n}") for n in range(3)]
    assert reasons(acp, [stored(f"pw=***{'!' * n}", str(n)) for n in range(3)]) == ["work-bound"] * 3


def copy(number, name, **fields):
    return {"type": "stored-copy", "url": outgoing(number), "name": name, "messageId": "m", **fields}


def files(*rows):
    (turn,) = recovered([GO], [asked("q", "go"), *rows])
    return [(file["uri"], file["name"], file["reason"]) for file in turn["attachments"]]


@pytest.mark.parametrize("in_own_row", [True, False])
def test_masked_references_take_their_true_names_from_their_copies(in_own_row):
    masked, true = "sk-qua…2026.pdf", ["sk-quarterly-report-2026.pdf", "sk-quality-review-of-2026.pdf"]
    blocks = [block(masked, 1), block(masked, 2)]
    rows = [delivery("a", [f"/w/{masked}"] * 2, blocks if in_own_row else [])]
    rows += [] if in_own_row else [delivery("g", [], blocks, model="gateway-injected")]
    assert files(*rows, copy(1, true[0]), copy(2, true[1])) == [(f"/w/{each}", each, None) for each in true]
    assert files(*rows) == [(f"/w/{masked}", masked, "masked")]


@pytest.mark.parametrize("uri", ["https://example.com/a.pdf?sig=***", "/w/***/a.pdf"])
def test_a_masked_address_is_replaced_by_the_copys_or_is_unavailable(uri):
    row = delivery("a", [uri], [block("a.pdf", 1)])
    assert files(row, copy(1, "a.pdf")) == [(outgoing(1), "a.pdf", None)]
    state = recover(timeline(new_session(), GO), [asked("q", "go"), row])
    checked = replay(Resolver.of(state.sessions[0]).events(state.sessions[0].turns), state)
    for each in (state, checked):
        (file,) = export(each)["sessions"][0]["turns"][0]["attachments"]
        assert (file["access"], file["reason"]) == ("unavailable", "masked")


def test_a_name_that_only_looks_masked_is_found_on_disk(tmp_path):
    (tmp_path / "minutes…2026.pdf").touch()
    state = recover(timeline(new_session(), GO), stored("go", "minutes…2026.pdf"))
    (answer,) = Resolver.of(state.sessions[0], folders={"/w": tmp_path}).events(state.sessions[0].turns)
    assert answer.access.reason is None


def test_a_queued_reply_takes_the_copy_that_was_made_for_it_though_no_row_names_it():
    records = flat([queued("go", "a", at=10), queued("go", "b", at=20)])
    records[3]["message"]["content"] = records[1]["message"]["content"]
    records[1]["timestamp"], records[3]["timestamp"] = iso(12), iso(22)
    copies = [copy(n, "a", messageId=None, created=EPOCH + n) for n in (5, 13, 23)]
    turns = recover(timeline(new_session(), GO, GO), records + copies).sessions[0].turns
    assert [turn.supplements[0].attachments[0].stored_copy for turn in turns] == [outgoing(13), outgoing(23)]
