import shutil

import pytest
from dated import record, resume, turn
from helpers import RECORDINGS, needs_shared, run

from acp_timeline import check, export, read, replay
from acp_timeline.cli.main import main
from acp_timeline.testing.wire import load, new_session, request, result, say, update, user


def turns_in(path):
    """Each session's turns as their prompt, replies, cost and whether they were undone."""
    return {
        session["id"]: [
            (
                each["prompt"] and each["prompt"]["text"],
                [item["text"] for item in each["items"] if "text" in item],
                each["cost"] and each["cost"]["amount"],
                each["undone"],
            )
            for each in session["turns"]
        ]
        for session in export(replay(read(path)))["sessions"]
        if session["turns"]
    }


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "recordings"


@pytest.fixture
def cut(tmp_path):
    def make(folder, *flags):
        assert main(["cut", str(folder), *flags, "-o", str(tmp_path / "cut.jsonl")]) == 0
        return tmp_path / "cut.jsonl"

    return make


def test_turns_have_replays_numbers_and_a_reload_is_kept_only_for_what_it_adds(folder, cut):
    record(folder / "c.jsonl", new_session(), turn("one", say("1"), total=1), turn("two", say("2"), total=3))
    record(folder / "b.jsonl", resume(), turn("four", say("4")), day=1)
    words = {"one": "1", "two": "2", "three": "3", "four": "4"}
    record(folder / "a.jsonl", load(*(each for q, a in words.items() for each in (user(q), say(a)))), day=2)
    two, three, four = ("two", ["2"], 2, False), ("three", ["3"], None, False), ("four", ["4"], None, False)
    assert turns_in(cut(folder, "--turns", "2-4")) == {"s1": [two, three, four]}
    path = cut(folder, "--turns", "2,4")
    assert (turns_in(path), "session/load" in path.read_text()) == ({"s1": [two, four]}, False)


@pytest.mark.parametrize("flags", [[], ["--session", "s1", "--session", "s2"]])
def test_two_windows_with_the_same_request_ids_stay_apart(folder, cut, flags):
    record(folder / "a.jsonl", new_session(), turn("left", say("l"), total=1), turn("again", total=3))
    record(folder / "b.jsonl", new_session("s2"), turn("right", session="s2", total=5), start=500)
    path = cut(folder, *flags)
    assert turns_in(path) == {
        "s1": [("left", ["l"], 1, False), ("again", [], 2, False)],
        "s2": [("right", [], 5, False)],
    }
    assert [each.code for each in check(read(path)) if each.level == "MUST"] == []
    # A cut of a cut, alone or in a folder, keeps them apart too.
    (other := folder.parent / "other").mkdir()
    shutil.move(path, other)
    assert turns_in(cut(other)) == turns_in(cut(other / "cut.jsonl")) == turns_in(folder)


def test_different_sessions_with_one_id_stay_two(folder, cut):
    for day, words in enumerate(("first", "second")):
        record(folder / f"{day}.jsonl", new_session(), turn(words, say(words)), day=day)
    assert turns_in(cut(folder)) == {
        "s1": [("first", ["first"], None, False)],
        "s1~2": [("second", ["second"], None, False)],
    }


@pytest.mark.parametrize(
    ("turns", "undone"), [("1,3", [False, True]), ("2-4", [True, True, False]), ("3-", [True, False])]
)
def test_an_undone_turn_stays_undone_without_the_turns_that_its_rewind_counts(folder, cut, turns, undone):
    rewind = [
        request("_x.ai/rewind/execute", 9, sessionId="s1", targetPromptIndex=1),
        result(9, success=True),
    ]
    record(folder / "a.jsonl", new_session(), turn("one"), turn("two"), turn("three"), rewind, turn("four"))
    path = cut(folder, "--turns", turns)
    assert ([each[3] for each in turns_in(path)["s1"]], list(replay(read(path)).diagnostics)) == (undone, [])


def test_a_usage_update_that_names_the_model_is_not_set_up(folder, cut):
    def priced(words, total):
        cost, meta = {"amount": total, "currency": "USD"}, {"_claude/model": "m"}
        return turn(words, say(words), update("usage_update", used=1, size=9, cost=cost, _meta=meta))

    record(folder / "a.jsonl", new_session(), priced("one", 1), priced("two", 3), priced("three", 7))
    assert [each[2] for each in turns_in(cut(folder, "--turns", "1,3"))["s1"]] == [1, 4]


def test_an_unknown_session_lists_the_others_and_other_files_are_passed_over(folder):
    record(folder / "a.jsonl", new_session(), turn("one"))
    done = run("cut", folder, "--session", "x")
    assert (done.returncode, "no session x; it has: s1" in done.stderr) == (2, True)
    (folder / "notes.txt").write_text("notes")
    done = run("cut", folder)
    assert (done.returncode, "notes.txt" in done.stderr, '"one"' in done.stdout) == (0, True, True)


@needs_shared
@pytest.mark.parametrize("name", ["back-claude-rewind", "back-opencode-fork", "mistral-vibe-3.0.2"])
def test_each_real_turn_alone_replays_as_in_its_folder(cut, name):
    folder = RECORDINGS / "folders" / name
    tokens = {each["id"]: each["turns"] for each in export(replay(read(folder)))["sessions"]}
    for session, turns in turns_in(folder).items():
        for place, due in enumerate(turns):
            path = cut(folder, "--session", session, "--turns", str(place + 1))
            assert turns_in(path) == {session: [due]}
            (again,) = (t for each in export(replay(read(path)))["sessions"] for t in each["turns"])
            assert again["tokens"] == tokens[session][place]["tokens"]


def test_an_undone_turn_is_cut_once_when_a_load_with_no_ids_came_before_the_rewind(folder, cut):
    record(folder / "a.jsonl", new_session(), turn("one", say("1")), turn("two", say("2")))
    back = [
        request("_x.ai/rewind/execute", "r", sessionId="s1", targetPromptIndex=1),
        result("r", success=True),
    ]
    record(
        folder / "b.jsonl", load(), user("one"), say("1"), user("two"), say("2"), back, turn("three"), day=1
    )
    expected = [("two", ["2"], None, True), ("three", [], None, False)]
    assert turns_in(cut(folder, "--turns", "2-3")) == {"s1": expected}


def test_a_turn_that_another_window_cut_off_stays_cut_off(folder, cut):
    record(folder / "a.jsonl", new_session(), turn("one", say("1"))[:-1])
    (folder / "a.jsonl.lock").touch()
    record(folder / "b.jsonl", resume(), turn("two", say("2")), start=60_000)
    assert [each.cut_off for each in replay(read(cut(folder, "--turns", "1"))).sessions[0].turns] == [True]
