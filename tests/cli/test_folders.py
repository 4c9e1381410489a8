"""`stats` takes a folder as one body of work."""

import gzip
import json
import os
import re
import shutil
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime

import pytest
from helpers import RECORDINGS, allow, needs_shared, permission, run, save
from rich.cells import cell_len

from acp_timeline import corpus_stats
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


@pytest.mark.parametrize(
    ("totals", "meta", "charged", "whole"),
    [
        pytest.param([1, 3, 7, 15], {}, [1, 2, 4, 8], 15, id="the session's total"),
        pytest.param([4, 2, 9, 1], {}, [4, 2, 5, 1], 12, id="a total from zero in each process"),
        pytest.param([1, 5, 3, 15], {}, [1, 4, 2, None], 15, id="a total from the load"),
        pytest.param([1, 2, 2, 4], {}, [1, 1, 1, None], 4, id="equal totals"),
        pytest.param([1, 3, 5, 15], {"_claude/origin": {}}, [1, 2, 4, None], 15, id="the dialect knows"),
    ],
)
def test_two_windows_on_one_session_are_each_charged_their_own(tmp_path, totals, meta, charged, whole):
    one, two, three, four = (
        turn(word, total, _meta=meta) for word, total in zip("1234", totals, strict=True)
    )
    first = timed(NOON, handshake(), new_session(), one) + timed(NOON + 200, three)
    save(tmp_path / "chat.jsonl", first, timed(NOON + DAY, replayed(*"123"), four))
    save(tmp_path / "chat.beside.jsonl", timed(NOON + 100, replayed("1"), two))
    assert [cost for _, cost in costs(tmp_path)] == charged
    assert rows(tmp_path, "session")[0]["cost"] == whole


def test_turns_that_run_at_once_in_two_windows_count_each_cent_once(tmp_path):
    asked, *answered = turn("slow", 7)
    first = timed(NOON, handshake(), new_session(), turn("one", 1), asked)
    save(tmp_path / "a.jsonl", first, timed(NOON + 200, answered, turn("then", 15)))
    save(tmp_path / "b.jsonl", timed(NOON + 100, replayed("one"), turn("quick", 3)))
    assert costs(tmp_path) == [("one", 1), ("quick", 2), ("slow", 4), ("then", 8)]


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
