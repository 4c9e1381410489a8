"""Several ACP sessions that write to one transcript."""

import pytest
from attrs import evolve
from helpers import run, save
from openclaw.cases import asked, flat, in_session, stored

from acp_timeline import export, recover, replay
from acp_timeline.testing.wire import assistant_record, events, load, new_session, say, timeline, user

OPENED = [new_session("x", _meta={"sessionKey": "k"}), new_session("y", _meta={"sessionKey": "agent:main:K"})]
TURNS = [in_session(name) for name in "xyyx"]
RECORDS = flat(stored("go", name) for name in "abcd")


def names(state, transcript, **options):
    return [
        ["".join(file["name"] for file in turn["attachments"]) for turn in session["turns"]]
        for session in export(recover(state, transcript, **options))["sessions"]
    ]


def test_they_are_aligned_together_in_the_recordings_order():
    state = timeline(*OPENED, *TURNS)
    assert names(state, RECORDS) == [["a", "d"], ["b", "c"]]
    assert names(state, RECORDS, session_id="y") == [["", ""], ["b", "c"]]


def test_a_window_ends_at_the_newest_prompt_of_any_of_them():
    state = timeline(*OPENED, *TURNS)
    assert names(state, {"messages": RECORDS[4:]}) == [["", "d"], ["", "c"]]
    assert names(state, RECORDS[:4]) == [["", ""], ["", ""]]


def test_one_record_is_not_given_to_both():
    assert names(timeline(*OPENED, *TURNS[:2]), RECORDS[:2]) == [[""], [""]]


def test_a_reset_in_one_holds_for_the_other():
    reset = [asked("n", "/new"), assistant_record("n", "Done.", model="gateway-injected")]
    state = timeline(*OPENED, in_session("x", "/new"), in_session("y"))
    assert names(state, flat([reset, stored("go", "a")])) == [[""], ["a"]]


@pytest.mark.parametrize(("replayed", "files"), [(4, ["a", "", "c", "d"]), (2, ["a", "d"])])
def test_a_load_may_or_may_not_replay_the_others_turns(replayed, files):
    """x sent its second turn after y's two, so `b` cannot be its file, wherever a reload puts that turn."""
    history = [user("go", session="x"), say("Done.", session="x")] * replayed
    state = timeline(*OPENED, *TURNS, load(*history, session="x"))
    assert names(state, {"messages": RECORDS}) == [files, ["b", "c"]]


def test_with_no_order_to_go_by_repeats_are_skipped():
    state = replay(evolve(event, line=None) for event in events(*OPENED, *TURNS))
    assert names(state, {"messages": RECORDS}) == [["", ""], ["", ""]]


def test_explain_names_the_session(tmp_path):
    recording = save(tmp_path / "acp.jsonl", *OPENED, *TURNS[:2])
    transcript = save(tmp_path / "transcript.jsonl", RECORDS[:4], stored("other", "e"))
    lines = run("replay", recording, "--transcript", transcript, "--explain").stderr.splitlines()
    assert [line.partition(":")[0] for line in lines] == [
        "session x, turn 1 (g0-t0)",
        "session y, turn 1 (g0-t0)",
        "session x or y, no turn",
    ]
