"""`examine` finds planted faults at the right level, and charges no right behaviour.

A fault is planted in what our reducer is given, or in what it shows.
"""

import itertools

import pytest

from acp_timeline.testing import Subject, examine, outline, wire
from acp_timeline.testing.examining import growth
from acp_timeline.testing.examining.adapters import Answer, Failure


def subject(*faults, then=lambda turns: turns):
    def view(messages):
        for fault in faults:
            messages = [*fault(messages)]
        shown = outline(wire.timeline(list(messages)), details=True)
        return {session: then(turns) for session, turns in shown.items()}

    return Subject((), lambda messages, message: (*messages, message), view, takes_messages=True)


def found(reducer, version=1, examples=1):
    return {each.code: each.level for each in examine(reducer, version=version, examples=examples).findings}


def updates(messages, *kinds):
    every = (each["params"]["update"] for each in messages if each.get("method") == "session/update")
    return [each for each in every if each["sessionUpdate"] in kinds]


def without(messages, dropped):
    return [each for each in messages if not any(each.get("params", {}).get("update") is x for x in dropped)]


def chunks(messages):
    return [each for each in updates(messages, "agent_message_chunk") if "text" in each["content"]]


def drops_repeats(messages):
    return without(messages, [b for a, b in itertools.pairwise(chunks(messages)) if a == b])


def takes_chunks_for_snapshots(messages):
    texts = [(a, a["content"]["text"], b["content"]["text"]) for a, b in itertools.pairwise(chunks(messages))]
    return without(messages, [a for a, old, new in texts if old and new != old and new.startswith(old)])


def trims_chunks(messages):
    for each in chunks(messages):
        each["content"]["text"] = each["content"]["text"].strip()
    return messages


def splits_chunks_with_no_id(messages):
    for number, each in enumerate(chunks(messages)):
        each.setdefault("messageId", f"own{number}")
    return messages


def ignores_message_ids(messages):
    for each in chunks(messages):
        each.pop("messageId", None)
    return messages


def keys_messages_by_id_alone(messages):
    kinds = {}
    for each in updates(messages, "agent_message_chunk", "agent_thought_chunk"):
        if "messageId" in each:
            each["sessionUpdate"] = kinds.setdefault(each["messageId"], each["sessionUpdate"])
    return messages


def splits_at_usage(messages):
    for each in updates(messages, "usage_update"):
        each.update(sessionUpdate="plan", entries=[])
    return messages


def appends_whole_messages(messages):
    for each in updates(messages, "agent_message"):
        if each.get("content"):
            each.update(sessionUpdate="agent_message_chunk", content=each["content"][0])
    return messages


def forgets_titles(messages):
    for each in updates(messages, "tool_call_update"):
        each.setdefault("title", "Tool")
    return messages


def forgets_statuses(messages):
    for each in updates(messages, "tool_call_update"):
        each.setdefault("status", "pending")
    return messages


def clears_titles_on_null(messages):
    for each in updates(messages, "tool_call_update"):
        each.update({"title": ""} if each.get("title", "") is None else {})
    return messages


def appends_output(messages):
    held = {}
    for each in updates(messages, "tool_call_update"):
        if each.get("content"):
            each["content"] = held[each["toolCallId"]] = held.get(each["toolCallId"], []) + each["content"]
    return messages


def updates_the_newest_call(messages):
    newest = None
    for each in updates(messages, "tool_call", "tool_call_update"):
        newest = each["toolCallId"] if each["sessionUpdate"] == "tool_call" else newest
        each["toolCallId"] = newest or each["toolCallId"]
    return messages


def drops_unannounced_calls(messages):
    known = {each["toolCallId"] for each in updates(messages, "tool_call")}
    return without(
        messages, [x for x in updates(messages, "tool_call_update") if x["toolCallId"] not in known]
    )


def ignores_permissions_titles(messages):
    for each in messages:
        each.get("params", {}).get("toolCall", {}).pop("title", None)
    return messages


def ignores_cancel(messages):
    return [each for each in messages if each.get("method") != "session/cancel"]


def ignores_updates_after_cancel(messages):
    cancelled = False
    for each in messages:
        cancelled = each.get("method") == "session/cancel" or (cancelled and "method" in each)
        yield from [] if cancelled and each["method"] == "session/update" else [each]


def drops_late_updates(messages):
    ended = False
    for each in messages:
        ended = "stopReason" in each.get("result", {}) or (ended and each.get("method") == "session/update")
        yield from [] if ended and "method" in each else [each]


def ends_the_turn_on_any_answer(messages):
    prompts = {each["id"] for each in messages if each.get("method") == "session/prompt"}
    for each in messages:
        is_mistaken = each.get("id") in prompts and "outcome" in each.get("result", {})
        yield wire.stop("cancelled", id=each["id"]) if is_mistaken else each


def doubles_history(messages):
    loading = False
    for each in messages:
        loading = loading or each.get("method") == "session/load"
        if loading and (asked := updates([each], "user_message_chunk")):
            yield wire.prompt(asked[0]["content"], id="old", session=each["params"]["sessionId"])
        elif each.get("method") != "session/load":
            yield each


def ignores_subagents_marks(messages):
    for each in updates(messages, "agent_message_chunk"):
        each.pop("_meta", None)
    return messages


def ignores_steering(messages):
    return [each for each in messages if each.get("method") != "_session/steering"]


def mixes_sessions(messages):
    prompted = None
    for each in messages:
        if each.get("method") == "session/prompt":
            prompted = each["params"]["sessionId"]
        if prompted and updates([each], "tool_call"):
            each["params"]["sessionId"] = prompted
    return messages


def dies_on_a_link(messages):
    return (
        messages
        if all(x["content"]["text"] is not None for x in updates(messages, "agent_message_chunk"))
        else []
    )


PLANTED = [
    (drops_repeats, 1, "repeated-chunks", "protocol"),
    (takes_chunks_for_snapshots, 1, "overlapping-chunks", "protocol"),
    (trims_chunks, 1, "spaces", "protocol"),
    (splits_chunks_with_no_id, 1, "chunking", "law"),
    (ignores_message_ids, 1, "new-id", "protocol"),
    (keys_messages_by_id_alone, 1, "shared-id", "choice"),
    (keys_messages_by_id_alone, 2, "shared-id", "protocol"),
    (splits_at_usage, 1, "text-around-usage", "choice"),
    (appends_whole_messages, 2, "replaced-chunks", "protocol"),
    (forgets_titles, 1, "omitted-title", "protocol"),
    (forgets_statuses, 1, "omitted-status", "protocol"),
    (clears_titles_on_null, 1, "null-title", "protocol"),
    (appends_output, 1, "repeated-output", "protocol"),
    (updates_the_newest_call, 1, "parallel-calls", "protocol"),
    (drops_unannounced_calls, 1, "unannounced-call", "choice"),
    (ignores_permissions_titles, 1, "title-in-permission", "choice"),
    (ignores_cancel, 1, "cancel", "choice"),
    (ignores_updates_after_cancel, 1, "result-after-cancel", "choice"),
    (drops_late_updates, 1, "late-chunk", "choice"),
    (ends_the_turn_on_any_answer, 1, "same-request-id", "protocol"),
    (doubles_history, 1, "reload", "choice"),
    (ignores_subagents_marks, 1, "child-text", "choice"),
    (ignores_steering, 1, "steering-starts-turn", "choice"),
    (mixes_sessions, 1, "sessions-mix", "law"),
    (dies_on_a_link, 1, "dies", "law"),
]


@pytest.mark.parametrize(("fault", "version", "code", "level"), PLANTED)
def test_a_planted_fault_is_named_in_a_few_messages(fault, version, code, level):
    report = examine(subject(fault), version=version, examples=1)
    (finding,) = [each for each in report.findings if each.code == code]
    assert (finding.level, report.passed) == (level, level == "choice")
    assert len(finding.messages) <= 12
    assert finding.expected != finding.got
    assert all(each.rule for each in report.findings if each.level == "protocol")


def test_one_fault_hides_no_other():
    faults = [drops_repeats, trims_chunks, forgets_titles, forgets_statuses, appends_output, dies_on_a_link]
    faults += [updates_the_newest_call, ignores_cancel, splits_at_usage, drops_late_updates, mixes_sessions]
    due = {code for fault, _, code, _ in PLANTED if fault in faults}
    assert due - found(subject(*faults)).keys() == set()


def test_one_fault_is_not_reported_again_for_each_conversation():
    levels = found(subject(forgets_titles), examples=100)
    assert [code for code, level in levels.items() if level != "choice"] == ["omitted-title"]


def test_two_crashes_are_two_findings_however_often_each_happens():
    def dies_on_any_update_to_a_call(messages):
        return 1 / 0 if updates(messages, "tool_call_update") else messages

    report = examine(subject(dies_on_a_link, dies_on_any_update_to_a_call), examples=30)
    raised = [each.summary.split("(")[0] for each in report.findings if each.level == "law"]
    assert raised == ["The adapter raised ZeroDivisionError", "The adapter raised KeyError"]


def test_random_traffic_finds_what_no_scene_holds():
    def loses_calls_after_a_plan(messages):
        late = itertools.dropwhile(lambda each: not updates([each], "plan"), messages)
        return without(messages, updates(list(late), "tool_call"))

    report = examine(subject(loses_calls_after_a_plan), examples=100)
    finding = next(each for each in report.findings if each.code == "wrong-tools")
    assert (finding.level, len(finding.messages)) == ("protocol", 8)
    assert report == examine(subject(loses_calls_after_a_plan), examples=100)


def test_a_reducer_that_differs_from_run_to_run_is_caught():
    runs = itertools.count()
    reducer = subject(then=lambda turns: [turn | {"files": [str(next(runs))]} for turn in turns])
    assert found(reducer)["unstable"] == "law"


def each_item(change):
    return lambda turns: [turn | {"items": [*filter(None, map(change, turn["items"]))]} for turn in turns]


def one_bubble_for_each_turn(turns):
    for turn in turns:
        said = [item["text"] for item in turn["items"] if item["kind"] == "message"]
        if len(said) < len(turn["items"]) and said:
            rest = [item for item in turn["items"] if item["kind"] != "message"]
            turn["items"] = [{"kind": "message", "text": "\n\n".join(said)}, *rest]
    return turns


def in_its_own_words(item):
    """It trims messages, has a title for a call with none, and fails a call that never ended."""
    if item["kind"] != "tool":
        return item | {"text": item["text"].strip()}
    status = "failed" if item["status"] in ("unfinished", "cancelled") else item["status"]
    return item | {"title": item["title"] or "Tool", "status": status}


def with_placeholders(turns):
    extra = [{"kind": "message", "text": ""}, {"kind": "spinner"}]
    return [{"items": []}, *(turn | {"items": [*extra, *turn["items"]], "own": object()} for turn in turns)]


@pytest.mark.parametrize(
    ("change", "version"),
    [(one_bubble_for_each_turn, 1), (each_item(in_its_own_words), 2), (with_placeholders, 1)],
)
def test_what_acp_leaves_open_is_a_choice(change, version):
    assert set(found(subject(then=change), version, examples=30).values()) == {"choice"}


def test_what_an_adapter_never_gives_is_left_out_and_named():
    def only_text_and_titles(turns):
        turns = [turn for turn in turns if not turn.get("undone")]
        items = [item for turn in turns for item in turn["items"] if item["kind"] != "thought"]
        return [
            {"items": [{key: item[key] for key in item.keys() & {"kind", "text", "title"}} for item in items]}
        ]

    report = examine(subject(then=only_text_and_titles), examples=30)
    assert report.findings == []
    assert {"prompt", "stop_reason", "thought", "tool_call_id", "status", "turns"} <= set(report.left_out)
    assert "not compared: prompt, stop_reason" in str(report)
    assert found(subject(forgets_titles, then=only_text_and_titles))["omitted-title"] == "protocol"


@pytest.mark.parametrize("change", [lambda _: [], each_item(lambda item: item["kind"] != "message" and item)])
def test_a_reducer_that_shows_no_text_does_not_pass(change):
    assert found(subject(then=change))["shows-nothing"] == "law"


def test_a_view_that_is_no_outline_is_named():
    (finding,) = examine(subject(then=lambda turns: "text"), examples=1).findings
    assert finding.code == "no-outline" and "Expected `array`, got `str`" in finding.summary


@pytest.mark.parametrize(("reducer", "options"), [("node adapter.mjs", {}), (subject(), {"version": 3})])
def test_a_callers_mistake_raises(reducer, options):
    with pytest.raises((TypeError, ValueError), match=r"list of words|1 or 2"):
        examine(reducer, **options)


class Clocked:
    """An adapter whose time is worked out from the number of lines, so that no test depends on a clock."""

    def __init__(self, cost):
        self.cost = cost

    def ask(self, lines, timeout=None):
        if timeout and self.cost(len(lines)) > timeout:
            raise Failure("hangs", "wrote nothing")
        return Answer({}, self.cost(len(lines)))


@pytest.mark.parametrize(
    ("cost", "too_fast", "timed_out"),
    [
        (lambda n: n / 2000, False, False),
        (lambda n: n**1.7 / 1e4, True, False),
        (lambda n: n**3 / 1e6, True, True),
    ],
)
def test_growth_names_a_cost_that_outgrows_its_input(cost, too_fast, timed_out):
    row = growth.growth(Clocked(cost), 1, "chunks of one message")
    assert (row.too_fast, row.timed_out) == (too_fast, timed_out)


def test_a_death_on_a_large_timeline_is_a_finding():
    def cost(lines):
        if lines > 200:
            raise Failure("dies", "exited with code 1")
        return 1

    assert growth.growth(Clocked(cost), 1, "turns").code == "dies-at-size"


def ignores_plan_ids(messages):
    for each in updates(messages, "plan_update"):
        each["plan"]["planId"] = "p"
    return messages


def ignores_plan_removals(messages):
    return without(messages, updates(messages, "plan_removed"))


def removes_any_plan(messages):
    for each in updates(messages, "plan_removed"):
        each["planId"] = "p"
    return messages


def takes_other_states_for_idle(messages):
    for each in updates(messages, "state_update"):
        if each["state"] not in ("running", "requires_action", "idle"):
            each.update(state="idle", stopReason="end_turn")
    return messages


def ignores_permissions_subjects(messages):
    for each in messages:
        each.get("params", {}).pop("subject", None)
    return messages


@pytest.mark.parametrize(
    ("fault", "codes"),
    [
        (ignores_plan_ids, {"two-plans"}),
        (ignores_plan_removals, {"removed-plan"}),
        (removes_any_plan, {"unknown-plan-removed"}),
        (takes_other_states_for_idle, {"unknown-state", "custom-state"}),
        (
            ignores_permissions_subjects,
            {"call-in-permission", "title-in-permission", "permission-with-own-id"},
        ),
    ],
)
def test_a_breach_of_v2_is_a_protocol_finding(fault, codes):
    assert found(subject(fault), version=2) == dict.fromkeys(codes, "protocol")


def test_the_order_of_two_plans_is_free():
    def reversed_plans(turns):
        return [turn | {"plan": turn["plan"][::-1]} for turn in turns]

    assert found(subject(then=reversed_plans), version=2) == {}


@pytest.mark.parametrize("version", [1, 2])
def test_dying_on_a_rewind_or_a_fork_is_a_choice(version):
    def knows_only_stable_acp(messages):
        methods = " ".join(each.get("method", "") for each in messages)
        if "rewind" in methods or "fork" in methods or updates(messages, "cursor_update"):
            raise ValueError("unknown message")
        return messages

    assert set(found(subject(knows_only_stable_acp), version).values()) == {"choice"}


def test_a_rewound_turn_may_be_removed_or_marked_and_keeping_it_is_a_choice():
    def removed(turns):
        return [turn for turn in turns if not turn.get("undone")]

    def kept(turns):
        return [turn | {"undone": False} for turn in turns]

    assert (found(subject(then=removed)), found(subject(then=kept))) == ({}, {"rewind": "choice"})
