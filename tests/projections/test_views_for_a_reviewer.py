"""What a reviewer looks for, in text, Markdown, the page and `--follow`."""

import html
import io
import json
import re

import pytest
from helpers import RECORDINGS, V2, needs_shared, output

from acp_timeline import Decoder, State, export, read, reduce, replay
from acp_timeline.projections.document.excerpts import of_session
from acp_timeline.projections.formats.table import Style
from acp_timeline.projections.views import to_html, to_markdown, to_text
from acp_timeline.projections.views.diffs import with_blanks_shown
from acp_timeline.projections.views.follow import Screen
from acp_timeline.projections.views.names import Names, elided
from acp_timeline.projections.views.raw_values import readable
from acp_timeline.testing import wire
from acp_timeline.testing.wire import prompt, say, stop, tool_call, tool_update, update

EDIT = {"type": "diff", "path": "/w/a.py", "oldText": "was\n", "newText": "becomes\n"}
LONG_ID = "01a2c1d7-6cc9-7f30-b88a-219ab35d2107:subagent:01a2c1d7-80ba-74a3-91af-8173d5855829"
NOON = 1_790_078_400  # 2026-09-22 12:00 UTC


def text(events):
    return to_text(export(replay(events)))


def markdown(events):
    return re.sub(r"\\(?=\W|_)|\*", "", to_markdown(export(replay(events))))


def page(events):
    """What can be read once each call is opened."""
    body = to_html(export(replay(events))).partition("<main")[2]
    body = re.sub(r'(?s)(<details class="more".*?</summary>).*?</details>', r"\1", body)
    return html.unescape(re.sub("<[^>]+>", "", body))


def followed(events, *, final=True, masks=None):
    printed, state = io.StringIO(), State()
    screen = Screen(printed.write, Style(), masks, None)
    for number, event in enumerate(events):
        state = reduce(state, event)
        if number % (1 + len(events) // 30) == 0:  # The command also draws less often when it falls behind.
            screen.show(state)
    screen.show(state, final=final)
    return printed.getvalue()


@pytest.fixture(params=[text, markdown, page, followed])
def view(request):
    return request.param


@pytest.fixture
def show(view):
    return lambda *messages: view(wire.events(*messages))


whole_views = pytest.mark.parametrize("view", [text, markdown, page])


def in_order(shown, *words):
    return re.search(".*".join(map(re.escape, words)), shown, re.DOTALL) is not None


def child(name, state, **fields):
    return update("subagent_update", sessionId=name, state={"state": state, **fields})


def asked(*content, answer="n"):
    options = [{"optionId": "n", "kind": "reject_once"}, {"optionId": "y", "kind": "allow_once"}]
    call = {"toolCallId": "c", "content": list(content)}
    return [
        wire.request("session/request_permission", 5, sessionId="s1", toolCall=call, options=options),
        wire.result(5, outcome={"outcome": "selected", "optionId": answer}),
    ]


@whole_views
@pytest.mark.parametrize(("reason", "left"), [("cancelled", "cancelled"), ("end_turn", "unfinished")])
def test_the_tally_has_the_calls_that_a_subagent_did_not_finish(show, reason, left):
    done = [tool_call(f"d{n}", session="kid", status="completed") for n in range(4)]
    work = [*done, tool_call("a", "Slow one", session="kid"), tool_call("b", session="kid")]
    shown = show(prompt("q"), child("kid", "running"), work, child("kid", "idle", stopReason=reason), stop())
    assert in_order(shown, f"6 tool calls (2 {left})", "Slow one")


@needs_shared
def test_a_subagent_that_was_killed_is_not_completed(view):
    shown = view(list(read(RECORDINGS / "wild/kiro-multi-subagent.ts-dir-msg.jsonl.gz")))
    assert re.search(r"⊘\s+Subagent: Lancelot\s+\(?cancelled", shown)
    assert view is followed or "10 tool calls (1 failed, 2 cancelled)" in shown


@pytest.mark.parametrize(
    "fields",
    [
        {"rawOutput": {"items": [{"Text": "first line\nsecond line"}]}},
        {"content": [output(json.dumps({"id": "x" * 190, "report": "first line\nsecond line"}))]},
    ],
)
def test_text_inside_json_keeps_its_line_breaks(show, fields):
    assert re.search(r"first line\n[ │]+second line", show(tool_call("c", status="completed", **fields)))


def test_a_readable_value_is_not_taken_for_another():
    value = {
        "n": 1,
        "s": "1",
        "none": "",
        "padded": " a",
        "list": [[], {"a": None, "b": "x\ny\n"}],
        "t": "a b",
    }
    assert readable(value).split("\n") == [
        *("n: 1", 's: "1"', 'none: ""', 'padded: " a"', "list:", "  - []"),
        *("  - a: null", "    b:", "      x", "      y", "t: a b"),
    ]


def test_output_that_is_nested_too_deep_stays_as_it_is(show):
    assert "[[[[" in show(tool_call("c", content=[output("[" * 900 + '"a\\nb"' + "]" * 900)]))


NOISE = {f"field{n}": "noise" for n in range(50)}


@pytest.mark.parametrize(
    "fields",
    [
        {"rawOutput": NOISE | {"stdout": "the reason\n", "stderr": "", "exit_code": 1}},
        {"rawOutput": NOISE | {"result": {"error": {"message": "the reason"}}}},
        {"rawOutput": NOISE | {"formatted_output": "the reason"}, "content": [EDIT]},
        {"rawOutput": {"why": "the reason"}, "content": [EDIT]},
        {"rawOutput": "the reason", "content": [EDIT]},
        {"content": [EDIT, output("the reason")]},
        {"content": [output("log\n" * 90 + "the reason")]},
        {"content": [output("the reason\n" + "log\n" * 90)]},
    ],
)
def test_a_failed_call_begins_with_the_reason(show, fields):
    shown = show(tool_call("c", "Try", status="failed", rawInput=NOISE, **fields))
    before = shown[shown.index("Try") : shown.index("the reason")]
    assert "noise" not in before and "becomes" not in before and before.count("log") <= 5
    assert EDIT not in fields.get("content", ()) or "/w/a.py (not applied)" in shown


@pytest.mark.parametrize("owner", [[], [tool_call("c", content=[{"type": "terminal", "terminalId": "k"}])]])
def test_the_end_of_a_failed_terminal_is_shown(show, owner):
    shown = show(
        prompt("q"),
        wire.request("terminal/create", 3, sessionId="s1", command="make"),
        wire.result(3, terminalId="k"),
        owner,
        wire.request("terminal/output", 4, sessionId="s1", terminalId="k"),
        wire.result(4, output="log\n" * 90 + "the reason\n", exitStatus={"exitCode": 2}),
        [tool_update("c", status="failed") for _ in owner],
    )
    assert "the reason" in shown and shown.count("log") < 10


def test_the_diff_of_a_call_that_never_ended_is_not_shown_as_made(show):
    assert "a.py (may not have been applied)" in show(prompt("q"), tool_call("c", content=[EDIT]), stop())


@pytest.mark.parametrize(
    ("end", "words", "mark"),
    [
        ([], "Unfinished: cut off here, or still running", "unfinished"),
        (wire.handshake(), "Cut off: the connection was lost", "cut off"),
    ],
)
def test_a_turn_with_no_end_says_so(show, end, words, mark):
    messages = [prompt("q"), say("whole"), stop(), prompt("next", id=2), say("half a rep"), *end]
    shown = show(messages)
    assert shown.count(words) == 1 and in_order(shown, "half a rep", words)
    outline = to_html(export(wire.timeline(messages))).partition("<main")[0]
    assert re.findall(r"<small[^>]*>(.*?)</small>", outline) == [mark]


def test_a_turn_that_is_followed_is_not_unfinished_while_more_may_come():
    shown = followed(wire.events(prompt("q"), say("a"), wire.cancel()), final=False)
    assert "Cancel requested" in shown and "Unfinished" not in shown


@pytest.mark.parametrize(("pasted", "unit"), [("pasted\n", "lines"), ("pasted ", "characters")])
def test_a_long_prompt_is_folded(show, pasted, unit):
    shown = show(prompt(pasted * 5000), stop())
    assert shown.count("pasted") < 600 and f"more {unit}" in shown


def test_a_folded_prompt_loses_nothing_in_full():
    data = export(wire.timeline(prompt(" ".join(f"w{n}" for n in range(3000)))))
    for shown in (
        to_text(data, full=True),
        to_markdown(data, full=True),
        to_html(data).partition("<main")[2],
    ):
        assert re.findall(r"\bw(\d+)", shown) == list(map(str, range(3000)))


def test_a_call_that_delegates_is_a_subagent_of_its_type(show):
    meta = {"claudeCode": {"toolName": "Task"}}
    shown = show(tool_call("c", "Look", kind="think", rawInput={"subagent_type": "Explore"}, _meta=meta))
    assert in_order(shown, "Subagent: Look", "Explore") and "think" not in shown


def test_a_title_has_its_path_relative_to_the_cwd_and_a_command_stays_as_run(show):
    shown = show(
        wire.new_session(cwd="/srv/demo"),
        tool_call("a", "Read '/srv/demo/src/a.py'", kind="read"),
        tool_call("b", "cd /; rm /srv/demo/b.py", kind="execute"),
    )
    assert "Read 'src/a.py'" in shown and "rm /srv/demo/b.py" in shown


@pytest.mark.parametrize(
    ("cwd", "title", "due"),
    [
        ("/srv/demo/", "srv/demo/a.py", "a.py"),
        ("C:\\demo", "Edit C:\\demo\\a.py", "Edit a.py"),
        ("/srv/demo", "/srv/demo2/a /old/srv/demo/a /srv/demo/", None),
        ("/app", "app/a.py", None),
        ("/", "/a.py", None),
    ],
)
def test_only_a_path_under_the_cwd_is_made_relative(cwd, title, due):
    assert Names(cwd=cwd).relative(title) == (due or title)


@pytest.mark.parametrize(
    "title", ["https://example.com/" + "a/" * 30, "grep " + "one\\|two\\|" * 9, "a" * 99]
)
def test_what_is_no_path_is_not_cut(title):
    assert elided(title) == title


@pytest.mark.parametrize("announced", [[], [output("needs approval")]])
@whole_views
def test_a_refused_command_has_no_output(show, announced):
    call = tool_call("c", "rm a", content=announced)
    shown = show(prompt("q"), call, asked(output("needs approval")), tool_update("c", status="completed"))
    last = shown[shown.rindex("⊘ rm a") if "⊘ rm a" in shown else 0 :]
    assert last.count("needs approval") == 1 and in_order(last.lower(), "reason for asking", "needs approval")
    assert not re.search(r"(?im)^\s*output|✓|completed", shown)


def test_an_untitled_subagent_has_a_short_name(show):
    shown = show(prompt("q"), child(LONG_ID, "running"), say("a", session=LONG_ID))
    assert "Subagent: …d5855829" in shown and LONG_ID not in shown


def test_equal_notices_are_one_with_a_count(show):
    notices = [update("notice", severity="warning", title=title) for title in ["Old model"] * 11 + ["Other"]]
    shown = show(prompt("q"), notices, stop())
    assert "Old model (11 times)" in shown and shown.count("Old model") <= 2 and shown.count("Other") == 1


def test_a_change_in_trailing_white_space_can_be_seen(show):
    shown = show(tool_call("c", content=[EDIT | {"oldText": "a = 1  \nb\n", "newText": "a = 1\nb\t\n"}]))
    assert in_order(shown, "· is a space", "-a = 1··", "+b→")


@pytest.mark.parametrize(
    ("diff", "due"),
    [
        ("-\ta\n+    a", "-→a\n+    a"),
        ("-a\r\n+a", "-a\\r\n+a"),
        ("-a b\n+a\xa0b\u200b", "-a b\n+a\\xa0b\\u200b"),
        ("-\n+  ", "-\n+··"),
        ("-\told \n+\tnew \n same ", None),
        ("-\tmoved\n a\n+\tmoved", None),
    ],
)
def test_white_space_is_drawn_only_where_it_is_the_change(diff, due):
    assert with_blanks_shown(diff) == (due or diff)


def test_a_plan_shows_its_steps_and_its_text(show):
    todos = [{"id": "1", "content": "First step", "status": "pending"}]
    shown = show(prompt("q"), wire.request("cursor/create_plan", 7, plan="The approach", todos=todos))
    assert "First step" in shown and "The approach" in shown


def test_progress_does_not_hide_the_result(show):
    news = tool_update("c", _meta={"mcp_output_delta": {"data": "halfway"}})
    shown = show(tool_call("c"), news, tool_update("c", status="completed", rawOutput={"rows": "the result"}))
    assert in_order(shown.lower(), "progress", "halfway", "the result")


def between(sender, recipient):
    route = {"senderSessionId": sender, "recipientSessionId": recipient}
    return update("session_message", messageId=sender, content=[wire.text("hello")], **route)


def test_a_message_between_sessions_says_who_wrote_to_whom(show):
    kid = update("subagent_update", sessionId="kid", title="Helper")
    shown = show(V2, prompt("q"), kid, between("s1", "kid"), between("kid", "s1"), between("s9", "s1"))
    due = ["From main agent to Helper", "From Helper to main agent", "From session s9 to main agent"]
    assert in_order(shown, *due)


def test_a_subagent_that_is_shown_alone_is_not_the_main_agent():
    message = between("s1", "kid")
    message["params"]["sessionId"] = "kid"
    state = wire.timeline(V2, prompt("q"), child("kid", "running"), message)
    assert "From session s1 to this subagent" in to_text(of_session(state, state.session("kid")))


def test_an_id_is_masked_before_it_is_shortened():
    secret = "x" * 50 + "-private"
    events = wire.events(
        V2, prompt("q"), child(secret, "running"), between(secret, "s1"), say("a", session=secret)
    )
    assert "private" not in followed(events, masks=[re.compile("x+-private")])


def timed(*messages):
    """A number sets the time of the messages after it."""
    decoder, events, now = Decoder(), [], None
    for each in messages:
        if isinstance(each, dict):
            events += decoder.feed(each, time=now)
        else:
            now = each
    return events


def started(name):
    hello = wire.request("initialize", "i", protocolVersion=1)
    return hello, wire.result("i", protocolVersion=1, agentInfo={"name": name, "version": "1.0"})


def model(name):
    return wire.request("session/set_model", "m", sessionId="s1", modelId=name), wire.result("m")


def spent(total):
    return update("usage_update", used=1, size=9, cost={"amount": total, "currency": "USD"})


def test_a_turn_has_its_time_and_cost_and_names_only_a_new_day_agent_or_model(view):
    events = timed(
        *(NOON, *started("alpha"), *wire.new_session(), *model("small")),
        *(prompt("one"), spent(0.25), NOON + 2.5, stop()),
        *(NOON + 600, prompt("two", id=2), spent(0.75), NOON + 800, stop(id=2)),
        *(NOON + 86400, *started("beta"), *wire.load(), *model("large")),
        *(prompt("three", id=3), spent(0.125), stop(id=3)),
    )
    shown = view(events)
    assert in_order(shown, "2026-09-22 12:00 UTC", "2.5 s · 0.25 USD", "12:10 UTC", "3 min 20 s · 0.5 USD")
    assert in_order(shown, "alpha 1.0 · small", "2026-09-23 12:00 UTC", "beta 1.0 · large")
    assert [shown.count(each) for each in ("2026-09-22", "alpha", "small", "beta", "large")] == [1] * 5
    assert view is followed or "≥ 0.75 USD" in shown


def test_nothing_is_shown_that_is_not_known(view):
    history = wire.load(wire.user("old"), say("answer"))
    assert not re.search(r"UTC|\d m?s|None|USD", view(timed(NOON, *history)))
    shown = view(timed(5.0, prompt("q"), 7.0, stop()))
    assert "2.0 s" in shown and "UTC" not in shown


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        ("a\r\nb\r\nc\r\n", "a\nB\nc\n", "Line endings changed from CRLF to LF on 3 lines"),
        ("a\nb\r\nc\n", "A\nb\nc\n", "Line endings changed from CRLF to LF on 1 line"),
        ("a\r\nb\r\n", "a\r\nnew\nb\r\n", "Line endings changed from CRLF to LF on 1 line"),
        ("a\nb\n", "A\nb", "The final newline was removed"),
        ("a\nb", "A\nb\n", "The final newline was added"),
        ("a\n\x1b[1mb\n", "A\nb\n", "Terminal codes changed on 1 line"),
        ("a\n" * 60, "b\n" * 59 + "b", "The final newline was removed"),
    ],
)
def test_a_change_that_lines_do_not_show_is_noted_beside_another(show, old, new, note):
    assert note in show(tool_call("c", status="completed", content=[EDIT | {"oldText": old, "newText": new}]))


@pytest.mark.parametrize(
    ("status", "mark"), [("failed", "not applied"), ("cancelled", "may not have been applied")]
)
def test_an_allowed_edit_that_did_not_complete_says_so(show, status, mark):
    shown = show(
        prompt("q"), tool_call("c"), asked(EDIT, answer="y"), tool_update("c", status=status), stop()
    )
    assert shown.rindex(f"/w/a.py ({mark})") > shown.rfind("(proposed)")


@pytest.mark.parametrize(
    ("kind", "given"),
    [
        ("execute", {"command": "rm -rf build"}),
        ("execute", {"cmd": "rm", "args": ["-rf", "build"]}),
        ("execute", {"command": ["/bin/bash", "-lc", "rm -rf build"]}),
        ("execute", {"commands": ["rm -rf build"]}),
        ("other", {"command": "rm -rf build"}),
    ],
)
@pytest.mark.parametrize("title", ["Tidy up", "rm -rf…", "Run `rm -rf build`"])
def test_a_command_is_shown_once_without_opening_its_call(kind, given, title):
    data = export(wire.timeline(tool_call("c", title, kind=kind, rawInput=given, status="completed")))
    summary = to_html(data).partition("<summary>")[2].partition("</summary>")[0]
    before_input = re.sub(r"\\", "", to_markdown(data)).partition("Input:")[0]
    assert [each.count("rm -rf build") for each in (to_text(data), summary, before_input)] == [1, 1, 1]


def test_an_editors_action_is_not_taken_for_a_command(show):
    assert "$ view" not in show(tool_call("c", rawInput={"command": "view"}, status="completed"))


@pytest.mark.parametrize("order", [1, -1])
def test_a_message_that_both_sessions_report_is_shown_once(show, order):
    copy = between("s1", "kid")
    copy["params"]["sessionId"] = "kid"
    messages = [between("s1", "kid"), tool_call("a"), copy, tool_call("b", session="kid")]
    shown = show(
        V2, prompt("q"), child("kid", "running"), (messages[2:] + messages[:2]) if order < 0 else messages
    )
    assert shown.count("hello") == 1


def test_a_subagent_ends_with_its_report_or_says_that_it_has_none(show):
    work = [
        prompt("q"),
        child("kid", "running"),
        say("Looking", session="kid"),
        tool_call("c", session="kid"),
    ]
    end = child("kid", "idle", stopReason="end_turn")
    assert in_order(show(work, end), "Looking", "It ended without a report.")
    assert "without a report" not in show(work, say("Found it", session="kid"), end) + show(work)
    inner = tool_call("d", "Dig", status="completed", _meta={"claudeCode": {"parentToolUseId": "c"}})
    shown = show(tool_call("c"), inner, tool_update("c", status="completed", rawOutput="Found it"))
    assert in_order(shown, "Dig", "Found it") and shown.count("Found it") == 1


@needs_shared
def test_a_report_in_a_calls_input_ends_a_real_subagent():
    shown = text(read(RECORDINGS / "wild/kiro-multi-subagent.ts-dir-msg.jsonl.gz"))
    assert in_order(
        shown, "From code-reviewer to main agent", "## Findings", "pr-test-analyzer", "without a report"
    )


def test_a_file_request_that_the_client_does_not_offer_is_no_failure(show):
    write = wire.request("fs/write_text_file", 0, sessionId="s1", path="/w/a.py", content="")
    refusal = {"jsonrpc": "2.0", "id": 0, "error": {"code": -32601, "message": "Method not found"}}
    shown = show(prompt("q"), write, refusal, stop())
    assert "/w/a.py is not offered by the client" in shown and "failed" not in shown


def test_a_failed_load_shows_its_error_and_the_cause(show):
    error = {"code": -32603, "message": "Internal error", "data": {"details": "the store is locked"}}
    shown = show(
        wire.load(wire.user("old"))[:-1], {"jsonrpc": "2.0", "id": wire.load()[0]["id"], "error": error}
    )
    assert "session/load failed: Internal error (the store is locked)" in shown


@pytest.mark.parametrize(
    ("flag", "words"), [("undone", "Undone by a rewind"), ("inherited", "Inherited from another session")]
)
def test_an_undone_or_inherited_turn_is_folded_and_says_why(flag, words):
    edit = tool_call("c", status="completed", content=[EDIT])
    first = [prompt("A tree"), edit, say("Oak"), spent(0.25), stop()]
    data = export(wire.timeline(wire.new_session(), first, prompt("A bird", id=2), spent(0.75), stop(id=2)))
    data["sessions"][0]["forked_from"] = "origin"
    data["sessions"][0]["turns"][0][flag] = True
    for draw in (to_text, to_markdown):
        folded, whole = draw(data), draw(data, full=True)
        assert in_order(folded, "forked from origin", words, "A tree", "1 tool call, 1 message", "A bird")
        assert "Oak" not in folded and in_order(whole, words, "Oak")
        heading = folded.partition(words)[0]
        assert ("0.75 USD" in heading, "a.py" in heading) == (flag == "undone",) * 2
    assert re.search(
        rf'(?s)>{flag}</small>.*<details class="set-aside" id="[^"]+">.*{words}.*Oak', to_html(data)
    )


@needs_shared
def test_a_real_rewind_is_shown(view):
    assert "Undone by a rewind" in view(list(read(RECORDINGS / "folders/back-claude-rewind/1-live.jsonl")))


@whole_views
def test_a_sum_that_lacks_a_turn_is_marked(show):
    usage = {"totalTokens": 1500, "inputTokens": 1000, "outputTokens": 500}
    first = [
        *wire.new_session(),
        prompt("q"),
        spent(0.25),
        wire.result(1, stopReason="end_turn", usage=usage),
    ]
    assert "· 0.25 USD · 1,500 tokens" in show(first)
    assert "· ≥ 0.25 USD · ≥ 1,500 tokens" in show(first, prompt("more", id=2), say("a"), stop(id=2))
