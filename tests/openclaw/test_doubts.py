"""Where a default could give a wrong file and the inputs show the doubt, the file is skipped."""

import json

import pytest
from helpers import run, save
from openclaw.cases import (
    PREFIX,
    asked,
    cancelled,
    files_of,
    flat,
    late,
    names,
    reasons,
    said,
    spawn,
    stored,
    timed,
)

from acp_timeline import recover
from acp_timeline.testing.wire import (
    assistant_record,
    error,
    handshake,
    load,
    new_session,
    prompt,
    say,
    timeline,
    user,
)

GO = said("go")
HEADER = {"type": "session", "version": 3}


def window(*turns):
    return {"messages": flat(turns)}


def test_a_window_with_a_turn_that_the_recording_lacks_does_not_end_with_it():
    records = window(*(stored("go", name) for name in "abc"))
    assert files_of(recover(timeline(GO), records)) == [[]]
    assert files_of(recover(timeline(GO), records, ends_together=True)) == [["c"]]
    assert files_of(recover(timeline(*[GO] * 4), records)) == [[], ["a"], ["b"], ["c"]]


def test_a_reply_that_starts_with_the_session_lacks_the_newest_turns():
    for number, due in ((1, [[], []]), (3, [[], ["a"]])):
        records = window(stored("go", "a", __openclaw={"seq": number}))
        assert files_of(recover(timeline(GO, GO), records)) == due


def test_times_tell_whether_a_window_ends_with_the_recording():
    state = timed((10, GO), (20, GO))
    assert files_of(recover(state, window(stored("go", "a", at=10)))) == [[], []]
    assert files_of(recover(state, window(*(stored("go", str(t), at=t) for t in (0, 10, 20))))) == [
        ["10"],
        ["20"],
    ]
    untimed = timeline(GO, said("go", updated=10))
    assert files_of(recover(untimed, window(stored("go", "later", at=50)))) == [[], []]


def test_at_stops_the_recording_and_not_the_window(tmp_path):
    recording = save(tmp_path / "chat", new_session(), GO, GO, GO)
    (tmp_path / "window").write_text(json.dumps(window(stored("go", "third"))))
    flags = ["replay", recording, "--transcript", tmp_path / "window"]
    assert "third" in run(*flags).stdout and "third" not in run(*flags, "--at", 8).stdout


@pytest.mark.parametrize("clock", [0, -3600, 4, -2])
def test_a_clock_that_differs_from_the_gateways_costs_no_file(clock):
    state = timed(*((t, said("go", updated=t + 1)) for t in (10, 20, 30)), clock=clock)
    records = flat(stored("go", str(t), at=t) for t in (10, 20, 30))
    assert files_of(recover(state, records)) == [["10"], ["20"], ["30"]]


def test_another_clients_equal_prompt_is_known_by_its_time():
    assert files_of(recover(timed((50, said("go", updated=51))), stored("go", "theirs", at=10))) == [[]]
    state = timed((10, said("hi")), (50, GO))
    assert files_of(recover(state, flat([stored("hi", "a", at=10), stored("go", "theirs", at=30)]))) == [
        ["a"],
        [],
    ]


def test_a_turn_with_no_time_is_older_than_the_next_that_has_one():
    draft = [asked("x", "go", at=50), assistant_record("x", "MEDIA:/w/theirs", stopReason="toolUse")]
    assert reasons([cancelled("go"), said("hi", updated=20)], draft) == ["veto-time"]


def test_a_window_cannot_lack_a_turn_between_two_that_it_has():
    acp, records = [GO, said("between"), GO], flat([stored("go", "b"), stored("go", "c")])
    cut = [records[0] | {"parentId": "older"}, *records[1:]]
    assert names(acp, cut) == files_of(recover(timeline(*acp), window(*records))) == [[], [], []]
    assert names([GO, cancelled("between"), GO], cut) == names(acp, [HEADER, *records]) == [["b"], [], ["c"]]


def test_a_row_with_no_run_and_no_words_counts_only_after_a_failed_reply():
    assert names([GO], [HEADER, stored("go", "a"), late("x", "")]) == [["a"]]
    failed = [HEADER, asked("a", "go"), assistant_record("e", "", stopReason="error"), late("x", "")]
    assert names([said("go", reply="")], failed) == [["late-x"]]


def test_a_report_with_no_run_is_not_the_reply_of_a_turn_that_broke_off():
    question, answer = stored("go", "a")
    records = [HEADER, question, spawn("a"), answer, asked("b", "next"), late("a")]
    assert names([GO, [prompt("next"), error(1)]], records) == [["a"], []]
    assert names([GO, [prompt("next"), say("It is ready."), error(1)]], records) == [["a"], ["late-a"]]


def test_a_turn_that_a_restart_cut_off_keeps_its_file():
    assert names([handshake(1), prompt("go"), say("Sta"), handshake(1)], [stored("go", "a")]) == [["a"]]


def test_a_held_turn_keeps_its_file_from_a_reload_that_tells_it_differently():
    history = [user(PREFIX + "pw=***"), say("Done."), user(PREFIX + "new"), say("Done.")]
    state = timeline(new_session(), said("pw=secret"), load(*history))
    found = files_of(recover(state, flat([HEADER, stored("pw=***", "a"), stored("new", "b")])))
    assert (found[0], [name for each in found for name in each]) == (["a"], ["a", "b"])
