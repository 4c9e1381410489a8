import base64
import gzip
import json

import pytest
from helpers import (
    EXAMPLES,
    RECORDINGS,
    V2,
    needs_shared,
    output,
    read_lines,
    run,
    save,
    state_update,
)

from acp_timeline import check, export, read, replay
from acp_timeline.cli import cut as command
from acp_timeline.projections.cutting.choosing import of_turns
from acp_timeline.projections.cutting.owners import Ownership
from acp_timeline.projections.diffing.lines import Lens
from acp_timeline.reading import read_messages
from acp_timeline.testing.wire import (
    handshake,
    load,
    new_session,
    prompt,
    request,
    result,
    say,
    stop,
    text,
    think,
    tool_call,
    tool_update,
    update,
    user,
)

lines_of = Lens(frozenset(), ()).lines


@pytest.fixture
def cut(tmp_path):
    def make(messages, *flags):
        done = run("cut", save(tmp_path / "whole", *messages), *flags, "-o", tmp_path / "cut")
        assert (done.returncode, done.stderr) == (0, "")
        return (tmp_path / "cut").read_text(), export(replay(read(tmp_path / "cut")))["sessions"]

    return make


def said(session):
    return [[item.get("text", item["kind"]) for item in turn["items"]] for turn in session["turns"]]


def test_nothing_of_other_turns_or_sessions_stays(cut):
    written, (session,) = cut(
        [
            *(handshake(), request("session/list", 7), result(7, sessions=[{"title": "private"}])),
            *(new_session("private"), new_session()),
            *(prompt("private"), tool_call("old", "private"), stop()),
            *(request("session/set_mode", 8, sessionId="s1", modeId="plan"), result(8)),
            *(request("_vendor/note", sessionId="s1", text="private"), prompt("two", id=2)),
            *(prompt("private", id=3, session="private"), say("private", session="private")),
            *(
                tool_update("old", content=[output("private")]),
                update("session_info_update", title="private"),
            ),
            *(request("fs/read_text_file", 2, sessionId="s1", path="/w/a"), result(2, content="wanted")),
            *(request("_vendor/log", text="private"), say("2"), stop(id=2)),
            *(request("_vendor/note", sessionId="s1", text="private"), prompt("private", id=4)),
            *(request("fs/read_text_file", 2, sessionId="s1", path="/w/b"), result(2, content="private")),
            *(stop(id=4), request("session/set_mode", 9, sessionId="s1", modeId="private"), result(9)),
        ],
        *("--session", "s1", "--turns", "2"),
    )
    assert "private" not in written and "wanted" in written
    assert (said(session), session["mode"], session["cwd"]) == ([["2"]], "plan", "/w")


def test_a_session_is_kept_whole_and_credentials_are_masked(cut):
    opened = request("session/new", 5, cwd="/w", mcpServers=[{"env": [{"name": "A", "value": "private"}]}])
    messages = [handshake(), new_session("private"), handshake(), opened, result(5, sessionId="s1")]
    written, (session,) = cut([*messages, prompt("q"), say("a"), stop()], "--session", "s1")
    assert ("private" in written, written.count("initialize"), said(session)) == (False, 1, [["a"]])


def test_turns_of_a_load_and_after_it(cut):
    before = [new_session(), prompt("private"), say("private"), stop()]
    history = load(user("private"), say("private"), user("two"), say("2"), user("private"), say("private"))
    written, (session,) = cut([*before, history, prompt("four"), say("4"), stop()], "--turns", "2,4-")
    assert "private" not in written and said(session) == [["2"], ["4"]]
    assert [turn["replayed"] for turn in session["turns"]] == [True, False]


def test_a_prompt_that_is_sent_again_stays_with_its_turn(cut):
    def turn(words, n):
        asked = prompt(words, id=n, idempotencyKey=words)
        return [asked, result(n, messageId=words), state_update("running"), say(words, f"m{n}")]

    idle, again = state_update("idle", "end_turn"), turn("private", 3)[:2]
    written, (session,) = cut([V2, turn("private", 1), idle, turn("two", 2), again, idle], "--turns", "2")
    assert "private" not in written and said(session) == [["two"]]


@pytest.mark.parametrize(("turn", "kept", "gone"), [("1", "first", "second"), ("2", "second", "first")])
def test_a_subagent_that_runs_again_works_for_the_turn_that_asked(cut, turn, kept, gone):
    def asking(words):
        running = update("subagent_update", sessionId="kid", description=words, state={"state": "running"})
        idle = update("subagent_update", sessionId="kid", state={"state": "idle", "stopReason": "end_turn"})
        return [prompt(words), running, say(words, session="kid"), idle, stop()]

    written, (_, child) = cut([asking("first"), asking("second")], "--turns", turn)
    assert gone not in written and (said(child), child["parent_id"]) == ([[kept]], "s1")


def test_a_list_of_all_subagents_keeps_only_the_turns_own(cut):
    def listed(*names):
        entries = [{"sessionId": each, "initialQuery": each, "status": {"type": "working"}} for each in names]
        return request("_kiro.dev/subagent/list_update", subagents=entries)

    first = [prompt("one"), listed("private"), stop()]
    second = [
        prompt("two"),
        listed("private", "kid"),
        say("k", session="kid"),
        say("private", session="private"),
    ]
    written, (_, child) = cut([first, second, stop()], "--turns", "2")
    assert "private" not in written and said(child) == [["k"]]


def test_steering_and_a_subagent_that_outlives_its_turn(cut):
    steer = request("_session/steering", 5, sessionId="s1", prompt=[text("steered")])
    late = say("late", _meta={"claudeCode": {"parentToolUseId": "c"}})
    messages = [
        prompt("one"),
        tool_call("c"),
        stop(),
        prompt("two"),
        steer,
        late,
        result(5, outcome="injected"),
    ]
    for turn, gone, expected in (("1", "steered", ["tool", "late"]), ("2", "late", ["steered"])):
        written, (session,) = cut([*messages, stop()], "--turns", turn)
        assert gone not in written and said(session) == [expected]


PIECES = ["Use api_key=Qz7made", "upXk4", "secretvalue now"]
STREAMS = {
    "message": say,
    "around a thought": lambda piece: [say(piece), think("hm ")],
    "tool": lambda piece: update("tool_call_content_chunk", toolCallId="c", content=output(piece)),
    "summary": lambda piece: update("compaction_summary_chunk", compactionId="c", content=text(piece)),
    "terminal": lambda piece: update(
        "terminal_output_chunk", terminalId="t", data=base64.b64encode(piece.encode()).decode()
    ),
    "codex": lambda piece: tool_update("c", _meta={"terminal_output": {"terminal_id": "t", "data": piece}}),
}


@pytest.mark.parametrize("chunk", STREAMS.values(), ids=STREAMS)
def test_a_secret_split_over_chunks_is_masked(cut, chunk):
    written, sessions = cut([prompt("q"), *map(chunk, PIECES), stop()], "--redact")
    shown = written + json.dumps(sessions)
    assert [each for each in ("Qz7", "Xk4", "secretvalue", "Use api_key=", " now") if each in shown] == [
        "Use api_key=",
        " now",
    ]


SNAPSHOTS = {
    "message": (update("agent_message", messageId="m", content=[text(PIECES[0])]), STREAMS["message"]),
    "tool": (tool_update("c", content=[output(PIECES[0])]), STREAMS["tool"]),
    "summary": (update("compaction_update", compactionId="c", summary=[text(PIECES[0])]), STREAMS["summary"]),
    "terminal": (
        update(
            "terminal_update", terminalId="t", output={"data": base64.b64encode(PIECES[0].encode()).decode()}
        ),
        STREAMS["terminal"],
    ),
}


@pytest.mark.parametrize(("snapshot", "chunk"), SNAPSHOTS.values(), ids=SNAPSHOTS)
def test_a_secret_that_begins_in_a_snapshot_and_goes_on_in_chunks_is_masked(cut, snapshot, chunk):
    written, sessions = cut([V2, prompt("q"), snapshot, *map(chunk, PIECES[1:]), stop()], "--redact")
    shown = written + json.dumps(sessions)
    assert not any(each in shown for each in ("Qz7", "Xk4", "secretvalue"))
    assert "Use api_key=[redacted]" in shown and " now" in shown


def test_a_split_secret_that_begins_a_message_and_a_pattern_of_ones_own(cut):
    messages = [prompt("at Acme"), say("see"), tool_call("c"), say("Ac"), say("me is it"), stop()]
    _, (session,) = cut(messages, "--redact-pattern", r"\bAcme")
    assert said(session) == [["see", "tool", "[redacted] is it"]] and "Acme" not in json.dumps(session)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--turns", "1"], "needs one --session"),
        (["--session", "x"], "no session x; it has: s1, s2"),
        (["--session", "s1", "--turns", "1-2"], "no turn 2"),
        (["--turns", "3-1"], "expected turns"),
        (["-o", "whole"], "this is an input"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(tmp_path, flags, message):
    save(tmp_path / "whole", prompt("a"), prompt("b", id=2, session="s2"))
    done = run("cut", "whole", *flags, cwd=tmp_path)
    assert (done.returncode, done.stdout, message in done.stderr) == (2, "", True)


def test_times_are_kept_and_a_damaged_line_is_left_out(tmp_path):
    line = {"ts": 1_700_000_000_123, "dir": "agent", "msg": say("a")}
    (tmp_path / "whole").write_text(json.dumps(line) + '\n{"ts": 1, "dir": "agent", "msg": {"priv\n')
    done = run("cut", tmp_path / "whole", "-o", tmp_path / "cut")
    assert read_lines(tmp_path / "cut") == [line] and "left out" in done.stderr


REAL = [
    path
    for pattern in (
        "agents/*/*.acp.jsonl",
        "agents/*/*zed*",
        "openclaw*/**/main/*.acp.jsonl",
        "public/*",
        "wild/*",
    )
    for path in sorted(RECORDINGS.glob(pattern))
    if path.name not in ("SOURCES.tsv", "truth.json")
]


def musts(path):
    return {each.code for each in check(read(path)) if each.level == "MUST"}


@pytest.mark.parametrize(
    "path",
    [EXAMPLES / "opencode.jsonl", *(pytest.param(each, marks=needs_shared) for each in REAL or [RECORDINGS])],
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_each_turn_alone_replays_as_it_was_and_shares_only_setup(path, tmp_path):
    recording, faults = Ownership(read_messages(path)), musts(path)
    sessions = export(recording.state)["sessions"]
    seen = set()
    for session in (each for each in sessions if each["parent_id"] is None):
        for turn in session["turns"]:
            kept = of_turns(
                recording, held := recording.state.session(session["id"]), [held.turn(turn["id"])]
            )
            written = "".join(command._lines([kept], None))
            (tmp_path / "cut").write_text(written, encoding="utf-8")
            again = export(replay(read(tmp_path / "cut")))["sessions"]
            turns = [each for one in again if one["parent_id"] is None for each in one["turns"]]
            assert [lines_of(each) for each in turns] == [lines_of(turn)]
            assert musts(tmp_path / "cut") <= faults
            children = {item["session_id"] for item in turn["items"] if item["kind"] == "subagent"}
            assert _work(again, children) == _work(sessions, children)
            own = {each.unit for each in kept if not each.unit.is_setup and each.unit.session_id}
            assert not own & seen
            seen |= own


def _work(sessions, names):
    return {
        each["id"]: [lines_of(turn) for turn in each["turns"]] for each in sessions if each["id"] in names
    }


def test_a_name_that_ends_in_gz_gives_gzip(tmp_path):
    path = save(tmp_path / "a.jsonl", prompt("q"), stop())
    run("cut", path, "-o", tmp_path / "b.gz")
    assert gzip.decompress((tmp_path / "b.gz").read_bytes()).decode() == run("cut", path).stdout


@pytest.mark.parametrize("marked", [False, True])
def test_a_childs_replayed_history_goes_with_its_turn(cut, marked):
    def asked(words):
        return [user(words), update("subagent_update", sessionId=words), say(words, session=words)]

    markers = [update("replay_complete", session=name) for name in ("private", "kept", "s1")] * marked
    history = load(*asked("private"), *asked("kept"), *markers)
    written, (_, child) = cut([V2] * marked + [history], "--turns", "2")
    assert "private" not in written and (said(child), child["loading"]) == ([["kept"]], False)
