import json
import os

import pytest
from helpers import link

from acp_timeline import Resolver, Unavailable, export, replay
from acp_timeline.testing.wire import events, load, new_session, say, timeline

MEDIA_ID = "00000000-0000-0000-0000-000000000000"
STATE = timeline(new_session(_meta={"sessionKey": "agent:main:a"}))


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
