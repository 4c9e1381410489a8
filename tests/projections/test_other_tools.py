"""ATIF, OTLP and rows. `.ci/validate-exports` gives the first two to their own validators."""

import json
import re
from contextlib import suppress

import pytest
from attrs import evolve
from helpers import IMAGE, allow, link, output, permission, read_lines, run, save, state_update
from hypothesis import given

from acp_timeline import corpus_stats, export, read, replay
from acp_timeline.projections import cost, open_permissions, session_stats, tool_calls, tool_output
from acp_timeline.projections.formats.atif import to_atif
from acp_timeline.projections.formats.common import Unfit
from acp_timeline.projections.formats.otlp import to_otlp
from acp_timeline.projections.metrics.rows import rows_in_turns
from acp_timeline.projections.search import search
from acp_timeline.testing import damaged_conversations
from acp_timeline.testing.wire import (
    cancel,
    error,
    events,
    handshake,
    load,
    new_session,
    prompt,
    request,
    result,
    say,
    stop,
    think,
    timeline,
    tool_call,
    tool_update,
    update,
    user,
)

SECRET = "sk-" + "a1B2" * 8
MODEL = {"id": "m", "name": "M", "category": "model", "type": "select", "currentValue": "m-1", "options": []}
START = [
    handshake()[0],
    result("init", protocolVersion=1, agentInfo={"name": "demo", "version": "1.2"}),
    new_session()[0],
    result("new-s1", sessionId="s1", configOptions=[MODEL]),
]


def spent(amount, currency="USD"):
    return update("usage_update", used=1, size=9, cost={"amount": amount, "currency": currency})


def used(total):
    return {"inputTokens": total - 10, "outputTokens": 10, "totalTokens": total}


def refusal(id, tool):
    options = [{"optionId": "no", "name": "No", "kind": "reject_once"}]
    asked = {"sessionId": "s1", "toolCall": {"toolCallId": tool}, "options": options}
    answer = result(id, outcome={"outcome": "selected", "optionId": "no"})
    return [request("session/request_permission", id, **asked), answer]


def spawned(state, **fields):
    return update("subagent_update", sessionId="kid", state={"state": state, **fields}, title="Scout")


@pytest.fixture
def recorded(tmp_path):
    """Saves messages a second apart."""

    def recorded(*messages):
        lines = [{"ts": 1_800_000_000 + n, "msg": each} for n, each in enumerate([*START, *messages])]
        return save(tmp_path / "in.jsonl", *lines)

    return recorded


def atif(path):
    return json.loads(to_atif(export(replay(read(path)))))


def spans(path, full=False):
    data = json.loads(to_otlp(export(replay(read(path))), full=full))
    found = data["resourceSpans"][0]["scopeSpans"][0]["spans"]
    return [
        span | {each["key"]: next(iter(each["value"].values())) for each in span["attributes"]}
        for span in found
    ]


def seconds(span):
    return (int(span["endTimeUnixNano"]) - int(span["startTimeUnixNano"])) / 1e9


def rows(path, by, *names):
    (found,) = corpus_stats([path], by=by)
    return [tuple(row[name] for name in names) for row in found.rows]


def test_a_step_is_thoughts_and_words_and_then_calls(recorded):
    data = atif(
        recorded(
            prompt("Fix it", link("file:///w/a.py"), IMAGE),
            think("Hm"),
            say("Looking"),
            tool_call("a", name="read", rawInput={"path": "a"}, status="completed", content=[output("x")]),
            tool_call("b", kind="execute", rawInput="ls", status="failed", rawOutput={"code": 1}),
            say("Done"),
            spent(0.5),
            stop(usage=used(100)),
        )
    )
    asked, working, done = data["steps"]
    assert data["agent"] == {"name": "demo", "version": "1.2", "model_name": "m-1"}
    assert asked["message"] == "Fix it\n[resource_link: file:///w/a.py]\n[image: image/png]"
    assert asked["timestamp"] == "2027-01-15T08:00:04+00:00"
    assert (working["reasoning_content"], working["message"], done["message"]) == ("Hm", "Looking", "Done")
    assert [(each["function_name"], each["arguments"]) for each in working["tool_calls"]] == [
        ("read", {"path": "a"}),
        ("execute", {"input": "ls"}),
    ]
    assert [each["content"] for each in working["observation"]["results"]] == ["x", '{"code":1}']
    assert (done["metrics"]["prompt_tokens"], data["final_metrics"]["total_cost_usd"]) == (90, 0.5)


def test_what_is_lacking_is_left_out_or_unknown():
    data = json.loads(to_atif(export(timeline(new_session()))))
    assert data["agent"] == {"name": "unknown", "version": "unknown"}
    assert data["steps"] == [{"step_id": 1, "source": "system", "message": "unknown"}]


def test_a_cost_in_euros_is_not_called_dollars(recorded):
    data = atif(recorded(prompt("q"), spent(2, "EUR"), stop()))
    assert data["steps"][-1]["metrics"] == {"extra": {"cost": {"amount": 2, "currency": "EUR"}}}
    assert "total_cost_usd" not in data["final_metrics"]


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"totalTokens": 115, "cachedReadTokens": 60, "cachedWriteTokens": 40}, (110, 5)),
        ({"totalTokens": 15, "cachedReadTokens": 6, "thoughtTokens": 2}, (10, 5)),
        ({"totalTokens": 23, "cachedReadTokens": 6, "thoughtTokens": 2}, (16, 7)),
        ({"totalTokens": "many", "inputTokens": -1}, (None, 5)),
    ],
)
def test_cache_and_reasoning_count_once(recorded, usage, expected):
    path = recorded(prompt("q"), stop(usage={"inputTokens": 10, "outputTokens": 5} | usage))
    assert rows(path, "turn", "input_tokens", "output_tokens") == [expected]


@pytest.mark.parametrize("history", [[], [user("old"), say("older")]])
def test_reloads_erase_nothing_and_count_nothing_twice(recorded, history):
    call = tool_call("c", status="completed")
    first, second = [user("one"), call, say("a")], [user("two"), say("b")]
    path = recorded(
        *load(*history, id="l0"),
        *[prompt("one"), call, say("a"), spent(1), stop(usage=used(100))],
        *load(*history, *first, id="l1"),
        *[prompt("two", id=2), say("b"), spent(3), stop(id=2, usage=used(50))],
        *load(*history, *first, *second, id="l2"),
    )
    old = [(None, None, None)] * bool(history)
    assert rows(path, "turn", "tokens", "cost", "seconds") == [
        *old,
        (100, None if history else 1, 4),
        (50, 2, 3),
    ]
    assert rows(path, "session", "tokens", "cost", "seconds") == [(150, 2 if history else 3, 7)]
    assert rows(path, "tool", "tool_call_id", "replayed") == [("c", False)]
    data = atif(path)
    asked = [step["message"] for step in data["steps"] if step["source"] == "user"]
    assert asked == ["old"] * bool(history) + ["one", "two"]
    totals = [data["final_metrics"].get(f"total_{name}") for name in ("prompt_tokens", "cost_usd")]
    assert totals == ([None, None] if history else [130, 3])
    turns = [span for span in spans(path) if span["name"] == "invoke_agent demo"]
    assert [(span["acp.usage.total_tokens"], seconds(span)) for span in turns] == [("100", 4), ("50", 3)]


def test_history_that_follows_the_loads_answer_is_not_counted_again(recorded):
    call = tool_call("c", status="completed")
    path = recorded(prompt("one"), call, stop(), *load(), user("one"), call, prompt("two", id=2), stop(id=2))
    assert rows(path, "turn", "turn_id") == [("g0-t0",), ("g1-t1",)]
    assert rows(path, "tool", "turn_id") == [("g0-t0",)]


def test_a_turn_that_ends_after_a_reload_keeps_its_start_and_its_tokens(recorded):
    so_far = [user("q", "u"), state_update("running"), tool_call("a"), tool_update("a", status="completed")]
    resume = request("session/resume", "r", sessionId="s1", cwd="/w", replayFrom={"type": "start"})
    path = recorded(
        *[*handshake(2), *so_far, resume, *so_far, result("r")],
        *[tool_call("b", status="completed"), state_update("idle", "end_turn", usage=used(70))],
    )
    assert rows(path, "turn", "tokens", "seconds") == rows(path, "session", "tokens", "seconds") == [(70, 11)]
    assert rows(path, "tool", "tool_call_id", "seconds") == [("a", 1), ("b", 0)]
    assert seconds(spans(path)[0]) == 11


def test_a_turns_cost_leaves_out_what_came_before(recorded):
    again = [prompt("two", id=2), spent(3), stop(id=2)]
    path = recorded(
        *new_session(), prompt("one"), say("a"), spent(1), stop(), *load(user("one"), say("a")), *again
    )
    (session,) = replay(read(path)).sessions
    assert [cost(session, turn).amount for turn in session.turns] == [1, 2]
    assert '"cost_usd": 2' in run("replay", path, "--last", 1, "--format", "atif").stdout
    restarted = recorded(*new_session(), prompt("one"), spent(5), stop(), *again)
    assert rows(restarted, "turn", "cost") == [(5,), (None,)]


def test_a_refusal_is_told_from_a_failure(recorded):
    path = recorded(
        prompt("q"),
        tool_call("failed", status="failed"),
        *[tool_call("refused"), *refusal("r1", "refused"), tool_update("refused", status="failed")],
        *[permission("r2", "twice"), allow("r2"), permission("r3", "twice"), say("…"), allow("r3")],
        *[permission("r4", "odd"), result("r4", outcome={"outcome": "selected", "optionId": "other"})],
        *[permission("r5", "dropped"), cancel(), result("r5", outcome={"outcome": "cancelled"})],
        *[stop("cancelled"), prompt("q", id=2), permission("r6", "open")],
    )
    assert rows(path, "tool", "permission", "wait_seconds") == [
        (None, None),
        ("rejected", 1),
        ("allowed", 3),
        ("unknown", 1),
        ("cancelled", 2),
        ("unanswered", None),
    ]
    _, failed, refused, *_ = spans(path)
    assert (failed["error.type"], refused["error.type"]) == ("failed", "rejected")
    assert refused["acp.permission.wait_seconds"] == 1
    assert [each.request_id for each in open_permissions(replay(read(path)).sessions[0])] == ["r6"]


@pytest.mark.parametrize("after", [[], load(user("q"), say("a"))])
def test_subagents_nest(recorded, after):
    mark = {"_meta": {"claudeCode": {"parentToolUseId": "task"}}}
    path = recorded(
        prompt("q"),
        *[tool_call("task", name="Task"), tool_call("inner", name="grep", **mark), say("found", **mark)],
        tool_call("spawn", name="spawn", content=[{"type": "session", "sessionId": "kid"}]),
        spawned("running"),
        tool_call("far", name="fetch", session="kid"),
        spawned("idle", stopReason="end_turn"),
        stop(),
        *after,
    )
    data = atif(path)
    inside = {each["trajectory_id"]: each["steps"][0] for each in data["subagent_trajectories"]}
    references = [each["subagent_trajectory_ref"][0] for each in data["steps"][1]["observation"]["results"]]
    calls = [inside[each["trajectory_id"]]["tool_calls"][0] for each in references]
    assert [call["function_name"] for call in calls] == ["grep", "fetch"]

    found = spans(path)
    places = {span["spanId"]: place for place, span in enumerate(found)}
    assert len({span["traceId"] for span in found}) == 1
    assert [(span["name"].split()[1], places.get(span.get("parentSpanId"))) for span in found] == [
        ("demo", None),
        ("Task", 0),
        ("grep", 1),
        ("spawn", 0),
        ("demo", 3),
        ("fetch", 4),
    ]
    assert rows(path, "tool", "parent", "parent_session_id")[1::2] == [("task", None), (None, "s1")]


def test_a_trace_has_errors_but_words_only_in_full(recorded):
    call = tool_call("c", "Title", rawInput={"a": "Input"}, content=[output("Output")])
    path = recorded(
        prompt("Question"), call, say("Answer"), error(1, "Overloaded"), prompt("q", id=2), say("a")
    )
    failed, _, unended = spans(path)
    assert (failed["status"], failed["error.type"]) == ({"code": 2, "message": "Overloaded"}, "-32603")
    assert (failed["gen_ai.request.model"], seconds(unended), unended["acp.turn.ended"]) == ("m-1", 1, False)
    for word in ("Question", "Title", "Input", "Output", "Answer"):
        assert word not in str(spans(path)) and word in str(spans(path, full=True))


def test_a_trace_in_full_names_a_file_that_was_the_whole_answer(recorded):
    path = recorded(prompt("q"), say({"type": "resource_link", "uri": "file:///a.png", "name": "a"}), stop())
    assert "file:///a.png" in spans(path, full=True)[0]["gen_ai.output.messages"]


def test_a_trace_needs_times(tmp_path):
    done = run("replay", save(tmp_path / "in", prompt("q"), stop()), "--format", "otlp", "-o", tmp_path / "o")
    assert (done.returncode, (tmp_path / "o").exists()) == (2, False)
    assert "times" in done.stderr and "acp-timeline record" in done.stderr


def test_several_sessions_need_a_choice_or_a_line_each(tmp_path):
    path = save(tmp_path / "in", new_session("idle"), prompt("a"), prompt("b", id=2, session="s2"))
    done = run("replay", path, "--format", "atif")
    assert done.returncode == 2 and "--session from s1, s2" in done.stderr
    assert json.loads(run("replay", path, "--format", "atif", "--session", "s2").stdout)["session_id"] == "s2"
    run("replay", path, "--format", "atif", "-o", tmp_path / "out.jsonl")
    assert [each["session_id"] for each in read_lines(tmp_path / "out.jsonl")] == ["s1", "s2"]


@pytest.mark.parametrize("flags", [[], ["--format", "atif"], ["--format", "otlp", "--full"]])
def test_a_jsonl_file_gets_one_line_of_whole_characters_and_no_secret(recorded, tmp_path, flags):
    path = recorded(prompt("q"), say(SECRET[:9]), say(f"{SECRET[9:]} cut \ud83c"), stop())
    assert run("replay", path, *flags, "--redact", "-o", tmp_path / "out.jsonl").returncode == 0
    (value,) = read_lines(tmp_path / "out.jsonl")
    assert "[redacted] cut \ufffd" in str(value)


def test_a_jsonl_file_never_gets_prose(recorded, tmp_path):
    done = run("replay", recorded(prompt("q")), "--format", "text", "-o", tmp_path / "out.jsonl")
    assert (done.returncode, (tmp_path / "out.jsonl").exists()) == (2, False)


@pytest.mark.parametrize("by", ["session", "turn", "tool"])
def test_rows_are_masked_but_keep_their_figures(recorded, by):
    path = recorded(prompt("q"), tool_call("c", f"curl {SECRET}"), spent(1), stop(usage=used(100)))
    plain, masked = (
        json.loads(run("stats", path, "--by", by, "--format", "json", *flags).stdout)[0]
        for flags in ([], ["--redact-pattern", r"in\.jsonl"])
    )
    assert (plain["agent"], plain["model"]) == ("demo", "m-1")
    title = {"title": "curl [redacted]"} if by == "tool" else {}
    assert masked == plain | title | {"file": str(path.with_name("[redacted]"))}


def test_a_tools_output_as_text():
    (turn,) = (
        timeline(
            prompt("q"),
            tool_call("a", content=[output("one"), output("two")], rawOutput="ignored"),
            tool_call("b", content=[{"type": "terminal", "terminalId": "t"}]),
            update("terminal_output_chunk", terminalId="t", data="aGk="),
            tool_call("c", rawOutput={"n": 0}),
            tool_call("d"),
        )
        .sessions[0]
        .turns
    )
    assert [tool_output(turn, tool) for tool in tool_calls(turn)] == ["one\ntwo", "hi", '{"n":0}', ""]


@given(damaged_conversations())
def test_any_traffic_can_be_exported_and_the_tables_agree(messages):
    state = replay(evolve(event, time=float(n)) for n, event in enumerate(events(*([m] for m in messages))))
    data = export(state)
    assert all(json.loads(line)["steps"] for line in to_atif(data, one_line=True).splitlines())
    with suppress(Unfit):
        assert json.loads(to_otlp(data, full=True))["resourceSpans"]
    assert all(hit.turn for hit in search(data, re.compile(".")))
    turns = list(rows_in_turns(state, "turn", None))
    assert sum(turn["tool_calls"] for turn in turns) == len(list(rows_in_turns(state, "tool", None)))
    in_sessions = sum(session_stats(session).seconds or 0 for session in state.sessions)
    assert sum(turn["seconds"] or 0 for turn in turns) == in_sessions
    parts = [turn[f"{name}_seconds"] or 0 for turn in turns for name in ("wait", "tool", "model")]
    assert sum(parts) == in_sessions and min(parts, default=0) >= 0


@pytest.mark.parametrize(("parents", "total"), [([spent(1.25)], 1.25), ([], None)])
def test_a_childs_cost_is_not_added_to_its_parents(recorded, parents, total):
    childs = update("usage_update", used=1, size=9, cost={"amount": 0.25, "currency": "USD"}, session="kid")
    work = [update("subagent_update", sessionId="kid"), say("a", session="kid"), childs, *parents]
    data = atif(recorded(prompt("q"), *work, stop(), *load(user("q"), *work)))
    (child,) = data["subagent_trajectories"]
    assert [each["final_metrics"].get("total_cost_usd") for each in (data, child)] == [total, 0.25]
    assert [step["message"] for step in child["steps"]] == ["a"]
