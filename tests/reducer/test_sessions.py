import pytest
from helpers import V2, brief, briefs, items, session, state_update, turns

from acp_timeline import export, replay
from acp_timeline.events import Diagnostic, ExtensionUpdate, Json, Response
from acp_timeline.testing.wire import (
    cancel,
    error,
    handshake,
    load,
    new_session,
    prompt,
    request,
    result,
    say,
    stop,
    text,
    timeline,
    tool_call,
    update,
    user,
)

LIVE = [prompt("q"), say("live"), stop()]
REPEATED = [user("q"), say("live")]
HISTORY = [user("q"), say("loaded"), tool_call("c")]
START_LOAD = load()[0]


def plan(*steps):
    return update(
        "plan", entries=[{"content": step, "priority": "low", "status": "pending"} for step in steps]
    )


def keyed(name, content="# Plan"):
    return update("plan_update", plan={"type": "markdown", "planId": name, "content": content})


def compaction(**fields):
    return update("compaction_update", compactionId="k", **fields)


def ask(id="e", **fields):
    return request("elicitation/create", id, sessionId="s1", message="Name?", **fields)


def test_a_load_keeps_the_turns_that_it_repeats():
    got = turns(LIVE, load(*REPEATED), load(*REPEATED), prompt("r", id=2))
    assert [(turn["id"], brief(turn), turn["replayed"]) for turn in got] == [
        ("g0-t0", ["live"], False),
        ("g2-t1", [], False),
    ]


def test_a_load_under_way_shows_only_if_nothing_is_held():
    got = session(LIVE, START_LOAD, HISTORY, user("new"), say("b"))
    assert ([brief(turn) for turn in got["turns"]], got["loading"]) == ([["live"]], True)
    assert briefs(START_LOAD, HISTORY) == [["loaded", "c:pending"]]
    assert briefs(START_LOAD, HISTORY, error("load")) == []


def test_a_prompt_that_is_open_across_a_load_is_completed_and_gets_its_answer():
    (turn,) = turns(prompt("q"), load(*HISTORY), stop())
    assert (turn["stop_reason"], brief(turn)) == ("end_turn", ["loaded", "c:unfinished"])


@pytest.mark.parametrize(
    "attempt", [[START_LOAD, *HISTORY, error("load")], load(update("session_info_update", title="t"))]
)
def test_a_load_that_fails_or_replays_nothing_erases_nothing(attempt):
    got = session(LIVE, attempt, prompt("r", id=2), say("a"), stop(id=2), user("later"))
    assert [(turn["id"], brief(turn)) for turn in got["turns"]] == [
        ("g0-t0", ["live"]),
        ("g1-t1", ["a"]),
        ("g1-t2", []),
    ]


def test_history_that_comes_after_the_response_still_stands_once():
    assert briefs(LIVE, load(), REPEATED, user("r"), say("more")) == [["live"], ["more"]]
    assert turns(LIVE, load(), user("q")) == turns(LIVE)
    assert [turn["prompt"]["text"] for turn in turns(load(user("a")), user("b"))] == ["ab"]


def test_a_prompt_or_another_load_ends_a_load_whose_response_is_missing():
    assert briefs(LIVE, START_LOAD, user("q"), say("live"), HISTORY, prompt("r", id=2), say("a")) == [
        ["live"],
        ["loaded", "c:unfinished"],
        ["a"],
    ]
    assert briefs(START_LOAD, HISTORY, load(id=5)) == [["loaded", "c:unfinished"]]


def test_resume_replays_only_from_the_start():
    def resume(**params):
        return request("session/resume", 5, sessionId="s1", cwd="/x", **params)

    plain = session(LIVE, resume(), result(5))
    assert (plain["generation"], plain["cwd"], brief(plain["turns"][0])) == (0, "/x", ["live"])
    start = [*V2, *LIVE, resume(replayFrom={"type": "start"})]
    assert briefs(start, user("q", "u"), say("live", "m"), update("replay_complete"), result(5)) == [["live"]]
    assert briefs(start, update("replay_complete"), result(5), user("r", "u")) == [["live"], []]


def test_work_in_progress_goes_on_after_a_load():
    history = [user("q", "u"), say("a", "m")]
    for messages in ([*load(*history), state_update("running")], load(*history, state_update("running"))):
        (turn,) = turns(V2, messages, say("b", "n"))
        assert (brief(turn), turn["ended"]) == (["a", "b"], False)


def test_updated_at_survives_a_load_but_dates_none_of_its_turns():
    state = timeline(
        update("session_info_update", updatedAt="T1"),
        prompt("q"),
        update("session_info_update", updatedAt="T2"),
        stop(),
        load(user("older"), say("a"), user("q")),
    )
    (got,) = state.sessions
    assert (got.turns[1].updated_before, got.turns[1].updated_during) == ("T1", "T2")
    assert (got.updated_at, got.turns[0].updated_before) == ("T2", None)


def test_each_turn_keeps_the_plan_as_it_stood():
    got = session(prompt("q"), plan("a"), say("x"), plan("a", "b"), stop(), prompt("r", id=2), plan("c"))
    steps = [[entry["content"] for entry in turn["items"][0]["entries"]] for turn in got["turns"]]
    assert (steps, got["plans"][0]["plan_id"], len(got["plans"][0]["entries"])) == (
        [["a", "b"], ["c"]],
        "main",
        1,
    )


def test_keyed_plans_are_replaced_and_removed():
    removed = [update("plan_removed", planId=name) for name in ("a", "never")]
    got = session(keyed("a"), keyed("b"), keyed("b", "new"), removed)
    assert [(item["kind"], item["content"]) for item in got["turns"][0]["items"]] == [
        ("removed_plan", "# Plan"),
        ("plan", "new"),
    ]
    assert [each["plan_id"] for each in got["plans"]] == ["b"]
    assert briefs(keyed("a"), removed, keyed("a")) == [["plan"]]
    assert briefs(prompt("q"), keyed("a"), stop(), prompt("r", id=2), removed) == [["plan"], []]


def test_a_compaction_stands_where_it_was_first_seen():
    chunk = update("compaction_summary_chunk", compactionId="k", content=text("a"))
    start = [compaction(status="in_progress", error="e", _meta={"k": 1}), chunk, say("x"), chunk]
    first, _ = items(start, compaction(status="completed"))
    assert [first[key] for key in ("compaction_id", "status", "summary", "error", "meta")] == [
        "k",
        "completed",
        [text("a")] * 2,
        "e",
        {"k": 1},
    ]
    assert items(start, compaction(summary=[text("b")]), chunk)[0]["summary"] == [text("b"), text("a")]
    assert [items(start, compaction(summary=None, error=None))[0][key] for key in ("summary", "error")] == [
        [],
        None,
    ]


def test_a_subagent_is_a_session_linked_to_its_parent():
    news = [
        update("subagent_update", sessionId="child", **fields)
        for fields in ({"title": "Search", "_meta": {"k": 1}}, {"state": {"state": "idle"}})
    ]
    loop = update("subagent_update", sessionId="s1")
    parent, child, _ = export(
        timeline(
            news,
            say("found", session="child"),
            loop,
            update("subagent_update", session="x", sessionId="child"),
        )
    )["sessions"]
    item = parent["turns"][0]["items"][0]
    assert [item[key] for key in ("session_id", "title", "state", "meta")] == [
        "child",
        "Search",
        {"state": "idle"},
        {"k": 1},
    ]
    assert (parent["parent_id"], child["parent_id"], brief(child["turns"][0])) == (None, "s1", ["found"])


def test_a_fork_records_its_parent():
    state = timeline(
        new_session(_meta={"k": 1}),
        request("session/fork", 2, sessionId="s1", cwd="/f"),
        result(2, sessionId="s2"),
    )
    assert [(each.id, each.forked_from, each.cwd) for each in state.sessions] == [
        ("s1", None, "/w"),
        ("s2", "s1", "/f"),
    ]
    assert state.sessions[0].request_meta.value == {"k": 1}


def test_modes_change_on_success_and_config_options_outrank_them():
    opened = [
        new_session()[0],
        result(
            "new-s1",
            sessionId="s1",
            modes={"currentModeId": "ask", "availableModes": [{"id": "ask"}]},
            models=[1],
        ),
    ]
    change = request("session/set_mode", 2, sessionId="s1", modeId="code")
    assert [session(opened, change, answer)["mode"] for answer in (error(2), result(2))] == ["ask", "code"]
    assert [
        session(opened, update("current_mode_update", **{key: "plan"}))["mode"]
        for key in ("currentModeId", "modeId")
    ] == ["plan"] * 2
    options = [
        {"id": "m", "category": "model", "currentValue": "big"},
        {"configId": "o", "category": "mode", "currentValue": "auto"},
    ]
    got = session(
        opened, request("session/set_config_option", 2, sessionId="s1"), result(2, configOptions=options)
    )
    assert (got["mode"], [each["id"] for each in got["config_options"]], got["available_modes"]) == (
        "auto",
        ["m", "o"],
        [{"id": "ask"}],
    )
    assert [(each["kind"], each["payload"], each["line"]) for each in got["extensions"]] == [
        ("result", {"models": [1]}, 2)
    ]


def test_lists_are_replaced_whole():
    def commands(*names):
        return update("available_commands_update", availableCommands=[{"name": name} for name in names])

    assert session(commands("a"), commands("c", "b"))["available_commands"] == [{"name": "c"}, {"name": "b"}]
    assert (
        session(
            update("config_option_update", configOptions=[{"id": "a"}]),
            update("config_option_update", configOptions=7),
        )["config_options"]
        == []
    )


def test_session_info_is_patched():
    got = session(
        update("session_info_update", title="T", updatedAt="U", _meta={"k": 1}),
        update("session_info_update", updatedAt=None),
    )
    assert (got["title"], got["updated_at"], got["meta"], got["turns"]) == ("T", None, {"k": 1}, [])


def test_usage_is_overwritten_and_cost_is_never_summed():
    def usage(used, **cost):
        return update(
            "usage_update", used=used, size=9, **({"cost": {**cost, "currency": "USD"}} if cost else {})
        )

    got = session(usage(1, amount=1), prompt("q"), usage(2, amount=3), usage(4))
    assert (
        got["context"]
        == got["turns"][0]["context"]
        == {"used": 4, "size": 9, "cost": {"amount": 3, "currency": "USD"}}
    )


def test_a_notice_stands_outside_history():
    got = session(prompt("q"), update("notice", severity="error", title="Slow"))
    assert (
        [each["title"] for each in got["notices"]],
        got["turns"][0]["items"],
        got["turns"][0]["ended"],
    ) == (["Slow"], [], False)


def test_an_elicitations_content_counts_only_with_accept():
    form = ask(mode="form", toolCallId="c", requestedSchema={})
    answers = [
        items(form, result("e", action=action, content={"n": 1}))[0] for action in ("accept", "decline")
    ]
    assert [(each["action"], each["content"]) for each in answers] == [
        ("accept", {"n": 1}),
        ("decline", None),
    ]
    assert [answers[0][key] for key in ("message", "mode", "tool_call_id", "extra")] == [
        "Name?",
        "form",
        "c",
        {"requestedSchema": {}},
    ]
    assert [
        items(prompt("q"), form, *answer, cancel())[0]["action"]
        for answer in ([], [result("e", action="decline")])
    ] == ["cancel", "decline"]


def test_a_url_elicitation_is_completed_later():
    start = [ask(mode="url", elicitationId="u", url="https://example.com"), result("e", action="accept")]
    done = [items(start, request("elicitation/complete", elicitationId=name))[0] for name in ("u", "other")]
    assert [(each["completed"], each["url"]) for each in done] == [
        (True, "https://example.com"),
        (False, "https://example.com"),
    ]


def test_an_elicitation_about_a_request_goes_to_its_session_or_to_none():
    about = request("elicitation/create", "e", requestId=1, message="Sure?", mode="form")
    assert briefs(prompt("q"), about) == [["elicitation"]]
    assert [each.method for each in timeline(about).activity] == ["elicitation/create"]


def test_extensions_are_kept():
    data = export(
        timeline(
            update("cursor_update", at=1),
            update("_x", y=2),
            request("_vendor/ping", 1, sessionId="s1"),
            result(1, ok=True),
            request("vendor/hello"),
        )
    )
    assert [each.get("kind") or each["method"] for each in data["sessions"][0]["extensions"]] == [
        "cursor_update",
        "_x",
        "_vendor/ping",
        "_vendor/ping",
    ]
    assert ([each["method"] for each in data["extensions"]], data["diagnostics"]) == (["vendor/hello"], [])


def test_failures_and_unplaced_results_are_activity_and_secrets_are_not():
    calls = [
        request("authenticate", 1, token="secret"),
        result(1),
        new_session()[0],
        error("new-s1"),
        request("session/list", 2),
        result(2, sessions=[]),
        result(8, odd=1),
        result(9),
    ]
    state = timeline(handshake(), calls, prompt("q", id=3), error(3))
    assert [each.method for each in state.activity] == ["session/new", "session/list", None]
    assert (state.client.sender, state.agent.sender, len(state.sessions[0].activity)) == (
        "client",
        "agent",
        0,
    )


def test_diagnostics_are_bounded_and_ordered_by_line():
    noise = replay(Diagnostic("x", "bad", line=line) for line in range(10, 1510))
    assert (len(noise._faults), len(noise.diagnostics)) == (1000, 1001)
    assert noise.diagnostics[-1].message.startswith("500 more")
    mixed = replay(noise._faults, timeline(prompt("q"), prompt("r", id=2), load(user("q")))).diagnostics
    assert ([each.line for each in mixed[:2]], mixed[-1].code, mixed[-1].message[:6]) == (
        [2, 10],
        "more-diagnostics",
        "1 more",
    )


def test_each_plan_has_its_own_place_and_a_removed_one_may_come_back():
    def plan(name):
        return update("plan_update", plan={"planId": name, "entries": []})

    start = [plan("a"), plan("b"), update("plan_removed", planId="a")]
    assert list(timeline(start).sessions[0].plans) == ["b"]
    (again,) = timeline(start, plan("a")).sessions
    assert (list(again.plans), [item.removed for item in again.turns[0].items]) == (["a", "b"], [False] * 2)


def test_each_compaction_has_its_own_place_and_in_v2_its_meta_is_merged():
    def compaction(name, **meta):
        return update("compaction_update", compactionId=name, status="completed", _meta=meta)

    got = items(V2, compaction("x", a=1), compaction("y", b=2), compaction("x", c=3))
    assert [(item["compaction_id"], item["meta"]) for item in got] == [
        ("x", {"a": 1, "c": 3}),
        ("y", {"b": 2}),
    ]


def test_a_new_title_keeps_the_time_of_the_last_update():
    got = session(update("session_info_update", updatedAt="T"), update("session_info_update", title="A"))
    assert (got["title"], got["updated_at"]) == ("A", "T")


def test_usage_goes_to_the_running_turn_or_else_the_last():
    used = update("usage_update", used=1, size=9)
    context = {"used": 1, "size": 9}
    ended = turns(LIVE, LIVE, LIVE, used)
    overlapping = turns(prompt("q"), prompt("r", id=2), used)
    assert [turn["context"] for turn in ended + overlapping] == [None, None, context, context, None]


def test_what_a_result_holds_besides_is_logged_for_its_session():
    (opened,) = timeline(new_session()[0], result("new-s1", sessionId="s1", vendor=1)).sessions
    assert [(each.session_id, each.payload.value) for each in opened.extensions] == [("s1", {"vendor": 1})]


def test_the_log_keeps_an_extensions_payload_and_not_the_callers_object():
    event = ExtensionUpdate("s1", "_own", Json.of({"a": 1}), value=["mutable"])
    (logged,) = replay([event]).sessions[0].extensions
    assert (logged.payload, logged.value) == (event.payload, None)


def test_a_write_is_logged_and_an_empty_answer_to_an_unknown_request_is_not():
    write = request("fs/write_text_file", 5, sessionId="s1", path="/a", content="x")
    assert [each["method"] for each in session(write)["activity"]] == ["fs/write_text_file"]
    answers = [Response(None, Json.of(value)) for value in (None, {}, {"a": 1})]
    assert list(replay(answers).activity) == answers[2:]
