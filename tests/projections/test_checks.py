"""For each rule, traffic that keeps it and traffic that breaks it."""

import pytest
from helpers import IMAGE, V2, allow, permission, state_update

from acp_timeline import Decoder, check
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

CASES = [
    ("setup-order", v1(), [INIT, NEW, ANSWER, OPENED]),
    ("setup-order", v1(prompt("q")), [INIT, ANSWER, prompt("q")]),
    ("invalid-message", [say("a")], [{**say("a"), "jsonrpc": "1"}]),
    ("malformed", [tool_call("c")], [update("tool_call")]),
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
    ("resume-replays", v2(RESUME, result(5), user("q", "u")), v2(RESUME, user("q", "u"), result(5))),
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
        working(permission(), state_update("requires_action"), allow()),
        working(permission(), allow()),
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
        *(v1(*CREATE, *rest, stop(), client={"terminal": True}) for rest in ([RELEASE], [])),
    ),
    ("update-unadvertised", *needs("client", {"plan": {}}, update("plan_removed", planId="p"))),
    ("update-unadvertised", *needs("client", {"session": {"compaction": {}}}, compaction("completed"))),
    (
        "update-unadvertised",
        *needs(
            "client",
            {"session": {"configOptions": {"boolean": {}}}},
            update("config_option_update", configOptions=[{"id": "a", "type": "boolean"}]),
        ),
    ),
    (
        "compaction-order",
        working(compaction("in_progress"), SUMMARY, compaction("completed")),
        working(compaction("completed"), SUMMARY),
    ),
    (
        "compaction-order",
        working(compaction("completed"), compaction("completed")),
        working(compaction("completed"), compaction("failed")),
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


def findings(messages):
    decoder = Decoder()
    return check(
        event
        for each in messages
        for event in ([each] if isinstance(each, Diagnostic) else decoder.feed(each))
    )


def test_every_rule_has_a_case():
    assert {code for code, *_ in CASES} == set(RULES)


@pytest.mark.parametrize(("code", "good", "bad"), CASES, ids=[code for code, *_ in CASES])
def test_rule(code, good, bad):
    assert findings(good) == []
    found = findings(bad)
    assert {each.code for each in found} == {code}
    assert all(1 <= each.line <= len(bad) and (each.side or code == "unreadable-line") for each in found)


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
    assert findings(agent_alone) == findings([prompt(IMAGE), result(1), *load()]) == []
    assert findings(v2(prompt("q"), result(1, messageId="u"))) == []


def test_rules_are_ignored_by_code_and_findings_are_bounded():
    noisy = events([update("tool_call")] * 500)
    assert (len(check(noisy)), check(noisy, ignore=["malformed"])) == (100, [])
    with pytest.raises(ValueError, match="no rule has the code typo"):
        check(noisy, ignore=["typo"])
