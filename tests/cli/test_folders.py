"""Every command reads a folder as one history."""

import gzip
import json
import os
import re
import shutil
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
from helpers import RECORDINGS, allow, needs_shared, permission, run, save
from rich.cells import cell_len

from acp_timeline import corpus_stats, read, replay
from acp_timeline.cli.main import main
from acp_timeline.events import MessageChunk
from acp_timeline.files import InputError
from acp_timeline.projections.document.excerpts import newest
from acp_timeline.projections.redaction import MASK
from acp_timeline.reading.folder import Folder, for_folding
from acp_timeline.testing import wire
from acp_timeline.testing.wire import (
    handshake,
    load,
    new_session,
    prompt,
    say,
    stop,
    tool_call,
    tool_update,
    user,
)

NOON, DAY = 1_799_064_000, 86_400  # 2027-01-04


def timed(start, *messages):
    """A second passes between messages."""
    flat = [each for group in messages for each in (group if isinstance(group, list) else [group])]
    return [{"ts": (start + n) * 1000, "dir": None, "msg": each} for n, each in enumerate(flat)]


def turn(words, total, session="s1", **more):
    spent = wire.update(
        "usage_update", session=session, used=1, size=9, cost={"amount": total, "currency": "USD"}, **more
    )
    return [prompt(words, session=session), say(words.upper(), session=session), spent, stop()]


def replayed(*words):
    return [*handshake(), *load(*(each for text in words for each in (user(text), say(text.upper()))))]


def rows(folder, by="turn", **options):
    return [row for each in corpus_stats(folder, by=by, **options) for row in each.rows]


def costs(folder):
    return sorted((row["prompt"], row["cost"]) for row in rows(folder))


def stats(*arguments, zone="UTC", columns=120):
    return run("stats", *arguments, env=os.environ | {"TZ": zone, "COLUMNS": str(columns)}).stdout


@pytest.fixture
def week(tmp_path):
    save(tmp_path / "z.jsonl", timed(NOON, handshake(), new_session(), turn("one", 1), turn("two", 3)))
    save(tmp_path / "a.jsonl", timed(NOON + DAY, replayed("one", "two"), turn("three", 7)))
    return tmp_path


def test_a_session_goes_on_over_files_whatever_their_names(week):
    assert [(row["file"][-7], row["turn"], row["cost"]) for row in rows(week)] == [
        ("a", 3, 4),
        ("z", 1, 1),
        ("z", 2, 2),
    ]
    assert [(row["file"][-7], row["turns"], row["cost"]) for row in rows(week, "session")] == [("a", 3, 7)]
    with ProcessPoolExecutor(2) as executor:
        assert rows(week, executor=executor) == rows(week)


@pytest.mark.parametrize("kind", ["the same", "gzip", "a start", "both in one", "a cut", "a redacted cut"])
def test_a_copy_counts_nothing_twice(week, kind):
    expected, whole, copy = costs(week), (week / "z.jsonl").read_bytes(), week / "copy.jsonl"
    copies = {
        "the same": whole,
        "gzip": gzip.compress(whole),
        "a start": b"".join(whole.splitlines(keepends=True)[:-2]),
        "both in one": whole + (week / "a.jsonl").read_bytes(),
    }
    if kind in copies:
        copy.write_bytes(copies[kind])
    else:
        run(
            "cut",
            week / "z.jsonl",
            "--turns",
            2,
            "-o",
            copy,
            *["--redact-pattern", "two"] * ("redacted" in kind),
        )
    assert copy.exists() and costs(week) == expected and len(rows(week, "session")) == 1


def test_a_resume_keeps_the_count_and_a_row_still_leads_to_its_turn(week):
    resume = [wire.request("session/resume", 5, sessionId="s1", cwd="/w"), wire.result(5)]
    save(week / "r.jsonl", timed(NOON + 2 * DAY, handshake(), resume, turn("four", 0.5)))
    (row,) = (row for row in rows(week) if row["prompt"] == "four")
    assert (row["turn"], row["file"][-7]) == (4, "r")
    assert "FOUR" in run("replay", week, "--turns", row["turn"]).stdout


@pytest.mark.parametrize(
    "stamp", [timed, lambda _, *messages: [each for group in messages for each in group]]
)
def test_runs_of_an_agent_that_gives_every_session_one_id_stay_apart(tmp_path, stamp):
    for number in (1, 2):
        save(
            tmp_path / f"{number}.jsonl",
            stamp(NOON + number * 99, handshake(), new_session(), turn(f"q{number}", number)),
        )
    assert [(row["turns"], row["cost"]) for row in rows(tmp_path, "session")] == [(1, 1), (1, 2)]


def test_days_are_local_and_since_leaves_out_what_came_before(week):
    def days(*flags, **options):
        found = json.loads(stats(week, "--by", "day", "--format", "json", *flags, **options))
        return [(row["day"], row["turns"], row["cost"]) for row in found]

    assert days() == [("2027-01-04", 2, 3), ("2027-01-05", 1, 4)]
    assert days(zone="XXX-13") == [("2027-01-05", 2, 3), ("2027-01-06", 1, 4)]
    assert days("--since", "2027-01-05") == [("2027-01-05", 1, 4)]
    (row,) = rows(week, "session", since=datetime(2027, 1, 5, tzinfo=UTC))
    assert (row["turns"], row["cost"], row["started_at"]) == (1, 4, "2027-01-04T12:00:04.000Z")


def test_time_is_split_once_and_a_subagents_wait_is_its_parents(tmp_path):
    def child(state):
        return wire.update("subagent_update", sessionId="kid", state={"state": state})

    asked = permission()
    asked["params"]["sessionId"] = "kid"
    work = [
        tool_call("t"),
        child("running"),
        asked,
        allow(),
        tool_update("t", status="completed"),
        child("idle"),
    ]
    parent, _ = rows(save(tmp_path / "a.jsonl", timed(NOON, prompt("go"), work, stop())))
    assert [parent[f"{name}seconds"] for name in ("", "wait_", "tool_", "model_")] == [7, 1, 4, 2]


def test_a_file_that_a_turn_changed_has_one_row(tmp_path):
    edits = [tool_call(name, kind="edit", status="completed", locations=[{"path": "/w/a"}]) for name in "cd"]
    assert [
        (row["path"], row["turn"]) for row in rows(save(tmp_path / "a.jsonl", prompt("q"), edits), "file")
    ] == [("/w/a", 1)]


@pytest.mark.parametrize("by", ["session", "turn", "day"])
@pytest.mark.parametrize("columns", [80, 120])
def test_the_text_table_fits_has_the_newest_first_and_a_total(week, by, columns):
    name, words = "ses_0123456789abcdef", "你好 \x1b[2J" * 40
    save(week / "b.jsonl", timed(NOON + 3 * DAY, handshake(), new_session(name), turn(words, 0.25, name)))
    lines = stats(week, "--by", by, columns=columns).splitlines()
    assert max(map(cell_len, lines)) <= columns and "\x1b" not in "".join(lines)
    assert lines[1].startswith("2027-01-07") and "total" in lines[-1] and "$7.25" in lines[-1]


def test_a_short_id_from_the_table_picks_its_session(tmp_path):
    path = save(
        tmp_path / "a.jsonl", *(turn(name[-3:], 1, name) for name in ("session-abc-one", "session-abd-two"))
    )
    short = next(word for word in stats(path).split() if word.startswith("session-abd"))
    assert short == "session-abd" and "TWO" in run("replay", path, "--session", short).stdout
    assert "TWO" in run("replay", path, "--session", short, "--turns", 1).stdout
    assert "no turn 2" in run("replay", path, "--session", short, "--turns", 2).stderr
    assert "several sessions" in run("replay", path, "--session", "session-ab").stderr
    assert "session session-abd-two, turn 1" in run("find", "TWO", path).stdout


@needs_shared
@pytest.mark.parametrize("folder", sorted(RECORDINGS.glob("adapters/*/")), ids=lambda folder: folder.name)
def test_real_files_count_as_one_recording_of_both_would(folder, tmp_path):
    (both := tmp_path / "both").write_bytes(
        b"".join((folder / f"{name}.jsonl").read_bytes() for name in ("live", "load"))
    )
    for name in ("live", "load"):
        shutil.copy(folder / f"{name}.jsonl", tmp_path)
        shutil.copy(folder / f"{name}.jsonl", tmp_path / f"{name} copy.jsonl")

    def figures(path):
        kept = ("session_id", "turn", "prompt", "tool_calls", "tokens", "cost", "seconds")
        return sorted(repr([row[name] for name in kept]) for row in rows(path))

    assert figures(tmp_path) == figures(both)


def test_files_with_no_dates_are_put_in_order_by_what_they_hold(tmp_path):
    resume = [wire.request("session/resume", 5, sessionId="s1", cwd="/w"), wire.result(5)]
    save(tmp_path / "d.jsonl", handshake(), new_session(), turn("one", 1))
    save(tmp_path / "c.jsonl", handshake(), resume, turn("two", 2), turn("three", 3))
    save(tmp_path / "b.jsonl", replayed("one", "two", "three"), turn("four", 4))
    save(tmp_path / "a.jsonl", replayed("one", "two", "three", "four"), turn("five", 5))
    assert sorted((row["turn"], row["cost"]) for row in rows(tmp_path)) == [(n, 1) for n in range(1, 6)]


def test_another_window_does_not_part_a_running_turn_from_its_end(tmp_path):
    queued = [prompt("one"), say("a"), say("b"), prompt("two", id=2), tool_call("c"), stop(), stop(id=2)]
    save(tmp_path / "a.jsonl", timed(NOON, handshake(), new_session(), queued))
    save(tmp_path / "b.jsonl", timed(NOON + 3, handshake(), turn("other", 1)))
    first = next(row for row in rows(tmp_path) if row["prompt"] == "one")
    assert (first["stop_reason"], first["tool_calls"], first["seconds"]) == ("end_turn", 1, 5)


def test_a_document_on_one_line_numbers_its_turns_and_its_copy_adds_none(week):
    later = timed(NOON + 2 * DAY, handshake(), turn("four", 8), turn("five", 9))
    for name in ("one.json", "copy.json"):
        (week / name).write_text(json.dumps({"messages": later}))
    assert sorted((row["turn"], row["prompt"]) for row in rows(week))[3:] == [(4, "four"), (5, "five")]


def test_a_form_is_waited_for_and_since_may_leave_only_a_subagent(tmp_path):
    form = wire.request("elicitation/create", 7, sessionId="s1", mode="form", message="Name?")
    child = wire.update("subagent_update", sessionId="kid", state={"state": "running"})
    path = save(
        tmp_path / "a.jsonl",
        timed(NOON - 1, prompt("go"), form, wire.result(7, action="accept"), child, stop()),
    )
    assert rows(path)[0]["wait_seconds"] == 1
    done = run("stats", path, "--since", "2027-01-04T12:00Z")
    assert (done.returncode, "no rows" in done.stderr) == (0, True)


def test_an_excerpt_is_priced_by_its_own_turns(tmp_path):
    path = save(
        tmp_path / "a.jsonl", handshake(), new_session(), turn("one", 1), turn("two", 3), turn("x", 7)
    )
    assert re.findall(r"(\d+) USD", run("replay", path, "--turns", "2").stdout) == ["2", "2"]


def test_tokens_may_be_written_with_a_point_and_a_lost_line_is_told_of(tmp_path):
    ended = wire.result(1, stopReason="end_turn", usage={"totalTokens": 20.0, "inputTokens": 1.5})
    path = save(tmp_path / "a.jsonl", prompt("go"), ended)
    assert [(row["tokens"], row["input_tokens"]) for row in rows(path)] == [(20, None)]
    assert run("stats", path).stderr == ""
    path.write_text(path.read_text().replace("end_turn", '"'))
    assert "a.jsonl: a figure may be short" in run("stats", path, "--by", "day").stderr


def begun(name, *words):
    return [*handshake(), *new_session(name), *(each for text in words for each in turn(text, 1, name))]


def story(folder):
    return {each.id: [turn.prompt.text for turn in each.turns] for each in replay(read(folder)).sessions}


def groups(folder):
    return sorted(sorted(s.id for s in replay(each.events).sessions) for each in Folder.at([folder]).groups())


@pytest.fixture
def history(tmp_path):
    save(tmp_path / "c.jsonl", timed(NOON, begun("s1", "one")))
    save(tmp_path / "b.jsonl", timed(NOON + DAY, replayed("one"), turn("two", 3)))
    save(tmp_path / "a.jsonl", timed(NOON + 3 * DAY, replayed("one", "two", "unrecorded")))
    save(tmp_path / "0.jsonl", timed(NOON + 2 * DAY, begun("other", "elsewhere")))
    return tmp_path


def test_a_turn_names_its_file_and_a_session_its_last_live_one(history):
    (session,) = json.loads(run("replay", history, "--session", "s", "--format", "json").stdout)["sessions"]
    assert [Path(each["file"]).stem for each in session["turns"]] == ["c", "b", "a"]
    assert {row["session_id"]: Path(row["file"]).stem for row in rows(history, "session")} == {
        "s1": "b",
        "other": "0",
    }


def test_text_comes_in_order_of_time_and_last_looks_at_dates(history):
    text, last = run("replay", history).stdout, run("replay", history, "--last", 1).stdout
    assert text.index("ONE") < text.index("ELSEWHERE")
    assert "ELSEWHERE" in last and "TWO" not in last


@pytest.mark.parametrize("form", ["atif", "otlp"])
def test_a_format_of_lines_has_every_conversation(history, tmp_path_factory, form):
    output = tmp_path_factory.mktemp("out") / "all.jsonl"
    assert main(["replay", str(history), "--format", form, "--full", "-o", str(output)]) == 0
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
def test_other_files_are_counted_in_one_line_and_a_damaged_one_fails(history, capsys, command):
    (history / "notes.txt").write_text("Notes\n")
    (history / "empty.log").touch()
    (history / "gone.jsonl").symlink_to("nowhere")
    assert main([command, str(history)]) == 0
    assert "passed over 2 files" in (warned := capsys.readouterr().err) and warned.count("\n") == 1
    assert main([command, str(history / "notes.txt")]) == 2
    (history / "damaged.gz").write_bytes(gzip.compress(b"{}" * 99)[:14])
    assert main([command, str(history)]) == 2
    out, warned = capsys.readouterr()
    assert "elsewhere" in out and "damaged.gz" in warned
    with pytest.raises(InputError, match=r"damaged\.gz"):
        replay(read(history))


def test_a_subfolder_that_cannot_be_listed_is_an_error(history, monkeypatch, capsys):
    (history / "private").mkdir()
    scandir = os.scandir

    def refusing(path):  # File modes would not stop root.
        if str(path).endswith("private"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert [main([command, str(history)]) for command in ("stats", "replay")] == [2, 2]
    assert capsys.readouterr().err.count("private: Permission denied") == 2
    assert [Path(each.path).name for each in corpus_stats(history) if each.error] == ["private"]


def test_a_folder_with_no_recording_writes_nothing(tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("Notes\n")
    assert main(["replay", str(tmp_path), "-o", str(tmp_path / "out.html")]) == 2
    assert "no recordings found" in capsys.readouterr().err and not (tmp_path / "out.html").exists()


def test_corpus_stats_takes_days_and_a_home_folder(history, monkeypatch):
    monkeypatch.setenv("HOME", str(history.parent))
    found = rows(f"~/{history.name}", "day")
    assert sorted((row["day"] is None, row["turns"], row["turns_without_cost"]) for row in found) == [
        *[(False, 1, 0)] * 3,
        (True, 1, 1),
    ]


@pytest.mark.parametrize("by", ["session", "turn", "day"])
def test_only_a_short_sum_is_marked(history, by):
    *lines, total = stats(history, "--by", by).splitlines()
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


def test_a_recorded_exit_waits_for_the_turn_that_waited(tmp_path):
    gone = wire.request("_acp_timeline/disconnected")
    save(tmp_path / "a.jsonl", timed(NOON, handshake(), prompt("slow")), timed(NOON + 99, stop()))
    save(tmp_path / "b.jsonl", timed(NOON + 9, handshake(), prompt("killed"), gone))
    assert [each.cut_off for each in replay(read(tmp_path)).sessions[0].turns] == [False, True]


def test_sessions_on_one_conversation_key_are_one_group(tmp_path):
    for name, key in (("a", "Main"), ("b", "agent:main:main"), ("c", "agent:main:other")):
        save(
            tmp_path / f"{name}.jsonl",
            wire.update("session_info_update", session=name, _meta={"sessionKey": key}),
        )
    assert groups(tmp_path) == [["a", "b"], ["c"]]


def test_a_warning_names_the_file_of_its_line(history, capsys):
    with (history / "b.jsonl").open("a") as file:
        file.write('{"jsonrpc": "2.0", "method": "sess\n')
    for command in ("replay", "stats"):
        assert main([command, str(history)]) == 0
        assert re.findall(r"\w+\.jsonl", capsys.readouterr().err) == ["b.jsonl"]


def test_a_fork_is_known_while_another_window_still_loads_its_parent(tmp_path):
    save(tmp_path / "a.jsonl", timed(NOON, handshake(), new_session(), prompt("a"), say("A", "m"), stop()))
    slow = timed(NOON + 100, handshake(), load(user("a"), say("A", "m")))
    slow[-1]["ts"] += 60_000
    save(tmp_path / "b.jsonl", slow)
    copy = load(user("a", session="s2"), say("A", "m", session="s2"), session="s2")
    save(tmp_path / "c.jsonl", timed(NOON + 110, handshake(), copy))
    assert [turn.inherited for turn in replay(read(tmp_path)).session("s2").turns] == [True]


def test_an_undated_file_with_only_a_rewind_is_not_taken_for_a_copy(tmp_path):
    resumed = [*handshake(), wire.request("session/resume", "r", sessionId="s1", cwd="/w"), wire.result("r")]
    point = wire.update("cursor_update", cursorId="before:p")
    save(tmp_path / "a.jsonl", [*handshake(), *new_session(), prompt("a"), point, say("A"), stop()])
    save(tmp_path / "b.jsonl", [*resumed, prompt("b"), say("B"), stop()])
    rewind = [
        wire.request("_session/rewind", 7, sessionId="s1", cursorId="before:p"),
        wire.result(7, rewound=True),
    ]
    save(tmp_path / "c.jsonl", [*resumed, *rewind])
    assert replay(read(tmp_path)).sessions[0].turns[0].undone


def test_the_turn_table_says_that_a_turn_was_cut_off(tmp_path):
    save(tmp_path / "a.jsonl", timed(NOON, handshake(), new_session(), prompt("a"), say("A"), handshake()))
    assert [row["cut_off"] for row in rows(tmp_path)] == [True]
    assert "cut off" in run("stats", tmp_path, "--by", "turn").stdout


def test_redacted_text_does_not_make_undated_turns_copies_of_each_other(tmp_path):
    for name, words in (("a", f"deploy with {MASK}"), ("b", "something else")):
        save(tmp_path / f"{name}.jsonl", handshake(), new_session(), prompt(words), say("Done."), stop())
    assert len(rows(tmp_path)) == 2


@pytest.mark.parametrize("options", [["--turns", "2"], ["--turns", "2-3"], ["--turns", "2-3", "--redact"]])
def test_a_cut_of_an_undated_recording_is_a_copy(tmp_path, options):
    turns = [
        [prompt(words, id=number), say("Done.", message), stop(id=number)]
        for number, (words, message) in enumerate(
            [("a", None), ("b", "msg_0123456789abcdef"), ("c", None)], 5
        )
    ]
    whole = save(tmp_path / "whole.jsonl", handshake(), new_session(), *turns)
    assert main(["cut", str(whole), *options, "-o", str(tmp_path / "cut.jsonl")]) == 0
    assert [(row["session_id"], row["prompt"]) for row in rows(tmp_path)] == [("s1", each) for each in "abc"]


@pytest.mark.parametrize(
    "ids", [(None, None), ("m1", "m1"), ("msg_0123456789abcdef", "msg_fedcba9876543210")]
)
def test_an_undated_turn_that_repeats_another_with_no_shared_unique_id_is_kept(tmp_path, ids):
    first, second = ([prompt("continue"), say("Done.", each), stop()] for each in ids)
    save(tmp_path / "a.jsonl", handshake(), new_session(), first)
    save(tmp_path / "b.jsonl", handshake(), load(user("continue"), say("Done.", ids[0])), second)
    assert [row["prompt"] for row in rows(tmp_path)] == ["continue"] * 2
    # The reload would hide the loss of the live turn, so check where each turn came from.
    assert [Path(row["file"]).name for row in rows(tmp_path)] == ["a.jsonl", "b.jsonl"]


def test_the_copy_that_has_more_of_the_last_turn_wins(tmp_path):
    whole = timed(NOON, handshake(), new_session(), turn("one " * 99, 1), turn("two", 3))
    save(tmp_path / "whole.jsonl", whole)
    assert main(["cut", str(tmp_path), "--turns", "2", "-o", str(tmp_path / "cut.jsonl")]) == 0
    save(tmp_path / "whole.jsonl", whole[:-3])
    turns = replay(read(tmp_path)).sessions[0].turns
    assert [(len(each.items), each.stop_reason) for each in turns] == [(1, "end_turn")] * 2


def test_a_cut_of_the_second_session_with_an_id_is_a_copy(tmp_path):
    for day, words in enumerate(("one", "two")):
        save(tmp_path / f"{words}.jsonl", timed(NOON + day * DAY, handshake(), new_session(), turn(words, 1)))
    assert main(["cut", str(tmp_path), "--session", "s1~2", "-o", str(tmp_path / "cut.jsonl")]) == 0
    assert costs(tmp_path) == [("one", 1), ("two", 1)]


def test_many_pulled_forks_count_their_shared_turn_once(tmp_path):
    for name in (f"s{n}" for n in range(40)):
        shared = [user("plan", session=name), say("A plan.", "msg_0123456789abcdef", session=name)]
        own = [user(name, session=name), say(f"re {name}", session=name)]
        save(tmp_path / f"{name}.jsonl", handshake(), load(*shared, *own, session=name))
    assert [row["prompt"] for row in rows(tmp_path)].count("plan") == 1


def test_a_long_prompt_with_no_spaces_is_shortened_in_the_table(tmp_path):
    save(tmp_path / "a.jsonl", prompt("修复测试" * 99), stop())
    assert rows(tmp_path)[0]["prompt"].startswith("修复测试")


def test_a_notebook_shows_the_newest_turns_by_date(tmp_path):
    save(tmp_path / "old.jsonl", timed(NOON, handshake(), new_session(), turn("one", 1), turn("two", 2)))
    save(tmp_path / "new.jsonl", timed(NOON + DAY, handshake(), new_session("s2"), turn("three", 1, "s2")))
    assert list(newest(replay(read(tmp_path)).sessions, 1)) == ["s2"]
