"""For each rule, traffic that keeps it and traffic that breaks it."""

import json

import pytest
from helpers import IMAGE, V2, allow, permission, run, save, state_update

from acp_timeline import Decoder, check, read
from acp_timeline.events import Diagnostic
from acp_timeline.projections.checks import RULES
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
    text,
    tool_call,
    tool_update,
    update,
    user,
)

INIT, ANSWER = handshake()
NEW, OPENED = new_session()
RUNNING, IDLE = state_update("running"), state_update("idle", "end_turn")
ECHO = update("user_message", messageId="u", content=[text("q")])


def v1(*messages, client=None, agent=None):
    return [*handshake(client=client, agent=agent), NEW, OPENED, *messages]


def v2(*messages):
    return [*V2, NEW, OPENED, *messages]


def working(*messages):
    return v2(prompt("q"), result(1, messageId="u"), ECHO, RUNNING, *messages)


def needs(side, capabilities, *messages):
    return v1(*messages, **{side: capabilities}), v1(*messages)


def chunk(data="aGk=", terminal="t"):
    return update("terminal_output_chunk", terminalId=terminal, data=data)


def compaction(status):
    return update("compaction_update", compactionId="k", status=status)


def url(id):
    return request(
        "elicitation/create",
        id,
        sessionId="s1",
        mode="url",
        elicitationId="e",
        url="https://example.com",
        message="m",
    )


SUMMARY = update("compaction_summary_chunk", compactionId="k", content=text("s"))
CREATE = [
    prompt("q"),
    request("terminal/create", "t", sessionId="s1", command="ls"),
    result("t", terminalId="t"),
]
RELEASE = request("terminal/release", "x", sessionId="s1", terminalId="t")
RESUME = request("session/resume", 5, sessionId="s1", cwd="/w")
NOTICE = update("notice", severity="info", title="t")
WITHDRAWN = result("r", outcome={"outcome": "cancelled"})
CAN_ELICIT = {"elicitation": {"url": {}}}
REPLAY = request("session/resume", 5, sessionId="s1", cwd="/w", replayFrom={"type": "start"})
MARK, SNAPSHOT = update("replay_complete"), state_update("idle")
CLOSE = [request("session/close", 9, sessionId="s1"), result(9)]
ASK = permission()
ASK["params"] |= {
    "title": "May I?",
    "subject": {"type": "tool_call", "toolCall": ASK["params"].pop("toolCall")},
}
WITHDRAW = request("$/cancel_request", requestId="r")
CANCELLED = state_update("idle", "cancelled")
BOOLEAN = {"id": "a", "name": "A", "type": "boolean", "currentValue": True}
HTTP = {"type": "http", "name": "m", "url": "https://example.com", "headers": []}
LOGIN = {"id": "key", "name": "Key"}
IN_TERMINAL = result("init", protocolVersion=1, authMethods=[{**LOGIN, "type": "terminal"}])
MODES = {"currentModeId": "ask", "availableModes": [{"id": "ask", "name": "Ask"}]}
LISTED = {"background": [{"type": "tool_call", "toolCallId": "c"}]}
# Most cases stop as soon as they have made their point.
CUT_SHORT = {"unanswered-request", "unfinished-work"}


def opening(**params):
    return {**NEW, "id": 7, "params": {**NEW["params"], **params}}


CASES = [
    ("setup-order", v1(), [INIT, NEW, ANSWER, OPENED]),
    ("setup-order", v1(prompt("q")), [INIT, ANSWER, prompt("q")]),
    ("invalid-message", [say("a")], [{**say("a"), "jsonrpc": "1"}]),
    ("malformed", [tool_call("c")], [update("tool_call")]),
    ("invalid-message", [], ["Loading model..."]),
    ("malformed", v1(prompt("q")), v1(prompt({"type": "text"}))),
    ("malformed", v1(say("a")), v1(request("session/update", update=say("a")["params"]["update"]))),
    ("unknown-value", v1(prompt("q"), stop()), v1(prompt("q"), stop("finished"))),
    ("unknown-value", working(tool_update("c", title="T", kind="browse")), v1(tool_call("c", kind="browse"))),
    ("request-id-reused", working(prompt("r")), v2(prompt("q"), {**RESUME, "id": 1}, stop())),
    ("ambiguous-request-id", v1(opening(), result(7, sessionId="b"), opening()), v1(opening(), opening())),
    ("answered-twice", v1(*[prompt("q"), stop()] * 2), v1(prompt("q"), stop(), stop())),
    ("answered-twice", v1(permission(), allow()), v1(permission(), allow(), allow())),
    ("unanswered-request", v1(prompt("q"), stop()), v1(prompt("q"), say("a"))),
    ("unanswered-request", [INIT, NEW, prompt("q")], [INIT]),
    ("unanswered-request", v1(INIT, ANSWER), v1(prompt("q"), INIT, ANSWER)),
    ("unfinished-work", working(IDLE), working()),
    ("replay-marker", v2(REPLAY, MARK, SNAPSHOT, result(5)), v2(REPLAY, SNAPSHOT, result(5))),
    ("replay-marker", v2(REPLAY, error(5)), v2(REPLAY, MARK, MARK, SNAPSHOT, result(5))),
    ("replay-marker", v2(RESUME, SNAPSHOT, result(5)), v2(RESUME, MARK, SNAPSHOT, result(5))),
    ("resume-without-state", v2(RESUME, error(5)), v2(RESUME, result(5))),
    ("resume-without-state", v2(), v2(REPLAY, SNAPSHOT, MARK, result(5))),
    ("permission-not-withdrawn", *(working(ASK, cancel(), *end, CANCELLED) for end in ([WITHDRAW], []))),
    (
        "session-option-unadvertised",
        *needs("agent", {"mcpCapabilities": {"http": True}}, opening(mcpServers=[HTTP])),
    ),
    ("session-option-unadvertised", *(v1(opening(additionalDirectories=each)) for each in ([], ["/x"]))),
    (
        "session-option-unadvertised",
        *(
            [
                INIT,
                ANSWER,
                NEW,
                result("new-s1", sessionId="s1", modes=MODES),
                request("session/set_mode", 1, sessionId="s1", modeId=mode),
            ]
            for mode in ("ask", "other")
        ),
    ),
    (
        "auth-unadvertised",
        *(
            [
                INIT,
                result("init", protocolVersion=1, authMethods=[LOGIN]),
                request("authenticate", 1, methodId=name),
            ]
            for name in ("key", "other")
        ),
    ),
    (
        "auth-unadvertised",
        [handshake(client={"auth": {"terminal": True}})[0], IN_TERMINAL],
        [INIT, IN_TERMINAL],
    ),
    (
        "session-method-unadvertised",
        *(
            working(
                tool_update("c", title="T", capabilities=can),
                request("tool_call/cancel", 2, sessionId="s1", toolCallId="c"),
            )
            for can in ({"cancel": {}}, {})
        ),
    ),
    ("session-method-unadvertised", v2(), [*handshake(2, agent={"auth": {}}), NEW]),
    ("update-unadvertised", *needs("client", {"session": {"notices": {}}}, NOTICE)),
    ("update-unadvertised", *needs("client", {"subagents": {}}, update("subagent_update", sessionId="kid"))),
    ("session-method-unadvertised", *needs("agent", {"loadSession": True}, *load())),
    ("session-method-unadvertised", *needs("agent", {"sessionCapabilities": {"resume": {}}}, RESUME)),
    (
        "client-method-unadvertised",
        *needs(
            "client",
            {"fs": {"readTextFile": True}},
            request("fs/read_text_file", 1, sessionId="s1", path="/a"),
        ),
    ),
    ("client-method-unadvertised", *needs("client", {"terminal": True}, *CREATE)),
    ("prompt-block-unadvertised", *needs("agent", {"promptCapabilities": {"image": True}}, prompt(IMAGE))),
    (
        "prompt-block-unadvertised",
        [*handshake(2, agent={"session": {"prompt": {"image": {}}}}), NEW, OPENED, prompt(IMAGE)],
        v2(prompt(IMAGE)),
    ),
    ("relative-path", new_session(cwd="C:\\w"), new_session(cwd="w")),
    (
        "relative-path",
        [tool_call("c", locations=[{"path": "/a"}])],
        [tool_call("c", locations=[{"path": "a"}])],
    ),
    (
        "resume-replays",
        v2(RESUME, SNAPSHOT, result(5), user("q", "u")),
        v2(RESUME, user("q", "u"), SNAPSHOT, result(5)),
    ),
    ("missing-stop-reason", v1(prompt("q"), stop()), v1(prompt("q"), result(1))),
    ("prompt-not-echoed", working(IDLE), v2(prompt("q"), result(1, messageId="u"), RUNNING, IDLE)),
    ("missing-message-id", working(say("a", "m")), working(say("a"))),
    ("missing-message-id", working(update("agent_message", messageId="m")), working(update("agent_message"))),
    (
        "work-without-state",
        working(say("a", "m")),
        v2(prompt("q"), result(1, messageId="u"), ECHO, say("a", "m")),
    ),
    (
        "work-without-state",
        *(working(*end, request("session/close", 9, sessionId="s1"), result(9)) for end in ([IDLE], [])),
    ),
    ("idle-without-reason", working(IDLE, state_update("idle")), working(state_update("idle"))),
    (
        "wait-without-state",
        working(ASK, state_update("requires_action"), allow()),
        working(ASK, allow()),
    ),
    ("cancel-as-error", v1(prompt("q"), error(1)), v1(prompt("q"), cancel(), error(1))),
    (
        "cancel-as-error",
        *(working(cancel(), state_update("idle", reason)) for reason in ("cancelled", "error")),
    ),
    ("cancel-ignored", v1(prompt("q"), stop(), cancel()), v1(prompt("q"), cancel(), stop())),
    (
        "update-after-cancel",
        *(
            v1(prompt("q"), tool_call("c"), cancel(), *rest)
            for rest in ([tool_update("c"), stop("cancelled")], [stop("cancelled"), tool_update("c")])
        ),
    ),
    (
        "permission-not-cancelled",
        *(v1(prompt("q"), permission(), cancel(), answer) for answer in (WITHDRAWN, allow())),
    ),
    (
        "permission-not-cancelled",
        *(
            v1(prompt("q"), *order, stop("cancelled"))
            for order in ([cancel(), permission()], [permission(), cancel()])
        ),
    ),
    ("untitled-tool", working(tool_update("c", title="T"), tool_update("c")), working(tool_update("c"))),
    ("terminal-chunk-encoding", working(chunk()), working(chunk("aGk"))),
    (
        "batched-terminal-updates",
        working([chunk(), chunk(terminal="u")], chunk()),
        working([chunk(), chunk()]),
    ),
    ("batched-lifecycle", v2([cancel(), cancel()], prompt("q")), v2([prompt("q"), cancel()])),
    (
        "terminal-not-released",
        *(
            v1(
                *CREATE,
                *rest,
                stop(),
                *CLOSE,
                client={"terminal": True},
                agent={"sessionCapabilities": {"close": {}}},
            )
            for rest in ([RELEASE], [])
        ),
    ),
    ("update-unadvertised", *needs("client", {"plan": {}}, update("plan_removed", planId="p"))),
    ("update-unadvertised", *needs("client", {"session": {"compaction": {}}}, compaction("completed"))),
    (
        "update-unadvertised",
        *needs(
            "client",
            {"session": {"configOptions": {"boolean": {}}}},
            update("config_option_update", configOptions=[BOOLEAN]),
        ),
    ),
    (
        "compaction-order",
        working(compaction("in_progress"), SUMMARY, compaction("completed")),
        working(compaction("completed"), SUMMARY),
    ),
    ("notice-in-replay", [*load(), NOTICE], load(NOTICE)),
    ("elicitation-unadvertised", *needs("client", CAN_ELICIT, url(1))),
    (
        "elicitation-id-reused",
        *(
            v1(url(1), result(1, action=action), url(2), client=CAN_ELICIT)
            for action in ("decline", "accept")
        ),
    ),
    ("custom-name", [update("_mine"), request("_mine/x")], [update("mine")]),
    ("custom-name", v1(tool_call("c")), v2(tool_call("c"))),
    ("custom-name", [say("a", _meta={"mine": 1})], [say("a", mine=1)]),
    ("unfinished-tool", v1(prompt("q"), tool_call("c")), v1(prompt("q"), tool_call("c"), stop())),
    ("unannounced-tool", v1(prompt("q"), permission(), tool_update("c")), v1(prompt("q"), tool_update("c"))),
    (
        "reused-tool-id",
        *(
            v1(prompt("q"), tool_call("c", status="failed"), stop(), prompt("r", id=2), tool_call(name))
            for name in "dc"
        ),
    ),
    ("restated-reply", [say("a"), say("b", "m")], [say("a"), say("a", "m")]),
    ("late-update", v1(prompt("q"), say("a"), stop()), v1(prompt("q"), stop(), say("a"))),
    ("late-replay", v1(prompt("q"), user("q")), v1(prompt("q"), user("other"))),
    ("overlapping-prompt", v1(prompt("q"), stop(), prompt("r", id=2)), v1(prompt("q"), prompt("r", id=2))),
    ("unreadable-line", [], [Diagnostic("broken-line", "cut", line=1)]),
]


def findings(messages, ignore=CUT_SHORT):
    decoder = Decoder()
    groups = ([each] if isinstance(each, Diagnostic) else decoder.feed(each) for each in messages)
    return check((event for group in groups for event in group), ignore=ignore)


def codes(messages):
    return [each.code for each in findings(messages)]


def test_every_rule_has_a_case():
    assert {code for code, *_ in CASES} == set(RULES)


@pytest.mark.parametrize(("code", "good", "bad"), CASES, ids=[code for code, *_ in CASES])
def test_rule(code, good, bad):
    assert findings(good, CUT_SHORT - {code}) == []
    found = findings(bad, CUT_SHORT - {code})
    assert {each.code for each in found} == {code}
    assert all(1 <= each.line <= len(bad) and (each.side or len(bad) == 1) for each in found)


def test_a_rule_that_lacks_its_part_of_the_recording_is_silent():
    agent_alone = [
        ANSWER,
        OPENED,
        request("fs/read_text_file", 1, sessionId="s1", path="/a"),
        CREATE[1],
        url(3),
        permission(),
        stop("cancelled"),
    ]
    assert findings(agent_alone) == findings([prompt(IMAGE), stop(), *load()]) == []
    assert findings(v2(prompt("q"), result(1, messageId="u"))) == []


def test_rules_are_ignored_by_code_and_findings_are_bounded():
    noisy = events([update("tool_call")] * 500)
    assert (len(check(noisy)), check(noisy, ignore=["malformed"])) == (100, [])
    with pytest.raises(ValueError, match="no rule has the code typo"):
        check(noisy, ignore=["typo"])


CHILDS = {"claudeCode": {"parentToolUseId": "task"}}
LAWFUL = {
    "a prompt cancelled before insertion": v2(prompt("q"), cancel(), error(1, code=-32800)),
    "a prompt withdrawn by its id": v1(
        prompt("q"), cancel(), request("$/cancel_request", requestId=1), error(1, code=-32800)
    ),
    "a chunk opens a compaction": working(SUMMARY, compaction("completed"), compaction("failed")),
    "a v2 answer crosses the cancel": working(
        ASK, state_update("requires_action"), cancel(), allow(), CANCELLED
    ),
    "background work outlives a cancel": working(
        state_update("running", **LISTED),
        ASK,
        cancel(),
        state_update("idle", "cancelled", **LISTED),
        say("a", "m"),
    ),
    "an earlier tool reports before running": working(
        tool_update("c", title="T", status="completed"), IDLE, prompt("r", id=2), tool_update("c")
    ),
    "live work during a resume": working(RESUME, say("a", "m"), RUNNING, result(5)),
    "live work on a new connection": [*V2, RESUME, say("a", "m"), RUNNING, result(5)],
    "a retry whose echo came earlier": [
        *(*V2, RESUME, RUNNING, result(5)),
        *(prompt("q", idempotencyKey="k"), result(1, messageId="u"), IDLE),
    ],
    "a terminal outlives its turn": v1(*CREATE, stop(), client={"terminal": True}),
    "a subagent outlives a cancel": v1(prompt("q"), cancel(), stop("cancelled"), say("a", _meta=CHILDS)),
    "a batch whose order does not matter": working(
        [chunk(), update("terminal_update", terminalId="t", command="ls")]
    ),
    "both sides use one id": v1(prompt("q"), permission(1), allow(1), stop()),
    "ids start again on a new connection": v2(prompt("q"), *V2, NEW, OPENED, prompt("q")),
    "the client's side alone": [V2[0], prompt("q"), prompt("q", session="b")],
    "a log with none of the client's answers": v1(
        prompt("q"), permission(), say("a"), cancel(), stop("cancelled")
    ),
    "such a log, cancelled at its second question": v1(
        prompt("q"), permission(), permission("r2"), cancel(), stop("cancelled")
    ),
    "the client's side alone, with its answers": [INIT, NEW, prompt("q"), result(1), result("init")],
    "a recording that begins in mid-connection": [NEW, OPENED, INIT, ANSWER],
    "a null result": v1(
        load()[0], {"jsonrpc": "2.0", "id": "load", "result": None}, agent={"loadSession": True}
    ),
    "an MCP handshake in the same log": [request("initialize", 1, protocolVersion="2025-06-18")],
    "a vendor's subagent": v1(update("subagent_spawned", subagentSessionId="kid")),
    "a vendor's terminal": v1(tool_call("c", _meta={"terminal_info": {"terminal_id": "t", "cwd": "here"}})),
}


@pytest.mark.parametrize("name", LAWFUL)
def test_lawful_traffic_breaks_nothing(name):
    assert [each for each in findings(LAWFUL[name]) if each.level != "warning"] == []


def test_a_message_says_where_the_flaw_is_and_is_told_once():
    listed = update("available_commands_update", availableCommands=[{"name": "a"}, {"name": "b"}])
    (found,) = findings(v1(listed))
    assert found.message == "available_commands_update: availableCommands[0].description is missing"


def test_with_no_handshake_only_what_breaks_both_versions_counts():
    assert codes([say("a"), tool_update("c", status="paused")]) == []
    assert codes([update("usage_update", used=1)]) == []
    assert codes([update("plan_removed")]) == ["malformed"]


def test_a_lost_line_excuses_only_what_it_may_explain():
    lost, first = Diagnostic("broken-line", "cut", line=6), v2(prompt("q"), result(1, messageId="u"))
    assert codes([*first, lost, prompt("r", id=2), RUNNING, IDLE]) == ["unreadable-line"]
    assert codes([*first, lost, REPLAY, SNAPSHOT, result(5)]) == ["unreadable-line", "replay-marker"]


def test_doubled_frames_are_not_blamed_on_the_agent(tmp_path):
    doubled = [each for message in working(say("a", "m"), IDLE) for each in (message, message)]
    assert {each.code for each in check(read(save(tmp_path / "a", *doubled)))} == {"unreadable-line"}


def test_records_of_callbacks_are_not_judged_for_their_form(tmp_path):
    records = [
        {"sessionId": "s1", "initialConfigOptions": [{"id": "a"}]},
        {"sessionId": "s1", "kind": "prompt", "content": [{"type": "image"}]},
        {"sessionId": "s1", "kind": "permission_request", "request": {}},
        {"sessionUpdate": "agent_message_chunk", "content": text("a")},
        {"sessionId": "s1", "kind": "prompt_result", "stopReason": None},
    ]
    assert {each.level for each in check(read(save(tmp_path / "a", *records)))} == {"warning"}


def test_the_command_takes_folders_and_can_be_strict(tmp_path):
    save(tmp_path / "good.jsonl", *v1(prompt("q"), stop()))
    died = save(tmp_path / "died.jsonl", *v1(prompt("q")))
    assert [run("check", tmp_path, *flags).returncode for flags in ([], ["--strict"])] == [0, 1]
    (empty := tmp_path / "empty.jsonl").touch()
    done = run("check", tmp_path, empty, "--format", "json")
    assert (done.returncode, "empty.jsonl" in done.stderr) == (2, True)
    assert [(each["file"], each["line"]) for each in json.loads(done.stdout)["findings"]] == [(str(died), 5)]
