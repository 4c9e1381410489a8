"""Rows that answer no prompt go to the turn that caused them, or to none."""

import itertools

import pytest
from helpers import RECORDINGS, needs_shared
from openclaw.cases import (
    PREFIX,
    asked,
    in_run,
    late,
    named,
    names,
    reasons,
    report,
    said,
    spawn,
    spawning,
    stored,
    tool_result,
)

from acp_timeline import export, read, recover, replay
from acp_timeline.events import PromptSent
from acp_timeline.openclaw.source import open_source
from acp_timeline.projections.openclaw import masks
from acp_timeline.projections.openclaw.sessions import session_key
from acp_timeline.testing.wire import assistant_record, load, say, user, user_record

GO = said("go")
HEADER = {"type": "session", "version": 3}


def wake(text="Wake up.", **provenance):
    return user_record("wake", text, provenance=provenance)


def test_a_report_goes_to_the_turn_that_spawned_it_and_vetoes_no_repeat():
    records = [spawning("go", "a"), spawning("go", "b"), report("b"), named("go", "c"), report("a")]
    assert names([GO] * 3, records) == [["a", "late-a"], ["b", "late-b"], ["c"]]


def test_a_report_in_the_middle_of_another_turn_takes_none_of_its_rows():
    question, answer = named("next", "b")
    records = [spawning("go", "a"), question, report("a"), answer]
    assert names([GO, said("next")], records) == [["a", "late-a"], ["b"]]


def test_a_row_stored_after_the_next_prompt_stays_with_its_own():
    (one, answer), (other, reply) = named("go", "a"), named("next", "b")
    assert names([GO, said("next")], [one, other, answer, reply]) == [["a"], ["b"]]


def test_a_report_whose_start_is_not_there_goes_nowhere():
    acp, records = [said("next")], [spawning("go", "a"), named("next", "b"), report("a")]
    assert reasons(acp, records) == ["no-anchor", "no-anchor", "only-pairing"]
    assert reasons(acp, records[1:]) == ["unproven-task", "only-pairing"]
    assert names(acp, records) == names(acp, records[1:]) == [["b"]]


def test_a_subagent_that_a_report_starts_belongs_to_the_first_turn():
    again = in_run("announce:v1:agent:main:subagent:a:child-a", spawn("z"))
    records = [spawning("go", "a"), named("go", "b"), again, report("z")]
    assert names([GO, GO], records) == [["a", "late-z"], ["b"]]


@pytest.mark.parametrize(
    ("runs", "reason"),
    [
        ("child-a,child-z", "only-pairing"),
        ("child-a,child-b", "several-turns"),
        ("child-a,x", "unproven-task"),
    ],
)
def test_a_report_on_several_subagents_needs_one_turn_to_have_started_all(runs, reason):
    row = in_run(f"announce:requester-settle:main:agent:main:main:{runs}:yield-1", late("x"))
    records = [named("go", "a", spawn("a"), spawn("z")), spawning("go", "b"), row]
    assert reasons([GO, GO], records)[0] == reason
    assert names([GO, GO], records) == [["a", "late-x"] if reason == "only-pairing" else ["a"], ["b"]]


def test_a_report_with_a_user_record_is_known_by_its_session():
    opener = wake(
        kind="inter_session", sourceTool="subagent_announce", sourceSessionKey="agent:main:subagent:a"
    )
    for row in (late("a"), report("a")):
        assert names([GO, GO], [spawning("go", "a"), named("go", "b"), opener, row]) == [
            ["a", "late-a"],
            ["b"],
        ]


def test_asking_after_a_task_does_not_start_it():
    status = tool_result("s", "image_generate", {"existingTask": True, "taskId": "T"})
    done = wake(kind="inter_session", sourceSessionKey="image_generate:T")
    assert names([GO], [named("go", "a", status), done, late("x")]) == [["a"]]


@pytest.mark.parametrize("turn", [named, stored])
@pytest.mark.parametrize(
    "rows",
    [
        [in_run("0b5c", late("x"))],
        [in_run("exec-approval-followup:7", late("x"))],
        [late("x", model="automation-result")],
        [wake("[OpenClaw heartbeat poll]", kind="internal_system"), late("x")],
        [wake(kind="internal_system", sourceTool="cron"), in_run("0b5c", late("x"))],
        [wake(kind="inter_session", sourceTool="sessions_send"), late("x")],
        [wake("[Inter-session message] sourceSession=agent:main:other\nHello"), late("x")],
        [wake(kind="internal_system", sourceTool="main_session_restart_recovery"), late("x")],
    ],
)
def test_another_runs_file_is_not_given_to_the_nearest_prompt(turn, rows):
    records = [turn("go", "a"), rows, turn("go", "b")]
    assert (names([GO, GO], records), reasons([GO, GO], records)[0]) == ([["a"], ["b"]], "other-run")


def test_another_run_is_not_the_answer_to_a_prompt_that_has_none_yet():
    question, answer = named("go", "a")
    assert names([GO], [question, in_run("0b5c", late("x", "Done."))]) == [[]]
    assert names([GO], [asked("a", "go"), in_run("cron:job", late("x", "Done."))]) == [[]]
    assert names([GO], [question, late("x", model="automation-result"), answer]) == [["a"]]


def test_a_run_that_a_restart_cut_off_goes_on_in_its_turn():
    resumed = wake(kind="internal_system", sourceTool="main_session_restart_recovery")
    assert names([GO], [named("go", "a")[0], resumed, in_run("0b5c", late("x"))]) == [["late-x"]]


def test_a_fallback_load_may_show_a_report_in_the_turn_where_it_stands():
    history = [user(PREFIX + "go"), say("Done."), user(PREFIX + "hush"), say("It is ready.")]
    silent = in_run("run-b", assistant_record("b", "MEDIA:/w/b"))
    records = [spawning("go", "a"), named("hush", "b")[0], silent, report("a")]
    assert names([load(*history)], records) == [["a", "late-a"], ["b"]]


@pytest.mark.parametrize("words", ["It is ready.", "Done.", ""])
def test_a_report_that_names_no_run_counts_only_in_the_turn_that_awaits_it(words):
    question, answer = stored("go", "a")
    first, row = [HEADER, question, spawn("a"), answer], late("a", words)
    assert names([GO, GO], [first, row, stored("go", "b")]) == [["a", "late-a"], ["b"]]
    records = [first, stored("go", "b"), row]
    assert (names([GO, GO], records), reasons([GO, GO], records)[-1]) == ([["a"], ["b"]], "after-reply")


@pytest.mark.parametrize("words", ["It is ready.", ""])
@pytest.mark.parametrize("later_turns", [[], [stored("go", "b")]])
def test_a_row_after_a_finished_report_is_no_part_of_it(words, later_turns):
    question, answer = stored("go", "a")
    start = tool_result("s", "image_generate", {"taskId": "T"})
    done = wake(kind="inter_session", sourceSessionKey="image_generate:T")
    records = [HEADER, question, start, answer, *later_turns, done, late("image"), late("x", words)]
    acp = [GO] * (1 + len(later_turns))
    assert names(acp, records) == [["a", "late-image"], ["b"]][: len(acp)]
    assert "after-reply" in reasons(acp, records)


def test_a_continuation_that_is_too_costly_to_compare_is_rejected(monkeypatch):
    monkeypatch.setattr(masks, "_MAX_TRIES", 0)
    plain, masked = ("\n".join(f"pw={word}{'!' * n}" for n in range(3)) for word in ("x", "***"))
    records = [stored("go", "a"), late("x", masked)]
    assert reasons([said("go", reply=f"Done.\n{plain}")], records)[-1] == "work-bound"


def test_more_after_a_reply_counts_if_acp_shows_it():
    records = [stored("go", "a"), late("x", "And more.")]
    assert names([said("go", reply="Done. And more.")], records) == [["a", "late-x"]]
    assert names([GO], records) == [["a"]]
    assert names([load(user(PREFIX + "go"), say("Done. And more."))], records) == [["a"]]


def subagent_recording():
    """What opens the session, the events of each turn, and the transcript."""
    events = list(read(RECORDINGS / "openclaw-more/subagent.jsonl"))
    starts = [place for place, event in enumerate(events) if isinstance(event, PromptSent)]
    turns = [events[start:end] for start, end in itertools.pairwise([*starts, len(events)])]
    key = session_key(replay(events).sessions[0])
    return events[: starts[0]], turns, open_source(RECORDINGS / "openclaw-more/state").find(key).records


@needs_shared
@pytest.mark.parametrize(("first", "last"), list(itertools.combinations(range(4), 2)))
def test_no_cut_of_the_subagent_recording_or_its_transcript_moves_a_file(first, last):
    opening, turns, records = subagent_recording()
    state = replay(itertools.chain(opening, *turns[first:last]))
    due = [["sub-1.csv"], ["sub-2.csv"], []][first:last]
    for start, end in itertools.combinations(range(len(records) + 1), 2):
        for together in (False, True):
            (session,) = export(recover(state, records[start:end], ends_together=together))["sessions"]
            got = [[file["name"] for file in turn["attachments"]] for turn in session["turns"]]
            assert all(found in ([], files) for found, files in zip(got, due, strict=True))
            assert got == due or end - start < len(records)
