import json
import os
import sqlite3
from contextlib import closing

import pytest
from helpers import link
from openclaw.cases import KEY, asked, block, delivery, flat, media_id, outgoing, said, stored

from acp_timeline import Resolver, Unavailable, export, recover, replay
from acp_timeline.testing.wire import events, load, new_session, say, timeline

MEDIA_ID = "00000000-0000-0000-0000-000000000000"
STATE = timeline(new_session(_meta={"sessionKey": KEY}))
TABLE = "managed_outgoing_image_records"


@pytest.fixture
def resolver(tmp_path):
    (tmp_path / "a b.pdf").write_text("content")
    return Resolver.of(STATE.sessions[0], folders={"/w": tmp_path, "C:\\w": tmp_path}, state_folder=tmp_path)


@pytest.mark.parametrize(
    ("reference", "reason"),
    [
        ("/w/a\0", "nul"),
        ("file:///w/a%00", "nul"),
        ("/w/../a", "traversal"),
        ("file:///w/%2e%2E/a", "traversal"),
        ("C:\\w\\..\\a", "traversal"),
        ("\\\\example.invalid\\share", "unc-path"),
        ("//example.invalid/share", "unc-path"),
        ("file:////example.invalid/share", "unc-path"),
        ("file://example.invalid/a", "remote-host"),
        ("https://me:pw@example.invalid/a", "credentials"),
        ("/" + "a" * 4096, "too-long"),
    ],
)
def test_refusals_need_no_disk(resolver, reference, reason):
    (file,) = export(timeline(say(link(reference))))["sessions"][0]["turns"][0]["attachments"]
    assert (file["access"], file["reason"], resolver.resolve(reference).reason) == (
        "unavailable",
        reason,
        reason,
    )


def test_every_spelling_of_a_file_has_one_opaque_identity(resolver, tmp_path):
    (tmp_path / "alias").symlink_to(tmp_path / "a b.pdf")
    spellings = [
        "a b.pdf",
        "./a b.pdf",
        "/w/a b.pdf",
        "file://localhost/w/a%20b.pdf",
        "c:\\w\\a b.pdf",
        "alias",
        str(tmp_path / "a b.pdf"),
    ]
    (identity,) = {resolver.resolve(each).identity for each in spellings}
    assert len(identity) == 32
    assert resolver.resolve("/wrong/a b.pdf").reason == "missing"


def test_a_url_is_named_and_never_fetched(resolver):
    assert (
        resolver.resolve("HTTPS://Example.invalid:443/a#x")
        == resolver.resolve("https://example.invalid/a")
        != resolver.resolve("https://example.invalid/b")
    )
    with pytest.raises(Unavailable, match="not-local"):
        resolver.read(STATE, "https://example.invalid/a", limit=9)


def test_pipes_are_refused_and_a_folder_can_be_named_but_not_read(resolver, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert [resolver.resolve(each).reason for each in ("pipe", os.devnull, "/w")] == [
        "not-a-file",
        "not-a-file",
        None,
    ]
    with pytest.raises(Unavailable, match="not-a-file"):
        resolver.read(STATE, "/w", limit=9)


def test_each_read_resolves_again(resolver, tmp_path):
    (tmp_path / "allowed").mkdir()
    (tmp_path / "allowed/out").symlink_to(tmp_path / "a b.pdf")
    assert resolver.read(STATE, "a b.pdf", limit=7, within=[tmp_path]) == b"content"
    attempts = {
        "too-large": lambda: resolver.read(STATE, "a b.pdf", limit=6),
        "outside-folders": lambda: resolver.read(
            STATE, "allowed/out", limit=9, within=[tmp_path / "allowed"]
        ),
        "stale-generation": lambda: resolver.read(replay(events(load()), STATE), "a b.pdf", limit=9),
        "missing": lambda: (tmp_path / "a b.pdf").unlink() or resolver.read(STATE, "a b.pdf", limit=9),
    }
    for reason, attempt in attempts.items():
        with pytest.raises(Unavailable, match=reason):
            attempt()


def test_an_outgoing_url_needs_openclaws_record_for_this_session(resolver, tmp_path):
    def reason(key):
        return resolver.resolve(f"/api/chat/media/outgoing/agent%3Amain%3A{key}/{MEDIA_ID}/full").reason

    assert reason("a") == "no-record"
    record = tmp_path / f"media/outgoing/records/{MEDIA_ID}.json"
    record.parent.mkdir(parents=True)
    record.write_text(json.dumps({"sessionKey": "agent:main:a", "original": {"path": "/w/a b.pdf"}}))
    assert (reason("a"), reason("b")) == (None, "other-session")
    record.write_text(json.dumps({"sessionKey": "agent:main:b", "original": {"path": "/w/a b.pdf"}}))
    assert reason("a") == reason("b") == "other-session"


def test_a_scheme_that_only_folds_to_https_is_no_url():
    assert (
        export(timeline(say(link("http\u017f://a/b"))))["sessions"][0]["turns"][0]["attachments"][0]["name"]
        == "b"
    )


def test_a_label_is_a_plain_base_name():
    (file,) = export(timeline(say(link("/w/x", name="dir/a\u202efdp.\x1bexe"))))["sessions"][0]["turns"][0][
        "attachments"
    ]
    assert file["name"] == "afdp.exe"


@pytest.fixture
def state_folder(tmp_path):
    """A 2026.9 state folder that has moved since it was written, with a copy for each of two turns."""
    (tmp_path / "state").mkdir()
    (tmp_path / "media/outgoing/originals").mkdir(parents=True)
    change_records(
        tmp_path,
        f"""CREATE TABLE {TABLE} (attachment_id, session_key, original_media_root, original_media_subdir,
        original_media_id, cleanup_pending)""",
    )
    for number in (1, 2):
        (tmp_path / f"media/outgoing/originals/{number}.pdf").write_text(f"copy {number}")
        row = (media_id(number), KEY, "/elsewhere/media", "outgoing/originals", f"{number}.pdf", 0)
        change_records(tmp_path, f"INSERT INTO {TABLE} VALUES {row}")
    return tmp_path


def change_records(folder, statement):
    with closing(sqlite3.connect(folder / "state/openclaw.sqlite", isolation_level=None)) as connection:
        connection.execute(statement)


def sent_twice(uri):
    records = [[asked(n, "go"), delivery(n, [uri], [block("a.pdf", n)])] for n in (1, 2)]
    return recover(timeline(new_session(_meta={"sessionKey": KEY}), said("go"), said("go")), flat(records))


def accesses(state, resolver):
    checked = replay(resolver.events(state.sessions[0].turns), state)
    turns = export(checked)["sessions"][0]["turns"]
    return [file["reason"] or file["access"] for turn in turns for file in turn["attachments"]]


@pytest.mark.parametrize("inside", ["", "agents/main/agent/openclaw-agent.sqlite"])
def test_an_outgoing_url_of_release_9_opens(state_folder, inside):
    resolver = Resolver.of(STATE.sessions[0], state_folder=state_folder / inside)
    assert resolver.read(STATE, outgoing(2), limit=9) == b"copy 2"
    assert resolver.resolve(outgoing(3)).reason == "no-record"
    assert resolver.resolve(outgoing(2).replace("%3Aa/", "%3Ab/")).reason == "other-session"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("session_key = 'agent:main:b'", "other-session"),
        ("cleanup_pending = 1", "no-record"),
        ("original_media_subdir = 'inbound'", "no-record"),
        ("original_media_id = 'sub/1.pdf'", "no-record"),
        ("original_media_id = 'gone.pdf'", "missing"),
    ],
)
def test_a_record_that_does_not_hold_opens_nothing(state_folder, change, reason):
    change_records(state_folder, f"UPDATE {TABLE} SET {change}")
    resolver = Resolver.of(STATE.sessions[0], state_folder=state_folder)
    assert resolver.resolve(outgoing(1)).reason == reason
    assert accesses(sent_twice("/gone/a.pdf"), resolver) == ["missing"] * 2


def test_each_turn_gives_its_own_copy_whether_the_file_is_gone_or_overwritten(state_folder):
    state = sent_twice("/w/a.pdf")
    resolver = Resolver.of(state.sessions[0], folders={"/w": state_folder}, state_folder=state_folder)

    def contents():
        return [resolver.read(state, "/w/a.pdf", limit=9, turn_id=each) for each in ("g0-t0", "g0-t1", None)]

    assert accesses(state, resolver) == ["available"] * 2
    assert contents() == [b"copy 1", b"copy 2", b"copy 2"]
    with pytest.raises(Unavailable, match="outside-folders"):
        resolver.read(state, "/w/a.pdf", limit=9, within=[state_folder / "state"])
    (state_folder / "a.pdf").write_text("today")
    assert contents() == [b"copy 1", b"copy 2", b"copy 2"]
    (state_folder / "media/outgoing/originals/2.pdf").unlink()
    assert contents() == [b"copy 1", b"today", b"today"]


def test_an_older_copy_does_not_stand_for_a_later_delivery_that_has_none(state_folder):
    (state_folder / "a.pdf").write_text("today")
    records = [asked(1, "go"), delivery(1, ["/w/a.pdf"], [block("a.pdf", 1)]), stored("go", "a.pdf")]
    state = recover(timeline(new_session(_meta={"sessionKey": KEY}), said("go"), said("go")), flat(records))
    resolver = Resolver.of(state.sessions[0], folders={"/w": state_folder}, state_folder=state_folder)
    assert resolver.read(state, "a.pdf", limit=9) == b"today"
    assert resolver.read(state, "file:///w/a.pdf", limit=9, turn_id="g0-t0") == b"copy 1"


def test_a_copy_may_be_read_if_its_file_may(state_folder, tmp_path_factory):
    workspace, state = tmp_path_factory.mktemp("workspace"), sent_twice("/w/a.pdf")
    resolver = Resolver.of(state.sessions[0], folders={"/w": workspace}, state_folder=state_folder)
    assert resolver.read(state, "/w/a.pdf", limit=9, within=[workspace]) == b"copy 2"
    (state_folder / "media/outgoing/originals/2.pdf").unlink()
    (outside := tmp_path_factory.mktemp("outside") / "private").write_text("private")
    (state_folder / "media/outgoing/originals/2.pdf").symlink_to(outside)
    with pytest.raises(Unavailable, match="outside-folders"):
        resolver.read(state, "/w/a.pdf", limit=9, within=[workspace])


def test_no_copy_stands_in_for_a_refused_reference(state_folder):
    resolver = Resolver.of(STATE.sessions[0], state_folder=state_folder)
    assert resolver.resolve("/w/../a.pdf", stored_copy=outgoing(1)).reason == "traversal"
