import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import PureWindowsPath

import pytest
import zstandard
from helpers import as_lines, save
from openclaw.cases import flat, said, stored

from acp_timeline import InputError, export, recover
from acp_timeline.openclaw.sqlite_store import sqlite_uri
from acp_timeline.testing.wire import new_session, prompt, timeline

KEY = "agent:main:chat"
RECORDS = flat([stored("one", "a"), stored("two", "b")])
BOTH = [["a"], ["b"]]


def names(transcript, key=KEY, **options):
    state = timeline(new_session(_meta={"sessionKey": key}), said("one"), said("two"))
    return [
        [file["name"] for file in turn["attachments"]]
        for turn in export(recover(state, transcript, **options))["sessions"][0]["turns"]
    ]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def files(tmp_path):
    folder = tmp_path / "agents/main/sessions"
    folder.mkdir(parents=True)
    index = {
        KEY: {"sessionId": "new", "usageFamilySessionIds": ["old", "new"]},
        "agent:main:other": {"sessionId": "other"},
    }
    (folder / "sessions.json").write_text(json.dumps(index))
    save(folder / "old.jsonl.reset.2026", RECORDS[:2])
    save(folder / "new.jsonl", RECORDS[2:])
    save(folder / "other.jsonl", stored("one", "wrong"))
    return folder


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "odd ?#% name/agents/main/agent/openclaw-agent.sqlite"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript(
            f"""PRAGMA journal_mode = WAL;
            CREATE TABLE session_nodes (session_key, current_session_id);
            CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd);
            INSERT INTO session_nodes VALUES ('{KEY}', 's');"""
        )
        for seq, record in enumerate(RECORDS[:3]):
            row = (
                (None, zstandard.compress(json.dumps(record).encode())) if seq else (json.dumps(record), None)
            )
            connection.execute("INSERT INTO transcript_events VALUES ('s', ?, ?, ?)", (seq, *row))
    return path


def test_release_7_from_its_folder_or_any_file_in_it(files, tmp_path):
    assert [names(path) for path in (tmp_path, files, files / "sessions.json", files / "other.jsonl")] == [
        BOTH
    ] * 4
    assert names(tmp_path, key="Chat") == BOTH


def test_release_9_is_read_and_never_written(database, tmp_path):
    before = snapshot(tmp_path)
    assert names(database) == names(database.parents[3]) == [["a"], []]
    assert snapshot(tmp_path) == before


def test_release_9_while_openclaw_is_writing(database):
    with closing(sqlite3.connect(database, isolation_level=None)) as writer:
        writer.execute("INSERT INTO transcript_events VALUES ('s', 3, ?, NULL)", (json.dumps(RECORDS[3]),))
        writer.executescript("BEGIN IMMEDIATE; DELETE FROM transcript_events")
        assert names(database) == names(f"{database}-wal") == BOTH


def test_rows_that_were_never_committed_are_not_read(database, tmp_path):
    crashed = tmp_path / "crashed"
    with closing(sqlite3.connect(database, isolation_level=None)) as writer:
        writer.executescript("PRAGMA journal_mode = DELETE; PRAGMA cache_size = 1; BEGIN")
        insert = "INSERT INTO transcript_events VALUES (?, 3, ?, NULL)"
        writer.execute(insert, ("s", json.dumps(RECORDS[3])))
        assert names(database) == [["a"], []]
        # So much that the unfinished write spills into the file.
        writer.executemany(insert, [("filler", "x" * 4000)] * 50)
        shutil.copytree(database.parent, crashed)
    before = snapshot(crashed)
    with pytest.raises(InputError, match="a write was cut off"):
        names(crashed)
    assert snapshot(crashed) == before


def test_a_unc_path_has_no_host_in_its_uri():
    assert sqlite_uri(PureWindowsPath(r"\\server\share\a b.sqlite")) == "file:////server/share/a%20b.sqlite"
    assert sqlite_uri(PureWindowsPath(r"C:\a.sqlite")) == "file:///C:/a.sqlite"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        as_lines(RECORDS),
        json.dumps({"messages": [each["message"] for each in RECORDS]}, indent=2),
        json.dumps({"header": {}, "entries": RECORDS}),
    ],
)
def test_a_file_on_its_own(tmp_path, text, encoding):
    (tmp_path / "t").write_text(text, encoding=encoding, newline="\r\n")
    assert names(tmp_path / "t") == BOTH


def test_chat_history_warns_and_must_be_of_this_session(tmp_path):
    (tmp_path / "t").write_text(
        json.dumps({"sessionKey": KEY, "messages": [each["message"] for each in RECORDS]})
    )
    with pytest.warns(UserWarning, match="chat.history"):
        assert names(tmp_path / "t") == BOTH
    with pytest.raises(InputError, match="holds no session agent:main:x"):
        names(tmp_path / "t", key="agent:main:x")


def test_an_unreadable_row_never_moves_a_file_to_the_turn_before(tmp_path):
    (tmp_path / "t").write_text(
        as_lines(RECORDS[:2]) + as_lines(RECORDS[2])[:30] + "\n" + as_lines(RECORDS[3])
    )
    with pytest.warns(UserWarning, match="line 3 is unreadable"):
        assert names(tmp_path / "t") == [["a"], []]


def test_where_the_session_cannot_be_told_the_keys_are_listed(files):
    with pytest.raises(InputError, match="--session-key: agent:main:chat, agent:main:other"):
        names(files, key=None)
    assert names(files, key=None, session_key=KEY) == BOTH


def test_a_bare_transcript_is_not_offered_to_two_sessions():
    state = timeline(said("one"), prompt("two", session="s2", id=2))
    with pytest.raises(InputError, match="--session: s1, s2"):
        recover(state, RECORDS)
    assert [len(each.turns[0].supplements) for each in recover(state, RECORDS, session_id="s1").sessions] == [
        1,
        0,
    ]


def test_an_unknown_layout_is_an_error(tmp_path, files, database):
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("ALTER TABLE transcript_events RENAME TO rows")
    (files / "sessions.json").write_text("[1]")
    (tmp_path / "empty").mkdir()
    causes = {
        database: "no such table",
        files: "unknown layout",
        tmp_path / "empty": "no OpenClaw store",
        save(tmp_path / "acp", said("one")): "not an OpenClaw transcript",
        tmp_path / "gone": "No such file",
    }
    for path, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            names(path)
