"""What all three readable views must say."""

import html
import re
import typing

import pytest
from helpers import link, output, run, save

from acp_timeline import export
from acp_timeline.projections.document import types
from acp_timeline.projections.document.excerpts import newest, of_turns
from acp_timeline.projections.views import to_html, to_markdown, to_text
from acp_timeline.projections.views.diffs import file_diff
from acp_timeline.projections.views.entries import DRAWINGS
from acp_timeline.projections.views.sections import fenced_parts
from acp_timeline.testing import wire
from acp_timeline.testing.wire import prompt, say, stop, timeline, tool_call, tool_update, update

CHILD = {"_meta": {"claudeCode": {"parentToolUseId": "task"}}}
EDIT = {"type": "diff", "path": "/w/a.py", "oldText": "was\n", "newText": "becomes\n"}


def page_text(data, full=False):
    body = to_html(data).partition("<main")[2]
    return html.unescape(re.sub("<[^>]+>", "", body))


def markdown_text(data, full=False):
    return re.sub(r"[\\*]", "", to_markdown(data, full=full))


@pytest.fixture(params=[to_text, markdown_text, page_text])
def view(request):
    return request.param


@pytest.fixture
def show(view):
    return lambda *messages, full=False: view(export(timeline(*messages)), full=full)


def test_every_kind_of_item_has_a_drawing():
    kinds = {
        kind for item in typing.get_args(types.Item) for kind in typing.get_args(item.__annotations__["kind"])
    }
    assert kinds == set(DRAWINGS)


def test_an_unknown_kind_is_not_drawn_as_another(view):
    data = export(timeline(say("a")))
    data["sessions"][0]["turns"][0]["items"][0]["kind"] = "hologram"
    with pytest.raises(KeyError, match="hologram"):
        view(data)


def test_two_edits_in_a_long_file_are_two_small_hunks(show):
    old = "".join(f"line {n}\n" for n in range(2600))
    new = old.replace("line 1\n", "alpha\n").replace("line 2598\n", "omega\n")
    shown = show(tool_call("c", content=[EDIT | {"oldText": old, "newText": new}]))
    assert re.findall(r"[-+](?:line \d+|alpha|omega)", shown) == ["-line 1", "+alpha", "-line 2598", "+omega"]
    assert "@@ 2590 unchanged lines @@" in shown and "line 500" not in shown


def test_a_diff_has_no_stray_marks_and_no_invented_line_numbers():
    assert file_diff("a\r\nb\r\n", "a\r\nc\r\n") == " a\n-b\n+c"
    assert file_diff("return 1", "return 2") == "-return 1\n+return 2"
    assert file_diff("a\r\nb\r\n", "a\nb\n") == "\\ Line endings changed from CRLF to LF on 2 lines"


def test_a_long_diff_is_coloured():
    page = to_html(export(timeline(tool_call("c", content=[EDIT | {"newText": "some text\n" * 3000}]))))
    assert page.count('<span class="gi">+some text</span>') == 3000


@pytest.mark.parametrize("status", ["failed", "completed"])
def test_a_failed_file_read_stands_in_its_turn(show, status):
    shown = show(
        prompt("first"),
        tool_call("c"),
        wire.request("fs/read_text_file", 0, sessionId="s1", path="/w/gone"),
        wire.error(0, "no such file"),
        tool_update("c", status=status),
        stop(),
        prompt("second", id=2),
    )
    assert "/w/gone failed: no such file" in shown[shown.index("first") : shown.index("second")]
    assert status == "completed" or "No input or output" not in shown


@pytest.mark.parametrize("owner", [[], [tool_call("c", content=[{"type": "terminal", "terminalId": "k"}])]])
def test_a_terminal_says_that_it_failed_and_was_truncated(show, owner):
    shown = show(
        prompt("q"),
        wire.request("terminal/create", 3, sessionId="s1", command="make"),
        wire.result(3, terminalId="k"),
        owner,
        wire.request("terminal/output", 4, sessionId="s1", terminalId="k"),
        wire.result(4, output="x\n" * 99, truncated=True, exitStatus={"exitCode": 1}),
    )
    assert "exit 1" in shown and "output truncated" in shown and "✓" not in shown
    assert owner or ("✗" in shown and "failed" in shown)


@pytest.mark.parametrize("later", [{"content": [output("Denied")]}, {}])
def test_a_refused_change_is_shown_once_and_not_as_made(show, later):
    options = [{"optionId": "n", "name": "No", "kind": "reject_once"}]
    call = {"toolCallId": "c", "title": "Edit", "content": [EDIT]}
    shown = show(
        prompt("q"),
        wire.request("session/request_permission", 5, sessionId="s1", toolCall=call, options=options),
        wire.result(5, outcome={"outcome": "selected", "optionId": "n"}),
        tool_update("c", status="completed", **later),
    )
    assert shown.count("+becomes") == 1 and "/w/a.py (refused)" in shown
    assert "±" not in shown and "changed" not in shown


def test_a_cancel_and_an_error_are_both_told_and_a_traceback_keeps_its_lines(show):
    failure = wire.error(1, "Traceback:\n  File a\n    boom()")
    shown = show(prompt("q"), wire.cancel(), failure)
    assert "Cancelled. Error: Traceback:" in shown and re.search(r"  File a\n +boom\(\)", shown)


@pytest.mark.parametrize("depth", [10, 40])
def test_a_deep_list_loses_nothing(show, depth):
    shown = show(say("".join("  " * n + f"- level {n}\n" for n in range(depth)) + "\nthe conclusion"))
    assert f"level {depth - 1}" in shown and "the conclusion" in shown


def test_a_long_title_and_an_embedded_file_can_be_reached(show):
    file = {"type": "resource", "resource": {"uri": "file:///w/n.txt", "text": "row\n" * 99 + "last row"}}
    titled = update("session_info_update", title="s" * 300)
    shown = show(titled, prompt("q", file), tool_call("c", "t" * 300), full=True)
    assert "s" * 300 in shown and "t" * 300 in shown and "last row" in shown


def test_a_file_that_was_not_embedded_says_so(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("in/a.txt", "b.txt"):
        (tmp_path / name).write_text("12345")
    links = [say(link(name, size=777)) for name in ("in/a.txt", "b.txt")]
    path = save(tmp_path / "chat", wire.new_session(), *links)
    page = run(
        "replay", path, "--format=html", f"--map-folder=/w={tmp_path}", "--embed", tmp_path / "in"
    ).stdout
    assert (
        "5 bytes · available" in page and "not embedded: outside-folders" in page and "777 bytes" not in page
    )


def test_changed_files_kinds_and_locations_are_listed(show):
    shown = show(
        prompt("q"),
        tool_call("a", kind="edit", status="completed", content=[EDIT]),
        tool_call("b", kind="edit", status="failed", content=[EDIT | {"path": "/w/not.py"}]),
        tool_call("c", kind="search", locations=[{"path": "/w/seen.py", "line": 7}]),
        stop(),
        prompt("next", id=2),
    )
    assert (shown.count("/w/a.py"), shown.count("/w/not.py")) == (3, 1)
    assert "search" in shown and "/w/seen.py:7" in shown


def test_fences_in_output_are_code_and_an_open_one_is_text(show):
    assert fenced_parts("See:\n```py\na\n```\n  end") == [("", "See:"), ("py", "a"), ("", "  end")]
    assert fenced_parts("f(x)\n~~~~\nError") == [("", "f(x)\n~~~~\nError")]
    assert "console" not in show(tool_call("c", content=[output("```console\nok\n```")]))


DELEGATED = [
    prompt("q"),
    tool_call("task", "Explore"),
    say("Parent speaks"),
    *(tool_call(f"c{n}", f"Step {n}", status="failed" if n == 7 else "completed", **CHILD) for n in range(9)),
    say("Child reports", **CHILD),
]


def test_a_childs_work_stands_under_its_call_with_its_failures(show):
    shown = show(DELEGATED)
    order = ["Explore", "9 tool calls (1 failed), 1 message", "Step 7", "Child reports", "Parent speaks"]
    assert sorted(order, key=shown.index) == order


@pytest.mark.parametrize(("view", "lead"), [(to_text, "    ┃"), (to_markdown, "  > ")])
def test_full_unfolds_a_childs_work(view, lead):
    data = export(timeline(DELEGATED))
    assert "Step 5" not in view(data) and re.search(f"(?m)^{lead}.*Step 5", view(data, full=True))


def test_a_child_session_stands_once_under_its_pointer(show):
    shown = show(
        prompt("q"),
        update("subagent_spawned", subagentSessionId="c", name="Reviewer", task="Look"),
        say("Parent speaks"),
        say("Child reports", session="c"),
        update("subagent_state_update", subagentSessionId="c", state="failed"),
    )
    assert shown.count("Child reports") == 1 and re.search(r"✗\s+Subagent: Reviewer", shown)
    assert shown.index("Reviewer") < shown.index("Child reports") < shown.index("Parent speaks")


def test_delegation_of_any_depth_is_drawn(show):
    messages = []
    for level in range(30):
        under = [{"claudeCode": {"parentToolUseId": f"t{n - 1}"}} for n in range(31)]
        messages += [tool_call(f"t{n}", session=f"s{level}", _meta=under[n]) for n in range(30)]
        messages += [
            update(
                "subagent_spawned", session=f"s{level}", subagentSessionId=f"s{level + 1}", _meta=under[30]
            )
        ]
    assert "the bottom" in show(messages, say("the bottom", session="s30"), full=True)


def test_tasks_and_steering_are_shown(show):
    shown = show(
        prompt("q"),
        update("async_task_spawned", asyncTaskId="b", name="build", taskType="shell"),
        wire.request("_session/steering", 2, sessionId="s1", prompt=[wire.text("in French")]),
        wire.result(2, outcome="injected"),
        update("async_task_state_update", asyncTaskId="b", state="failed", summary="linker gave up"),
    )
    assert re.search(r"✗\s+Background task: build", shown) and "linker gave up" in shown
    assert re.search(r"(>|during the turn)\s*in French", shown)


def test_no_turns_is_said(show):
    assert "holds no turns" in show() and "holds no turns" in show(wire.new_session())


def test_the_newest_turns_keep_their_numbers(view):
    state = timeline([each for n in range(7) for each in (prompt("q", id=n), stop(id=n))])
    assert re.findall(r"(?:──|Turn) (\d+)", view(of_turns(state, newest(state.sessions, 2)))) == ["6", "7"]


@pytest.mark.parametrize(
    ("end", "status"),
    [
        ([], "running"),
        (wire.handshake(), "unfinished"),
        ([wire.request("session/close", 9, sessionId="s1"), wire.result(9)], "cancelled"),
    ],
)
def test_a_subagent_runs_no_longer_than_its_connection_or_its_parent(show, end, status):
    started = update("subagent_update", sessionId="kid", state={"state": "running"})
    shown = show(prompt("q"), started, stop(), end)
    assert [word for word in ("running", "unfinished", "cancelled") if word in shown] == [status]


def test_the_page_puts_no_unreadable_line_under_another_sessions_turn():
    broken = update("agent_message_chunk", session="a")
    page = to_html(export(timeline(prompt("A", session="a"), prompt("B", id=2, session="b"), broken)))
    assert page.index("is missing") < page.index("<article")


def test_an_error_that_is_also_the_last_message_is_shown_once(show):
    shown = show(prompt("q"), say("Over quota.\n"), wire.error(1, "Over quota."))
    assert shown.count("Over quota.") == 1 and "error" in shown.lower()
