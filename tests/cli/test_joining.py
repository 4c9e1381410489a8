"""Every command reads a folder as one history."""

import gzip
import json
import os
from pathlib import Path

import pytest
from helpers import RECORDINGS, needs_shared, run, save
from test_folders import DAY, NOON, replayed, rows, stats, timed, turn

from acp_timeline import corpus_stats, read, replay
from acp_timeline.cli.main import main
from acp_timeline.events import MessageChunk
from acp_timeline.files import InputError
from acp_timeline.reading.folder import Folder, for_folding
from acp_timeline.testing import wire
from acp_timeline.testing.wire import handshake, load, new_session, prompt, say, stop, tool_call, user


def begun(name, *words):
    return [*handshake(), *new_session(name), *(each for text in words for each in turn(text, 1, name))]


def story(folder):
    return {each.id: [turn.prompt.text for turn in each.turns] for each in replay(read(folder)).sessions}


def groups(folder):
    return sorted(sorted(s.id for s in replay(each.events).sessions) for each in Folder.at([folder]).groups())


@pytest.fixture
def week(tmp_path):
    save(tmp_path / "c.jsonl", timed(NOON, begun("s1", "one")))
    save(tmp_path / "b.jsonl", timed(NOON + DAY, replayed("one"), turn("two", 3)))
    save(tmp_path / "a.jsonl", timed(NOON + 3 * DAY, replayed("one", "two", "unrecorded")))
    save(tmp_path / "0.jsonl", timed(NOON + 2 * DAY, begun("other", "elsewhere")))
    return tmp_path


def test_a_turn_names_its_file_and_a_session_its_last_live_one(week):
    (session,) = json.loads(run("replay", week, "--session", "s", "--format", "json").stdout)["sessions"]
    assert [Path(each["file"]).stem for each in session["turns"]] == ["c", "b", "a"]
    assert {row["session_id"]: Path(row["file"]).stem for row in rows(week, "session")} == {
        "s1": "b",
        "other": "0",
    }


def test_text_comes_in_order_of_time_and_last_looks_at_dates(week):
    text, last = run("replay", week).stdout, run("replay", week, "--last", 1).stdout
    assert text.index("ONE") < text.index("ELSEWHERE")
    assert "ELSEWHERE" in last and "TWO" not in last


@pytest.mark.parametrize("form", ["atif", "otlp"])
def test_a_format_of_lines_has_every_conversation(week, tmp_path_factory, form):
    output = tmp_path_factory.mktemp("out") / "all.jsonl"
    assert main(["replay", str(week), "--format", form, "--full", "-o", str(output)]) == 0
    lines = [json.dumps(json.loads(line)) for line in output.read_text().splitlines()]
    assert sorted(("TWO" in line, "ELSEWHERE" in line) for line in lines) == [(False, True), (True, False)]


def test_windows_on_different_sessions_interleave_and_end_no_turn_of_the_other(tmp_path):
    for name, start in (("a", NOON), ("b", NOON + 2.5)):
        words = [say(f"{n}", f"m{name}{n}", session=name) for n in range(4)]
        save(tmp_path / f"{name}.jsonl", timed(start, begun(name), prompt("go", session=name), words, stop()))
    speakers = [event.session_id for event in read(tmp_path) if type(event) is MessageChunk]
    assert "".join(speakers) == "aaababbb"
    assert [each.turns[0].stop_reason for each in replay(read(tmp_path)).sessions] == ["end_turn"] * 2


def test_a_reload_stays_whole_while_another_window_prompts(tmp_path):
    save(tmp_path / "a.jsonl", timed(NOON, begun("s1", "one")), timed(NOON + 104, turn("two", 2)))
    save(tmp_path / "b.jsonl", timed(NOON + 100, replayed("one", "unrecorded")))
    assert story(tmp_path) == {"s1": ["one", "unrecorded", "two"]}


@pytest.mark.parametrize(
    ("locked", "later", "cut_off"), [(False, 99, True), (True, 99, False), (True, 2 * DAY, True)]
)
def test_an_open_turn_is_cut_off_by_a_later_file_unless_it_is_still_recorded(
    tmp_path, locked, later, cut_off
):
    save(tmp_path / "a.jsonl", timed(NOON, begun("s1"), prompt("go"), say("half")))
    assert not replay(read(tmp_path)).sessions[0].turns[0].ended
    save(tmp_path / "b.jsonl", timed(NOON + later, begun("other", "next")))
    if locked:
        (tmp_path / "a.jsonl.lock").touch()
    assert replay(read(tmp_path)).sessions[0].turns[0].cut_off is cut_off


def test_sessions_with_one_id_get_names_that_every_command_takes(tmp_path):
    for name, start, word in (("b", NOON, "first"), ("a", NOON + 99, "second")):
        save(tmp_path / f"{name}.jsonl", timed(start, begun("s", word)))
    assert story(tmp_path) == {"s": ["first"], "s~2": ["second"]}
    shown = run("replay", tmp_path, "--session", "s~2").stdout
    assert "SECOND" in shown and "FIRST" not in shown


def test_a_finished_turn_is_no_copy_of_a_longer_one(tmp_path):
    for words in ("Yes", "Yes, and"):
        save(tmp_path / f"{words}.jsonl", begun("s1"), prompt("go"), say(words), stop())
    assert len(rows(tmp_path)) == 2


def test_groups_follow_sessions_and_not_files(tmp_path):
    """An editor has several sessions in each file, and lists them all."""
    listed = wire.result(9, sessions=[{"sessionId": f"s{n}", "cwd": "/w"} for n in range(9)])
    for n in range(8):
        both = [turn(f"day {n}", n, f"s{n}"), turn(f"day {n}", n, f"s{n + 1}")]
        save(
            tmp_path / f"{n}.jsonl",
            timed(NOON + n * DAY, handshake(), wire.request("session/list", 9), listed, *both),
        )
    decoded = []

    def reader(path):
        decoded.append(Path(path).stem)
        return for_folding(path)

    assert [len(replay(each.events).sessions) for each in Folder.at([tmp_path]).groups(reader)] == [2] + [
        1
    ] * 7
    assert decoded == list("01234567")
    decoded.clear()
    (session,) = replay(Folder.at([tmp_path]).group_of(["s4"], reader).events).sessions
    assert (len(session.turns), decoded) == (2, ["3", "4"])


def test_forks_and_subagents_are_in_their_parents_group(tmp_path):
    child = wire.update("subagent_update", sessionId="kid", state={"state": "running"})
    fork = [wire.request("session/fork", 7, sessionId="s1", cwd="/w"), wire.result(7, sessionId="named")]
    files = {
        "parent": [begun("s1"), prompt("go"), tool_call("toolu_1"), child, stop()],
        "fork": [handshake(), fork],
        "by ids": [load(user("go", session="copy"), tool_call("toolu_1", session="copy"), session="copy")],
        "child": [load(say("done", session="kid"), session="kid")],
        "other": [begun("other", "go")],
    }
    for place, (name, messages) in enumerate(files.items()):
        save(tmp_path / f"{name}.jsonl", timed(NOON + 99 * place, *messages))
    assert groups(tmp_path) == [["copy", "kid", "named", "s1"], ["other"]]


def test_an_id_from_a_counter_links_nothing(tmp_path):
    for n in range(40):
        save(tmp_path / f"{n}.jsonl", prompt("go", session=f"s{n}"), tool_call("call_1", session=f"s{n}"))
    assert len(groups(tmp_path)) == 40


@pytest.mark.parametrize(
    "encode",
    [
        pytest.param(lambda line: line.encode("utf-16-le"), id="UTF-16"),
        pytest.param(lambda line: f"[agent] {json.loads(line)['msg']!r}\n".encode(), id="Python literals"),
        pytest.param(
            lambda line: json.dumps({"msg": json.dumps(json.loads(line)["msg"])}).encode() + b"\n",
            id="JSON in JSON",
        ),
    ],
)
def test_a_session_is_found_however_its_file_spells_it(tmp_path, encode):
    name = "会话/1"
    save(tmp_path / "a.jsonl", timed(NOON, begun(name, "one")))
    lines = (json.dumps(each) + "\n" for each in timed(NOON + 99, turn("two", 2, name)))
    (tmp_path / "b.log").write_bytes(b"".join(map(encode, lines)))
    assert [row["turns"] for row in rows(tmp_path, "session")] == [2]


@pytest.mark.parametrize("command", ["replay", "stats"])
def test_other_files_are_counted_in_one_line_and_a_damaged_one_fails(week, capsys, command):
    (week / "notes.txt").write_text("Notes\n")
    (week / "empty.log").touch()
    (week / "gone.jsonl").symlink_to("nowhere")
    assert main([command, str(week)]) == 0
    assert "passed over 2 files" in (warned := capsys.readouterr().err) and warned.count("\n") == 1
    assert main([command, str(week / "notes.txt")]) == 2
    (week / "damaged.gz").write_bytes(gzip.compress(b"{}" * 99)[:14])
    assert main([command, str(week)]) == 2
    out, warned = capsys.readouterr()
    assert "elsewhere" in out and "damaged.gz" in warned
    with pytest.raises(InputError, match=r"damaged\.gz"):
        replay(read(week))


def test_a_subfolder_that_cannot_be_listed_is_an_error(week, monkeypatch, capsys):
    (week / "private").mkdir()
    scandir = os.scandir

    def refusing(path):  # File modes would not stop root.
        if str(path).endswith("private"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert [main([command, str(week)]) for command in ("stats", "replay")] == [2, 2]
    assert capsys.readouterr().err.count("private: Permission denied") == 2
    assert [Path(each.path).name for each in corpus_stats(week) if each.error] == ["private"]


def test_a_folder_with_no_recording_writes_nothing(tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("Notes\n")
    assert main(["replay", str(tmp_path), "-o", str(tmp_path / "out.html")]) == 2
    assert "no recordings found" in capsys.readouterr().err and not (tmp_path / "out.html").exists()


def test_corpus_stats_takes_days_and_a_home_folder(week, monkeypatch):
    monkeypatch.setenv("HOME", str(week.parent))
    days = rows(f"~/{week.name}", "day")
    assert sorted((row["day"] is None, row["turns"], row["turns_without_cost"]) for row in days) == [
        *[(False, 1, 0)] * 3,
        (True, 1, 1),
    ]


@pytest.mark.parametrize("by", ["session", "turn", "day"])
def test_only_a_short_sum_is_marked(week, by):
    *lines, total = stats(week, "--by", by).splitlines()
    assert "≥$4.00" in total and sum("≥" in line for line in lines) == (by == "session")


@needs_shared
@pytest.mark.parametrize("folder", sorted(RECORDINGS.glob("folders/*/")), ids=lambda folder: folder.name)
def test_on_real_folders_groups_equal_the_whole_and_the_tables_agree(folder):
    whole = {each.id: each for each in replay(read(folder)).sessions}
    assert {s.id: s for each in Folder.at([folder]).groups() for s in replay(each.events).sessions} == whole

    def totals(by):
        every = rows(folder, by)
        tops = [row for row in every if not row.get("parent_session_id")]
        return (
            sum(row.get("turns", 1) for row in tops),
            round(sum(row["cost"] or 0 for row in tops), 6),
            sum(row["tokens"] or 0 for row in every),
            *(sum(row.get(f"turns_without_{x}", row[x] is None) for row in tops) for x in ("cost", "tokens")),
        )

    assert totals("session") == totals("day") == totals("turn")
