"""What vendors add to ACP, and the logs that other tools keep."""

import gzip
import json
import re

import pytest
from helpers import ROOT, as_lines, brief, items, permission, save, turns

from acp_timeline import InputError, export, read, replay
from acp_timeline.events import decode_lines
from acp_timeline.testing import outline
from acp_timeline.testing.wire import (
    handshake,
    new_session,
    prompt,
    request,
    result,
    say,
    stop,
    text,
    timeline,
    tool_call,
    tool_update,
    update,
)

TALK = [*handshake(), *new_session(), prompt("q"), say("ha "), say("ha "), tool_call("c"), say("ok"), stop()]


def of_lines(lines):
    return replay(decode_lines(lines.splitlines(keepends=True) if isinstance(lines, str) else lines))


def codes(state):
    return [each.code for each in state.diagnostics]


def kiro(**fields):
    return {"_meta": {"kiro": fields}}


def crew(**states):
    entries = [
        {"sessionId": name, "sessionName": name.title(), "initialQuery": "Look", "status": {"type": state}}
        for name, state in states.items()
    ]
    return request("_kiro.dev/subagent/list_update", subagents=entries)


def parents(*traffic):
    return {each.id: each.parent_id for each in timeline(*traffic).sessions if each.parent_id}


def test_no_vendor_is_named_in_the_reducer_or_the_views():
    places = ("reducer", "projections/views", "events/decoding")
    files = [path for each in places for path in (ROOT / each).rglob("*.*") if path.suffix != ".pyc"]
    vendors = re.compile("claude|codex|kiro|goose|emdash|harbor|gemini|grok|copilot|opencode", re.IGNORECASE)
    assert files and [path.name for path in files if vendors.search(path.read_text(encoding="utf-8"))] == []


@pytest.mark.parametrize(
    "meta",
    [
        {"claudeCode": {"toolName": "Bash"}},
        {"kiro": {"toolName": "Bash"}},
        {"goose": {"toolCall": {"toolName": "Bash"}}},
    ],
)
def test_a_tool_has_its_own_name_and_keeps_it(meta):
    named, renamed = items(
        tool_call("c", _meta=meta),
        tool_update("c", _meta={}),
        tool_call("d", name="own"),
        tool_update("d", _meta=meta),
    )
    assert (named["name"], renamed["name"], renamed["meta"]) == ("Bash", "own", meta)


@pytest.mark.parametrize(
    ("word", "reason"),
    [("completed", "end_turn"), ("failed", "error"), ("cancelled", "cancelled"), ("disconnected", "error")],
)
def test_the_draft_form_of_a_subagent(word, reason):
    spawned = update("subagent_spawned", subagentSessionId="kid", name="Scout", task="Look")
    ended = update("subagent_state_update", subagentSessionId="kid", state=word)
    parent, child = export(timeline(prompt("q"), spawned, say("a", session="kid"), ended))["sessions"]
    (pointer,) = parent["turns"][0]["items"]
    assert (pointer["title"], pointer["description"], pointer["state"]["outcome"]) == ("Scout", "Look", word)
    assert (child["parent_id"], child["turns"][0]["stop_reason"], len(parent["extensions"])) == (
        "s1",
        reason,
        2,
    )


def test_kiros_subtasks_find_their_call():
    got = items(
        tool_call("launch", **kiro(kind="agent-subtask", agentSubtaskId="k")),
        tool_call("c", **kiro(agentSubtaskId="k")),
        tool_call("stray", **kiro(agentSubtaskId="unknown")),
        tool_call("launch", **kiro(kind="agent-subtask", agentSubtaskId="k")),
        tool_update("report", status="completed", **kiro(agentSubtaskId="k")),
    )
    assert [item["parent_tool_call_id"] for item in got] == [None, "launch", None, None]


def test_kiros_crew_works_for_the_one_session_at_work():
    assert parents(
        prompt("q"), crew(a="working"), prompt("r", id=2, session="a"), crew(a="working", b="working")
    ) == {
        "a": "s1",
        "b": "s1",
    }
    assert parents(say("x"), crew(a="working")) == {"a": "s1"}
    assert (
        parents(prompt("q"), prompt("r", id=2, session="s2"), crew(a="working"), stop(), crew(a="working"))
        == {}
    )


def test_kiros_spawn_names_the_parent_before_or_after_the_list():
    busy, spawn = prompt("q", session="s2"), request("_session/spawn", 5, sessionId="s1", task="Look")
    answer = result(5, sessionId="a", name="A")
    assert (
        parents(busy, spawn, crew(a="working"), answer)
        == parents(busy, spawn, answer, crew(a="working"))
        == {"a": "s1"}
    )


@pytest.mark.parametrize("last", [crew(a="terminated"), crew(a="awaitingInstruction"), crew()])
def test_a_member_of_kiros_crew_ends(last):
    parent, child = timeline(
        prompt("q"), crew(a="working"), say("x", session="a"), crew(a="working"), last
    ).sessions
    assert ([turn.ended for turn in child.turns], parent.turns[0].items[0].title) == ([True], "A")


def test_kiros_steering_shows_once_it_is_consumed():
    def own(kind, **fields):
        return update(kind, **fields) | {"method": "_kiro.dev/session/update"}

    newer = update("session_info_update", **kiro(kind="steering_injected", content="two"))
    traffic = [
        own("steering_queued", message="x"),
        own("steering_cleared"),
        own("steering_consumed", content="one"),
        newer,
    ]
    assert [(item["kind"], item["text"]) for item in items(prompt("q"), traffic)] == [
        ("user_message", "one"),
        ("user_message", "two"),
    ]


def test_kiros_changes_of_model():
    command = [
        request("_kiro.dev/commands/execute", 5, sessionId="s1"),
        result(5, data={"model": {"id": "a"}}),
    ]
    switched = request("_kiro.dev/agent/switched", sessionId="s1", model="b")
    assert [turn["model"] for turn in turns(command, prompt("q"), stop(), switched, prompt("r"))] == [
        "a",
        "b",
    ]


def test_a_bare_block_in_a_tools_content_counts_as_content():
    (tool,) = items(tool_call("c", content=[text("out"), {"type": "text"}]))
    assert tool["content"] == [{"type": "content", "content": text("out")}, {"type": "text"}]


@pytest.mark.parametrize("hops", [1, 2, 4])
def test_a_proxys_log_gives_each_frame_once(hops):
    lines = []
    for message in TALK:
        outward = message.get("method", "session/update") != "session/update"
        for hop in ["C", *range(hops)][:: 1 if outward else -1]:
            copy = message | ({"id": f"{hop}-{message['id']}"} if "id" in message and hop != "C" else {})
            lines.append(
                f"{hop} {'→' if outward else '←'} +{len(lines)}ms {json.dumps(copy, sort_keys=True)}\n"
            )
    assert (outline(of_lines(lines)), codes(of_lines(lines))) == (outline(timeline(TALK)), [])


@pytest.mark.parametrize(
    "lines",
    [
        as_lines([copy for each in TALK for copy in (each, each)]),
        as_lines([say(word) for word in "aabbccdd"]),
        as_lines(TALK[4], TALK[5:], TALK[5:]),
        "".join(
            f"hop{hop} {json.dumps(each | ({'id': hop} if 'id' in each else {}))}\n"
            for each in TALK
            for hop in "ab"
        ),
    ],
    ids=["each twice", "chunks alone", "in batches", "under other ids"],
)
def test_frames_that_stand_twice_are_flagged(lines):
    assert codes(of_lines(lines)).count("doubled-frames") == 1


@pytest.mark.parametrize(
    "messages",
    [TALK, [say("ha ")] * 300, TALK * 3, [say("a"), say("a"), say("b"), say("b")], [*TALK, stop()]],
)
def test_what_an_agent_really_repeats_is_not_flagged(messages):
    assert codes(of_lines(as_lines(messages))) == []


def test_python_literals_are_read():
    words = """it's {"a": None} é"""
    state = of_lines(
        [f"[client] {prompt(words, _meta={'on': True})!r}\n", f"[agent] {json.dumps(say('a'))}\n"]
    )
    assert (state.sessions[0].turns[0].prompt.text, codes(state)) == (words, [])
    assert (
        codes(of_lines([f"[client] {prompt('q')!r}"[:-5], "{'jsonrpc': __import__('os')}", "log {'a': 1}"]))
        == ["broken-line"] * 2
    )


def test_a_printed_part_of_a_message_is_not_traffic():
    lines = [f"{json.dumps(say('a'))}\n", f"DEBUG handling {say('a')['params']!r}\n"]
    assert of_lines(lines).sessions[0].turns[0].items[0].text == "a"


def test_a_direction_before_an_arrow_is_no_hop():
    lines = [f"send -> +3ms {json.dumps(prompt('q'))}\n", f"recv <- +4ms {json.dumps(say('a'))}\n"]
    assert outline(of_lines(lines)) == outline(timeline(prompt("q"), say("a")))


def test_emdashs_records():
    def record(kind, **fields):
        return {"seq": 1, "ts": 1_800_000_000_000, "event": {"kind": kind, "sessionId": "s1", **fields}}

    model = [{"id": "m", "category": "model", "currentValue": "m-1"}]
    document = {
        "meta": {"sessionId": "s1", "cwd": "/w", "initialConfigOptions": model},
        "events": [
            record("prompt", content=[text("q")]),
            record("session_update", update=say("a")["params"]["update"]),
            record("permission_request", request=permission()["params"]),
            record("prompt_result", stopReason="end_turn"),
            record("mode_set", modeId="plan"),
            record(
                "config_option_set",
                configId="m",
                value="m-2",
                responseConfigOptions=[{**model[0], "currentValue": "m-2"}],
            ),
            record("prompt", content=[text("r")]),
            record("something_new"),
        ],
    }
    for indent in (None, 2):
        data = export(of_lines(json.dumps(document, indent=indent)))
        (session,) = data["sessions"]
        assert [
            (turn["prompt"]["text"], brief(turn), turn["stop_reason"], turn["model"])
            for turn in session["turns"]
        ] == [
            ("q", ["a", "c:unfinished", "permission"], "end_turn", "m-1"),
            ("r", [], None, "m-2"),
        ]
        assert (session["cwd"], session["mode"], session["turns"][0]["started_at"]) == ("/w", "plan", 1.8e9)
        assert [each["code"] for each in data["diagnostics"]] == ["unread-records"]


@pytest.fixture
def harbor_run(tmp_path):
    def record(kind, **payload):
        return {"event_type": kind, "payload": {"session_id": "h", **payload}}

    (tmp_path / "agent").mkdir()
    save(
        tmp_path / "agent/acp-events.jsonl",
        {"event_type": "on_connect", "payload": {"connection": "Client"}},
        record("session_update", update=say("a")["params"]["update"]),
        record("request_permission", tool_call={"toolCallId": "c"}, options=[]),
        record("read_text_file", path="/w/a"),
        record("create_terminal", terminal_id="t", command="ls", args=["-l"]),
        record("wait_for_terminal_exit", terminal_id="t", exit_code=1, signal=None),
    )

    def run(summary):
        (tmp_path / "agent/acp-summary.json").write_text(
            summary if isinstance(summary, str) else json.dumps(summary)
        )
        every = [export(replay(read(tmp_path / each))) for each in ("", "agent", "agent/acp-events.jsonl")]
        assert every[0] == every[1] == every[2]
        return every[0]

    return run


def test_a_harbor_run_takes_its_prompt_from_the_summary(harbor_run):
    data = harbor_run({"instruction": "Fix", "prompt_response": {"stopReason": "end_turn"}})
    ((turn,),) = [session["turns"] for session in data["sessions"]]
    assert (turn["prompt"]["text"], brief(turn), turn["stop_reason"]) == (
        "Fix",
        ["a", "c:unfinished", "permission"],
        "end_turn",
    )
    assert [(each["command"], each["exit_status"]["exitCode"]) for each in turn["terminals"]] == [
        ("ls -l", 1)
    ]
    assert (data["diagnostics"], data["sessions"][0]["activity"][0]["params"]["path"]) == ([], "/w/a")


def test_a_harbor_run_that_failed_or_whose_summary_is_cut(harbor_run):
    summary = {
        "instruction": "Fix",
        "error": {"message": "gone"},
        "workspace": "/w",
        "session": {"sessionId": "h"},
    }
    summary |= {
        "resolved_session_model_id": "m",
        "initialize": {"protocolVersion": 1, "agentInfo": {"name": "A"}},
    }
    data = harbor_run(summary)
    (session,) = data["sessions"]
    assert (data["agent"]["name"], session["cwd"], session["model"]) == ("A", "/w", "m")
    assert session["turns"][0]["error"]["message"] == "gone"
    assert "acp-summary.json is not JSON" in harbor_run('{"instr')["diagnostics"][0]["message"]


def test_records_of_a_session_are_counted_once_if_they_are_not_understood():
    odd = [{"sessionId": "s1", "x": 1}, {"data": {"session_id": "s1"}}, {"sessionId": "another tool's"}]
    (fault,) = of_lines(as_lines(say("a"), odd)).diagnostics
    assert (fault.code, fault.line, "2 in all" in fault.message) == ("unread-records", 2, True)
    header = json.dumps({"about": {"sessionId": "s1"}, "messages": [say("a")]}, indent=1)
    assert codes(of_lines(header)) == []


def test_our_own_recorders_word_on_the_sender_stands():
    lines = as_lines(
        [
            {"ts": 1, "dir": "client", "msg": request("_x/ping", 1)},
            {"ts": 1, "dir": "agent", "msg": "Loading"},
        ]
    )
    state = of_lines(lines)
    assert (state.extensions[0].sender, [(each.code, each.sender) for each in state.diagnostics]) == (
        "client",
        [("invalid-message", "agent")],
    )


@pytest.mark.parametrize(
    "damage",
    [lambda data: data + b"\n", lambda data: data[:-8] + b"\0\0\0\0" + data[-4:]],
    ids=["stray byte", "checksum"],
)
def test_a_damaged_gzip_keeps_all_that_was_read(tmp_path, damage):
    (tmp_path / "a.gz").write_bytes(damage(gzip.compress(as_lines(TALK).rstrip().encode())))
    state = replay(read(tmp_path / "a.gz"))
    assert (outline(state), codes(state)) == (outline(timeline(TALK)), ["cut-file"])


def test_a_long_document_with_no_acp_is_refused_early(tmp_path):
    lines = iter(["[\n", *["  {},\n"] * 600_000])
    assert codes(of_lines(lines)) == ["document-too-long"] and next(lines)
    (tmp_path / "a.json").write_text("[" + "{}," * 400_000 + "{}]")
    with pytest.raises(InputError, match="no ACP messages"):
        replay(read(tmp_path / "a.json"))


@pytest.mark.parametrize("ending", ["", "\n", "\r\n"])
def test_a_line_of_exactly_the_limit_is_read(tmp_path, ending):
    line = json.dumps(say("x"))
    for extra, due in ((0, []), (1, ["line-too-long"])):
        (tmp_path / "a").write_text(
            as_lines(prompt("q")) + line.ljust(64 * 2**20 + extra) + ending, newline=""
        )
        assert codes(replay(read(tmp_path / "a"))) == due
