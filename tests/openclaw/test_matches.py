"""Each transcript turn gets its ACP turn, or the reason why it has none."""

import pytest
from openclaw.cases import (
    PREFIX,
    asked,
    cancelled,
    flat,
    in_run,
    iso,
    late,
    named,
    names,
    report,
    said,
    spawning,
    stored,
    tool_result,
)

from acp_timeline.projections.openclaw import decide_recovery, subsequences
from acp_timeline.testing.wire import (
    assistant_record,
    cancel,
    error,
    load,
    prompt,
    say,
    stop,
    timeline,
    tool_call,
    update,
    user,
)

GO = said("go")
HEADER = {"type": "session", "version": 3}
NEW = [asked("n", "/new", prefix=""), assistant_record("n", "New.", model="gateway-injected")]


def matches(acp, records, **options):
    """The turn id and the reason for each stored prompt. Each is given a file, so that it has a decision."""
    rows = []
    for record in flat(records):
        rows.append(record)
        if record.get("message", {}).get("role") == "user":
            rows.append(tool_result(f"probe-{len(rows)}", "tts", {"media": {"path": "/probe"}}))
    return [
        (each.supplement and each.supplement.turn_id, each.reason)
        for each in decide_recovery(timeline(*acp).sessions, rows, **options)
        if each.evidence.kind == "tool-media"
    ]


def outcomes(acp, records, **options):
    return [turn_id or reason for turn_id, reason in matches(acp, records, **options)]


def failed(name, words):
    return [asked(name, "go"), assistant_record(f"a-{name}", words, stopReason="error")]


def test_each_transcript_turn_gets_a_match_and_the_tail_counts_only_when_asked():
    acp, records = [said("x"), GO, GO], [stored("other", "o"), stored("x", "a"), stored("go", "b")]
    sure = [(None, "no-anchor"), ("g0-t0", "only-pairing")]
    assert matches(acp, records) == [*sure, (None, "ambiguous")]
    assert matches(acp, records, ends_together=True) == [*sure, ("g0-t2", "tail-key")]


def test_the_tail_key_counts_a_repeat_that_pairs_with_nothing():
    end, odd = stored("end", "z"), stored("go", "o", reply="Other.")
    acp = [GO, said("go", reply="Other."), said("end")]
    got = outcomes(acp, [*(stored("go", name) for name in "abc"), end], ends_together=True)
    assert got == ["ambiguous", "g0-t0", "ambiguous", "g0-t2"]
    got = outcomes([GO, GO, GO, said("end")], [stored("go", "a"), odd, end], ends_together=True)
    assert got == ["g0-t1", "veto-reply", "g0-t3"]


def test_a_rejection_holds_repeats_to_the_closer_rule():
    assert outcomes([GO], [stored("go", name, reply="Done twice.") for name in "ab"]) == ["veto-reply"] * 2


@pytest.mark.parametrize(("repeats", "reason"), [(8, "veto-cancel"), (9, "ambiguous")])
def test_a_veto_is_named_only_if_every_repeat_was_looked_at(repeats, reason):
    assert outcomes([cancelled("go")] * repeats, [stored("go", "a")]) == [reason]


def test_a_reply_in_several_messages_is_read_as_one():
    acp = [said("go", between=[say("Looking"), tool_call("c")])]
    records = [stored("go", "a", reply="Looking Done."), stored("go", "b", reply="Other.")]
    assert outcomes(acp, records) == ["g0-t0", "veto-reply"]


@pytest.mark.parametrize("ending", [[cancel(), stop()], [stop("cancelled")]])
def test_either_sign_of_a_cancel_makes_the_reply_prove_nothing(ending):
    assert outcomes([[prompt("go"), say("Sta"), *ending]], [failed("a", "Other")]) == ["g0-t0"]


def test_acp_need_not_show_the_words_of_a_failed_reply():
    assert outcomes([said("go", reply="")], [failed("a", "Overloaded")]) == ["g0-t0"]


def test_all_but_the_last_word_of_a_running_turn_tells_repeats_apart():
    records = [stored("go", "a", reply="One six three"), stored("go", "b", reply="One two three")]
    assert outcomes([prompt("go"), say("One two thr")], records) == ["veto-reply", "g0-t0"]


def test_only_a_turn_that_ran_to_its_end_is_too_old_for_a_record():
    start = [prompt("go"), say("Done."), update("session_info_update", updatedAt=iso(5))]
    records = [{**HEADER, "version": 4}, stored("go", "a", at=10)]
    assert outcomes([start, stop()], records) == ["veto-time"]
    assert outcomes([start, error(1)], records) == ["g0-t0"]


def test_a_reset_pairs_with_its_own_record_and_parts_the_rest():
    acp = [said("/new", reply="New."), GO]
    assert outcomes(acp, [HEADER, NEW, stored("go", "a")]) == ["g0-t0", "g0-t1"]
    assert outcomes(acp, [HEADER, stored("go", "a")]) == ["veto-reset"]


def test_a_reset_that_acp_did_not_see_is_crossed_only_with_times_on_both_sides():
    assert outcomes([said("go", updated=25)], [HEADER, NEW, stored("go", "a")])[1] == "veto-reset"
    assert outcomes([GO], [HEADER, NEW, stored("go", "a", at=20)])[1] == "veto-reset"


def test_prompts_that_a_load_ran_together_come_after_its_reset():
    history = load(user("/new"), say("New."), user(PREFIX + "x"), user(PREFIX + "go"), say("Done."))
    got = outcomes([history], [HEADER, NEW, asked("x", "x"), stored("go", "a")])
    assert got == ["g1-t0", "merged-prompt", "merged-prompt"]


def test_internal_context_in_a_load_is_no_part_of_the_prompt():
    history = load(user(PREFIX + "go"), user("<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>"), say("Done."))
    assert outcomes([history], [stored("go", "a")]) == ["merged-prompt"]


@pytest.mark.parametrize(
    ("shown", "outcome"), [("Done. And more.", "g0-t0"), ("Done. And more. A notice.", "veto-reply")]
)
def test_a_repeat_may_show_the_rows_after_its_reply_and_nothing_else(shown, outcome):
    records = [stored("go", "a"), late("x", "And more."), stored("go", "b", reply="Other.")]
    assert outcomes([said("go", reply=shown)], records) == [outcome, "veto-reply"]


def test_rows_after_a_reply_count_if_acp_shows_them_all_even_without_the_reply():
    rows = [assistant_record("n", "And", stopReason="toolUse"), late("x", "more.")]
    assert names([said("go", reply="And more.")], [stored("go", "a"), rows]) == [["a", "late-x"]]


def test_another_runs_words_stand_in_for_a_reply_in_a_load_alone():
    silent = in_run("run-b", assistant_record("b", "MEDIA:/w/b"))
    records = [spawning("go", "a"), named("hush", "b")[0], silent, report("a")]
    first = [user(PREFIX + "go"), say("Done.")]
    assert outcomes([load(*first, user(PREFIX + "hush"), say("It is ready."))], records)[1] == "g1-t1"
    assert outcomes([load(*first, user(PREFIX + "hush"), say("Other"))], records)[1] == "veto-reply"
    assert outcomes([load(*first), said("hush", reply="It is ready.")], records)[1] == "veto-reply"


def test_prompts_that_one_side_lacks_cost_no_work(monkeypatch):
    monkeypatch.setattr(subsequences, "MAX_WORK", 0)
    acp = [*(said(f"a{n}") for n in range(60)), GO]
    records = [stored("go", "a"), *(stored(f"b{n}", str(n)) for n in range(60))]
    assert outcomes(acp, records) == ["g0-t60", *["no-anchor"] * 60]


def test_a_short_transcript_of_a_long_session_costs_little_work(monkeypatch):
    monkeypatch.setattr(subsequences, "MAX_WORK", 0)
    records = [stored("go", name) for name in "ab"]
    assert outcomes([GO] * 60, records, ends_together=True) == ["g0-t58", "g0-t59"]
