import base64

import pytest
from helpers import V2, allow, briefs, items, output, permission, session, state_update, turns

from acp_timeline import Decoder, replay
from acp_timeline.events import ElicitationCompleted, Json, PermissionRequested, ToolUpdate
from acp_timeline.testing.wire import (
    cancel,
    error,
    events,
    prompt,
    request,
    result,
    say,
    stop,
    timeline,
    tool_call,
    tool_update,
    update,
)

FULL = {
    "title": "Read",
    "name": "read_file",
    "kind": "read",
    "status": "in_progress",
    "content": [output("x")],
    "locations": [{"path": "/a", "line": 2}],
    "rawInput": {"z": 1, "a": 2},
    "rawOutput": [1],
    "capabilities": {"cancel": {}},
    "_meta": {"k": 1},
}
KEYS = (
    "title",
    "name",
    "tool_kind",
    "status",
    "content",
    "locations",
    "raw_input",
    "raw_output",
    "capabilities",
    "meta",
)
KEPT = [
    "Read",
    "read_file",
    "read",
    "in_progress",
    [output("x")],
    [{"path": "/a", "line": 2}],
    {"z": 1, "a": 2},
    [1],
    {"cancel": {}},
    {"k": 1},
]


def tool(*messages):
    return [items(*messages)[0][key] for key in KEYS]


def chunk(data, terminal="t"):
    return update("terminal_output_chunk", terminalId=terminal, data=base64.b64encode(data).decode())


def terminals(*messages):
    return [terminal for turn in turns(*messages) for terminal in turn["terminals"]]


def test_defaults():
    assert tool(tool_call("c", "T")) == ["T", None, "other", "pending", [], [], None, None, None, None]


def test_omitted_keeps_and_null_keeps_only_in_v1():
    nulls = tool_update("c", **dict.fromkeys(FULL))
    assert (
        tool(V2, tool_update("c", **FULL), tool_update("c")) == tool(tool_update("c", **FULL), nulls) == KEPT
    )
    assert tool(V2, tool_update("c", **FULL), nulls) == [
        None,
        None,
        "other",
        "pending",
        [],
        [],
        None,
        None,
        None,
        None,
    ]
    assert list(tool(tool_update("c", **FULL))[6]) == ["z", "a"]


def test_a_malformed_field_counts_as_omitted_and_a_bad_item_is_dropped():
    assert (
        tool(
            V2,
            tool_update("c", **FULL),
            tool_update("c", title=5, locations="x", content=[7, output("x"), {"type": "diff"}]),
        )
        == KEPT
    )


def test_arrays_are_swapped_whole_and_the_latest_meta_wins_in_v1():
    got = tool(
        tool_update("c", **FULL), tool_update("c", content=[output("xy")], locations=[], _meta={"j": 2})
    )
    assert (got[4], got[5], got[9]) == ([output("xy")], [], {"j": 2})


def test_unknown_kinds_become_other_only_in_v1():
    assert tool(tool_update("c", kind="dream"))[2] == "other"
    assert tool(V2, tool_update("c", kind="dream", status="asleep"))[2:4] == ["dream", "asleep"]


def test_content_chunks_append_and_create():
    more = [update("tool_call_content_chunk", toolCallId="c", content=output(each)) for each in "abc"]
    (item,) = items(V2, more)
    assert (item["tool_call_id"], item["content"], item["line"]) == ("c", [output(each) for each in "abc"], 3)


def test_both_shapes_of_diff_are_kept():
    old = {"type": "diff", "path": "/a", "oldText": None, "newText": "x"}
    new = {
        "type": "diff",
        "changes": [{"operation": "move", "oldPath": "/a", "path": "/b"}],
        "patch": {"text": "p"},
    }
    assert tool(tool_update("c", content=[old, new]))[4] == [
        {"type": "diff", "path": "/a", "new_text": "x"},
        {
            "type": "changes",
            "changes": [{"operation": "move", "path": "/b", "old_path": "/a"}],
            "patch": {"text": "p"},
        },
    ]


def test_an_id_announced_again_is_the_same_tool_only_within_a_turn():
    first = [
        prompt("q"),
        tool_call("c", status="in_progress"),
        say("x"),
        tool_call("c"),
        tool_update("c", status="failed"),
        stop(),
    ]
    assert briefs(
        first, prompt("r", id=2), tool_call("c"), say("y"), tool_update("c", status="completed")
    ) == [["c:failed", "x"], ["c:completed", "y"]]


@pytest.mark.parametrize("status", ["pending", "in_progress", "paused"])
def test_an_open_tool_is_unfinished_when_the_turn_ends(status):
    assert briefs(
        prompt("q"), tool_call("c", status=status), stop(), tool_update("c", status="in_progress")
    ) == [["c:unfinished"]]


def test_a_permission_may_hold_the_only_title():
    made, asked = items(prompt("q"), permission(title="Delete it"), allow())
    assert (made["title"], made["status"]) == ("Delete it", "pending")
    assert [asked[key] for key in ("title", "tool_call_id", "outcome", "option_id")] == [
        "Delete it",
        "c",
        "selected",
        "yes",
    ]
    assert asked["options"] == [{"option_id": "yes", "name": "Allow", "kind": "allow_once"}]


def test_a_permission_for_a_finished_id_is_a_new_tool():
    done = [prompt("q"), tool_call("c", status="completed"), stop(), prompt("r", id=2)]
    assert briefs(done, permission(), tool_call("c")) == [["c:completed"], ["c:pending", "permission"]]


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (error("r", code=-32800), "cancelled"),
        (error("r"), "error"),
        (result("r", outcome={"outcome": "later"}), "later"),
    ],
)
def test_other_answers_never_approve(answer, outcome):
    assert items(prompt("q"), permission(), answer)[1]["outcome"] == outcome


def test_a_cancel_leaves_answered_permissions_alone():
    assert items(prompt("q"), permission(), allow(), cancel())[1]["outcome"] == "selected"


def test_a_v2_command_subject_patches_no_tool():
    subject = {"type": "command", "command": "ls", "cwd": "/w", "toolCallId": "c"}
    ask = request(
        "session/request_permission",
        "r",
        sessionId="s1",
        title="May I?",
        description="why",
        subject=subject,
        options=[],
    )
    (item,) = items(V2, ask)
    assert [item[key] for key in ("title", "description", "tool_call_id", "extra")] == [
        "May I?",
        "why",
        "c",
        {"subject": subject},
    ]


def test_terminal_chunks_may_cut_a_character_and_be_invalid():
    data = "好".encode()
    (terminal,) = terminals(V2, chunk(data[:1]), chunk(data[1:] + b"\xff"))
    assert (terminal["output"], terminal["terminal_id"], terminal["line"]) == ("好\ufffd", "t", 3)


def test_a_terminal_update_overwrites_output_and_patches_the_rest():
    def patch(**fields):
        return update("terminal_update", terminalId="t", **fields)

    start = [*V2, patch(command="ls", cwd="/w", size={"cols": 1}), chunk(b"old"), chunk(b"other", "u")]
    first, second = terminals(start, patch(output={"data": "w6k="}, exitStatus={}, cwd=None), chunk(b"!"))
    assert [first[key] for key in ("command", "cwd", "output", "exit_status", "size")] == [
        "ls",
        None,
        "é!",
        {},
        {"cols": 1},
    ]
    assert second["output"] == "other"
    assert terminals(start, patch(output=None))[0]["output"] == ""


def test_deltas_in_meta_are_appended_and_a_later_turn_may_reuse_the_terminal():
    def run(*deltas):
        meta = [{"terminal_info": {"terminal_id": "t"}}] * 2 + [
            {"terminal_output": {"terminal_id": "t", "data": each}} for each in deltas
        ]
        return [
            tool_update("c", _meta=each)
            for each in [*meta, {"terminal_exit": {"terminal_id": "t", "exit_code": 2}}]
        ]

    got = terminals(prompt("q"), run("a", "b"), stop(), prompt("r", id=2), run("c"))
    assert [(each["output"], each["exit_status"]["exitCode"]) for each in got] == [("ab", 2), ("c", 2)]


def test_a_clients_terminal_is_known_from_its_answers():
    def call(method, **answer):
        return [request(f"terminal/{method}", "x", sessionId="s1", terminalId="t"), result("x", **answer)]

    create = [
        request("terminal/create", "x", sessionId="s1", command="ls", args=["a b"]),
        result("x", terminalId="t"),
    ]
    (terminal,) = terminals(
        create,
        call("output", output="1", truncated=False),
        call("wait_for_exit", exitCode=3),
        call("output", output="12", truncated=True),
        call("kill"),
        call("release"),
    )
    assert [terminal[key] for key in ("command", "output", "truncated", "exit_status", "released")] == [
        "ls 'a b'",
        "12",
        True,
        {"exitCode": 3},
        True,
    ]


def test_file_calls_are_session_activity():
    got = session(request("fs/read_text_file", 1, sessionId="s1", path="/a"), result(1, content="x"))
    assert [each.get("params") or each["result"] for each in got["activity"]] == [
        {"sessionId": "s1", "path": "/a"},
        {"content": "x"},
    ]


def test_a_tools_meta_patches_by_key_in_v2():
    assert tool(V2, tool_update("c", _meta={"a": 1}), tool_update("c", _meta={"b": 2}))[9] == {"a": 1, "b": 2}


def test_a_permission_that_only_names_a_call_does_not_take_its_title():
    asked = PermissionRequested("s1", "r", extra=Json.of({"subject": {"toolCallId": "c"}}))
    _, question = replay([*events(tool_call("c")), asked]).sessions[0].turns[0].items
    assert (question.tool_call_id, question.title) == ("c", None)


def test_completing_an_unknown_elicitation_changes_nothing():
    state = timeline(prompt("q"))
    assert replay([ElicitationCompleted("s1", "gone")], state) is state


def test_a_terminal_and_a_call_that_begin_with_a_chunk_have_its_time():
    decoder = Decoder()
    chunks = [
        update("terminal_output_chunk", terminalId="t", data="aGk="),
        update("tool_call_content_chunk", toolCallId="c", content=output("x")),
    ]
    state = replay(event for time, each in enumerate(chunks, 10) for event in decoder.feed(each, time=time))
    (turn,) = state.sessions[0].turns
    assert (turn.terminals[0].time, turn.items[0].time) == (10, 11)


def test_in_v2_a_terminals_meta_is_merged():
    updates = [update("terminal_update", terminalId="t", _meta=meta) for meta in ({"a": 1}, {"b": 2})]
    assert turns(V2, updates)[0]["terminals"][0]["meta"] == {"a": 1, "b": 2}


def test_a_vendors_name_counts_until_the_call_has_its_own():
    def name(**fields):
        state = replay([ToolUpdate("s1", "c", known_as="Bash", **fields)])
        return state.sessions[0].turns[0].items[0].name

    assert (name(), name(name="shell")) == ("Bash", "shell")


def test_late_progress_does_not_undo_a_final_status():
    start = [prompt("q"), tool_call("c", status="completed"), stop()]
    assert briefs(start, tool_update("c", status="in_progress")) == [["c:completed"]]


def test_a_late_call_that_names_a_background_terminal_goes_on():
    listed = {"background": [{"terminalId": "t"}]}
    start = [*V2, prompt("q"), state_update("running"), state_update("idle", "end_turn", **listed)]
    late = tool_update("c", status="in_progress", content=[{"type": "terminal", "terminalId": "t"}])
    assert briefs(start, late) == [["c:in_progress"]]
