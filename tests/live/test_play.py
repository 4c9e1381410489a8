import json
import subprocess
import time

import pytest
from helpers import (
    COMMAND,
    EXAMPLES,
    RECORDINGS,
    V2,
    allow,
    as_lines,
    needs_shared,
    permission,
    read_lines,
    run,
    save,
    state_update,
)

from acp_timeline.events.message import as_message, as_sent, flaw
from acp_timeline.reading import read_messages
from acp_timeline.stdio.player import Player
from acp_timeline.stdio.script import Script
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
    update,
)

HELLO, NEW = handshake()[0], new_session()[0]


def play(path, *messages, flags=()):
    done = run("play", path, *flags, input=as_lines(*messages))
    return done, [json.loads(line) for line in done.stdout.splitlines()]


def timed(path, *entries):
    lines = [
        {"ts": 1_700_000_000_000 + seconds * 1000, "dir": side, "msg": each}
        for seconds, side, each in entries
    ]
    return save(path, *lines)


REFUSAL = result("r", outcome={"outcome": "selected", "optionId": "no"})


@pytest.mark.parametrize(
    ("sent", "message"),
    [
        (
            [HELLO, NEW, prompt("bye")],
            '"bye", "type": "text"}], where line 5 of the recording has [{"text": "hi"',
        ),
        ([HELLO, prompt("hi")], "sent session/prompt, where line 3 of the recording has session/new"),
        ([HELLO, NEW, prompt("hi", session="x")], "in session x, and the recording has no such request"),
        ([HELLO, NEW, prompt("hi"), REFUSAL], 'the answer to a permission is {"optionId": "no"'),
        ([HELLO, NEW, prompt("hi"), error("r")], 'the answer to a permission is "an error"'),
        ([HELLO, NEW, prompt("hi")], "left without answering session/request_permission"),
        ([HELLO, NEW, prompt("hi"), allow()], "did not send session/cancel, as line 8"),
        ([HELLO, NEW, prompt("hi"), allow(), cancel(), prompt("hi")], "no such request left"),
    ],
)
def test_strict_names_the_departure_to_both_the_client_and_the_user(tmp_path, sent, message):
    recorded = [handshake(), new_session(), prompt("hi"), permission(), allow(), cancel(), stop("cancelled")]
    done, answers = play(save(tmp_path / "r", *recorded), *sent, flags=["--strict"])
    assert done.returncode == 1 and message in done.stderr
    assert answers[-1]["id"] == 1 and message in answers[-1]["error"]["message"]


def test_strict_allows_another_folder_ids_and_meta_and_tells_of_an_early_stop(tmp_path):
    path = save(tmp_path / "r", new_session(), prompt("hi"), stop(), prompt("more"), stop())
    asked = prompt({**text("hi"), "annotations": None}, id="x", _meta={"a": 1})
    done, answers = play(path, HELLO, new_session(cwd="/else")[0], asked, flags=["--strict"])
    assert (done.returncode, answers[-1]) == (0, stop(id="x"))
    assert "stopped before session/prompt, at line 5" in done.stderr


def test_a_missing_handshake_and_session_are_made_up(tmp_path):
    _, answers = play(save(tmp_path / "r", prompt("q"), say("a"), stop()), HELLO, NEW, prompt("q"))
    assert answers == [result("init", protocolVersion=1), new_session()[1], say("a"), stop()]


def test_calls_made_up_from_callback_records_get_an_id_and_are_awaited(tmp_path):
    asked = {key: permission()["params"][key] for key in ("toolCall", "options")}
    records = [
        {"kind": "prompt", "content": [text("q")]},
        {"kind": "permission_request", "request": asked},
        {"kind": "session_update", "update": say("a")["params"]["update"]},
        {"kind": "prompt_result", "stopReason": "end_turn"},
    ]
    path = tmp_path / "r.json"
    path.write_text(json.dumps({"events": [{"event": {"sessionId": "s1", **each}} for each in records]}))
    assert play(path, prompt("q"))[1] == [permission("play-0")]
    done, answers = play(path, prompt("q"), allow("play-0"), flags=["--strict"])
    assert (done.returncode, answers) == (0, [permission("play-0"), say("a"), stop()])


def test_steering_and_a_subagent_are_played_where_they_stood(tmp_path):
    steer, child = request("_session/steering", 2, sessionId="s1"), update("subagent_update", sessionId="kid")
    agent = [child, result(2, outcome="injected"), say("k", session="kid"), stop()]
    entries = [(0, "agent", each) for each in agent]
    path = timed(tmp_path / "r", (0, "client", prompt("q")), entries[0], (0, "client", steer), *entries[1:])
    assert play(path, prompt("q"), steer, flags=["--strict"])[1] == agent


def start(path, *flags):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, "play", path, *flags], text=True, bufsize=1, **pipes)


def test_speed_keeps_the_recorded_pauses(tmp_path):
    path = timed(tmp_path / "r", (0, "client", prompt("q")), (0, "agent", say("a")), (50, "agent", stop()))
    with start(path, "--speed", "100") as child:
        child.stdin.write(as_lines(HELLO))
        child.stdout.readline()
        began = time.monotonic()
        assert child.communicate(as_lines(prompt("q")), timeout=40)[0].count("\n") == 2
        assert time.monotonic() - began >= 0.5


V2_START, V2_END = (
    [V2[1], result(1, messageId="u"), state_update("running")],
    state_update("idle", "end_turn"),
)


@pytest.mark.parametrize(
    ("early", "late", "ending"),
    [
        ([say("a")], [(900, "agent", say("b")), (900, "agent", stop())], [stop("cancelled")]),
        (V2_START[1:], [(900, "agent", V2_END)], [state_update("idle", "cancelled")]),
        (
            [say("a")],
            [(900, "agent", say("b")), (901, "client", cancel()), (901, "agent", stop("cancelled"))],
            [say("b"), stop("cancelled")],
        ),
    ],
    ids=["v1", "v2", "as recorded"],
)
def test_a_cancel_cuts_a_pause_short(tmp_path, early, late, ending):
    path = timed(tmp_path / "r", (0, "client", prompt("q")), *((0, "agent", each) for each in early), *late)
    with start(path, "--speed", "1") as child:
        try:
            child.stdin.write(as_lines(prompt("q")))
            assert [json.loads(child.stdout.readline()) for _ in early] == early
            rest = child.communicate(as_lines(cancel()), timeout=40)[0]
        finally:
            child.kill()
    assert [json.loads(line) for line in rest.splitlines()] == ending


def test_speed_needs_a_factor_and_times(tmp_path):
    path = save(tmp_path / "r", prompt("q"), stop())
    assert [play(path, flags=["--speed", each])[0].returncode for each in ("0", "nan", "x")] == [2, 2, 2]
    assert "has no times" in play(path, flags=["--speed", "2"])[0].stderr


REAL = [
    path
    for pattern in ("agents/*/l*.acp.jsonl", "agents/*/*zed*", "public/*", "wild/*")
    for path in sorted(RECORDINGS.glob(pattern))
    if path.name not in ("SOURCES.tsv", "truth.json")
]


@needs_shared
@pytest.mark.parametrize("path", REAL or [RECORDINGS], ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_recorded_client_passes_and_gets_valid_messages(path):
    messages, written = list(read_messages(path)), []
    script = Script(messages)
    sent = [as_sent(frame.message) for frame, _ in messages if frame.sender == "client"]
    if not any(each.get("method") == "session/prompt" for each in sent):
        sent = [
            request(each.method, 1, sessionId=each.session_id) for each in script.exchanges if not sent
        ] or sent
    steps = (step for each in script.exchanges for step in each.moves)
    sent += [
        result(step.message["id"]) for step in steps if step.action == "response" and "params" in step.message
    ]
    Player(script, as_lines(*sent).encode().splitlines(), written.append, strict=True).run()
    answers = [json.loads(line) for line in written]
    assert answers and not [each for each in answers if flaw(as_message(each)) or each.get("id", 0) is None]
    updates = [
        frame for frame, _ in messages if isinstance(frame.message, dict) and _is_update(frame.message)
    ]
    assert sum(map(_is_update, answers)) == len(updates)


def _is_update(message):
    return message.get("method") == "session/update"


@pytest.mark.parametrize("turns", ["1", "2-3"])
def test_a_cut_plays_to_the_same_turns(tmp_path, turns):
    run("cut", EXAMPLES / "opencode.jsonl", "--turns", turns, "-o", tmp_path / "cut")
    lines = read_lines(tmp_path / "cut")
    sent, due = ([each["msg"] for each in lines if each["dir"] == side] for side in ("client", "agent"))
    done, answers = play(tmp_path / "cut", *sent, flags=["--strict"])
    assert (done.returncode, done.stderr, answers) == (0, "", due)


def test_a_harbor_runs_calls_are_requests(tmp_path):
    records = [
        ("read_text_file", {"path": "/w/a"}),
        ("create_terminal", {"command": "ls", "terminal_id": "old"}),
        ("terminal_output", {"terminal_id": "old"}),
    ]
    lines = [{"event_type": kind, "payload": {"session_id": "s1", **rest}} for kind, rest in records]
    save(tmp_path / "acp-events.jsonl", *lines)
    summary = {"session": {"sessionId": "s1"}, "instruction": "q", "prompt_response": stop()["result"]}
    (tmp_path / "acp-summary.json").write_text(json.dumps(summary))
    replies = [result("play-0", content=""), result("terminal/create", terminalId="new"), result("play-1")]
    done, answers = play(tmp_path, HELLO, NEW, prompt("q"), *replies, flags=["--strict"])
    assert done.returncode == 0 and answers[2:] == [
        request("fs/read_text_file", "play-0", sessionId="s1", path="/w/a"),
        request("terminal/create", "terminal/create", sessionId="s1", command="ls"),
        request("terminal/output", "play-1", sessionId="s1", terminalId="new"),
        stop(),
    ]


def test_a_childs_history_is_played_in_its_parents_load(tmp_path):
    asked, *agent = load(update("subagent_update", sessionId="kid"), say("k", session="kid"))
    path = timed(tmp_path / "r", (0, "client", asked), *[(0, "agent", each) for each in agent])
    assert play(path, asked, flags=["--strict"])[1] == agent
