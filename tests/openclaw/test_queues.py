"""Prompts and reports that come while the agent is busy."""

import pytest
from openclaw.cases import (
    EPOCH,
    PREFIX,
    asked,
    block,
    delivery,
    flat,
    in_run,
    iso,
    late,
    named,
    names,
    outgoing,
    queued,
    reasons,
    report,
    said,
    spawning,
    stored,
    tool_result,
)

from acp_timeline import recover
from acp_timeline.testing.wire import (
    assistant_record,
    error,
    load,
    new_session,
    prompt,
    say,
    timeline,
    user,
    user_record,
)

GO, SILENT = said("go"), said("next", reply="")


def collected(*texts):
    items = (f"---\nQueued #{n} (from ACP)\n{PREFIX}{text}".strip() for n, text in enumerate(texts, 1))
    return "\n\n".join(["[Queued messages while agent was busy]", *items])


def test_a_queued_prompt_gets_the_reply_that_is_its_child():
    question, answer = queued("next", "b")
    note = {"type": "custom", "id": "note", "parentId": question["id"]}
    mirror = delivery("g", [], [], model="gateway-injected", idempotencyKey="run-a:assistant-media:1")
    for between, parent in (([], question["id"]), ([note], "note"), ([mirror], mirror["id"])):
        records = [named("go", "a"), question, between, answer | {"parentId": parent}]
        assert names([GO, SILENT], records) == [["a"], ["b"]]
    assert names([GO, SILENT], [named("go", "a"), question, answer | {"parentId": "other"}]) == [["a"], []]


def test_a_gateway_reply_has_numbers_in_the_place_of_parents():
    rows = [each["message"] for each in queued("next", "b")]
    rows = [
        row | {"__openclaw": {**row.get("__openclaw", {}), "id": str(n), "seq": n}}
        for n, row in enumerate(rows, 7)
    ]
    assert names([SILENT], rows) == [["b"]]


def test_another_run_is_not_the_reply_of_a_prompt_that_has_its_own_or_failed():
    question, other = queued("go", "x")
    assert names([GO], [question, other, in_run("run-x", stored("go", "a")[1])]) == [["a"]]
    assert reasons([[prompt("go"), error(1)]], [question, other]) == ["other-run"]


def test_a_queued_prompt_is_timed_by_its_sending():
    question, answer = queued("go", "b", at=10)
    records = [question | {"timestamp": iso(60)}, answer]
    assert names([said("go", reply="", updated=t) for t in (5, 11, 70)], records) == [[], ["b"], []]


def test_a_queued_prompt_may_be_stored_after_one_that_was_sent_later():
    question, answer = queued("next", "b", at=10)
    records = [stored("go", "a", at=20), question | {"timestamp": iso(30)}, answer]
    assert names([SILENT, GO], records) == [["b"], ["a"]]


@pytest.mark.parametrize("text", ["next", "a\n\n---\nQueued #7\nb", ""])
def test_a_collected_prompt_gets_its_file(text):
    records = queued(collected(text), "b", "followup-collect:s:1", prefix="")
    assert names([said(text, reply="")], records) == [["b"]]
    assert names([load(user(collected(text)), say("Done."))], records) == [["b"]]


def test_one_reply_to_several_collected_prompts_has_no_certain_turn():
    records = [queued(collected("next", "more"), "b", "followup-collect:s:1", prefix=""), named("go", "c")]
    acp = [SILENT, said("more", reply=""), GO]
    assert (names(acp, records), reasons(acp, records)[0]) == ([[], [], ["c"]], "several-turns")


def test_a_user_may_type_what_looks_collected():
    assert names([said(collected("x"))], [stored(collected("x"), "a", prefix="")]) == [["a"]]


def test_what_follows_a_steering_prompt_is_its_own_with_its_own_copy():
    def copy(number):
        key = f"run-a:assistant-media:{number}"
        return delivery(f"g{number}", [], [block("a", number)], model="gateway-injected", idempotencyKey=key)

    steering = asked("s", "go", idempotencyKey="run-s:user", __openclaw={"steerTargetRunId": "run-a"})
    answer = in_run("run-a", assistant_record("b", "Again.\nMEDIA:/w/a"))
    records = flat([named("go", "a"), steering, answer, copy(1), copy(2)])
    state = recover(
        timeline(new_session(), said("go", reply="Done.\n\nAgain."), said("go", reply="")), records
    )
    copies = [[each.attachments[0].stored_copy for each in t.supplements] for t in state.sessions[0].turns]
    assert copies == [[outgoing(1)], [outgoing(2)]]


def wake(name):
    child = f"agent:main:subagent:{name}"
    provenance = {"kind": "inter_session", "sourceSessionKey": child, "sourceTool": "subagent_announce"}
    key = f"announce:v1:{child}:child-{name}:active-wake"
    return user_record(f"wake-{name}", "News.", provenance=provenance, idempotencyKey=key)


def test_a_report_that_is_steered_in_after_a_reply_goes_to_the_turn_that_asked():
    records = [spawning("go", "a"), named("go", "b"), wake("a"), in_run("run-b", late("a"))]
    assert names([GO, said("go", reply="Done. It is ready.")], records) == [["a", "late-a"], ["b"]]


def test_one_reply_to_a_prompt_and_a_report_stands_where_acp_shows_it_or_nowhere():
    work, both = tool_result("t", "exec", {}), late("a", "Done.\nMEDIA:/w/b")
    records = [
        spawning("go", "a"),
        named("next", "b")[0],
        in_run("run-b", work),
        wake("a"),
        in_run("run-b", both),
    ]
    assert names([GO, said("next")], records) == [["a"], ["b", "late-a"]]
    work = in_run("fresh-b", work) | {"parentId": "u-b"}
    records = [spawning("go", "a"), queued("next", "b")[0], work, wake("a"), in_run("fresh-b", both)]
    assert (names([GO, SILENT], records), reasons([GO, SILENT], records)[1]) == ([["a"], []], "several-turns")


def reporting(name, *files, at=None):
    row = report(name)
    row["message"]["content"][0]["text"] = "\n".join(["Ready.", *(f"MEDIA:/w/{each}" for each in files)])
    if at is not None:
        row["timestamp"], row["message"]["timestamp"] = iso(at), (EPOCH + at) * 1000
    return row


@pytest.mark.parametrize(
    ("rows", "first", "second"),
    [
        ([reporting("b", "y"), reporting("a", "x")], ["x"], ["y"]),
        ([reporting("b", "y", "z"), reporting("a", "x")], ["x"], ["y", "z"]),
        ([reporting("b", "y")], [], ["y"]),
        ([reporting("b", "x", "y")], [], []),
        ([reporting("b", "x"), reporting("a")], [], []),
        ([reporting("b", "x", "y"), reporting("a", "x")], ["x"], []),
        ([reporting("b", "y", "z", at=10), reporting("a", at=500)], [], ["y", "z"]),
        ([reporting("b", "y", "z"), named("other", "c"), reporting("a")], [], ["y", "z"]),
        ([reporting("a"), reporting("b", "y", "z")], [], ["y", "z"]),
        ([reporting("a"), reporting("b", "x", "y"), reporting("unknown")], [], []),
    ],
)
def test_a_report_that_may_hold_another_turns_result_is_skipped(rows, first, second):
    records = [spawning("go", "a"), spawning("go", "b"), *rows]
    assert names([GO, GO], records) == [["a", *first], ["b", *second]]
