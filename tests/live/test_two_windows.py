"""An editor starts one agent for each window, and all of them number their requests alike."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import COMMAND, read_lines, save
from hypothesis import given, settings
from hypothesis import strategies as st

from acp_timeline import InputError, check, export, read, replay
from acp_timeline.live import Store
from acp_timeline.stdio.recording import Recording
from acp_timeline.testing import conversations, outline, wire
from acp_timeline.testing.wire import handshake, new_session, prompt, request, result, say, stop

AGENT = [sys.executable, str(Path(__file__).with_name("asking_agent.py"))]


class Window:
    def __init__(self, name, target):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.name = name
        self.process = subprocess.Popen(
            [*COMMAND, "record", "-o", target, "--", *AGENT, name], text=True, **pipes
        )

    def send(self, message):
        print(json.dumps(message), file=self.process.stdin, flush=True)
        self.process.stdout.readline()


def answer(option):
    return result(0, outcome={"outcome": "selected", "optionId": option})


def answers_in(state):
    sessions = export(state)["sessions"]
    items = [(each["id"], item) for each in sessions for turn in each["turns"] for item in turn["items"]]
    return {(name, item["title"], item["option_id"]) for name, item in items if item["kind"] == "permission"}


@pytest.mark.parametrize(("target", "warned"), [("chat.jsonl", 3), ("runs/", 0)])
def test_windows_that_start_together_each_get_a_file_and_keep_their_answers(tmp_path, target, warned):
    choices = {"a": "no", "b": "yes", "c": "no", "d": "yes"}
    windows = [Window(name, f"{tmp_path}/{target}") for name in choices]
    for step in (
        lambda _: handshake()[0],
        lambda _: new_session()[0],
        lambda name: prompt(f"rm {name}", session=name),
        lambda name: answer(choices[name]),
    ):
        for window in windows:
            window.send(step(window.name))
    told = [window.process.communicate(timeout=30)[1] for window in windows]
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path.suffix for path in files] == [".jsonl"] * 4
    assert sorted(sorted(answers_in(replay(read(path)))) for path in files) == [
        [(name, f"rm {name}", choice)] for name, choice in choices.items()
    ]
    assert sum("another window" in each for each in told) == warned


@settings(max_examples=30)
@given(
    st.lists(conversations(version=1).map(lambda chat: [*handshake(), *chat]), min_size=2, max_size=3),
    st.randoms(),
)
def test_any_interleaving_of_recorders_leaves_each_conversation_whole(tmp_path_factory, chats, random):
    folder = tmp_path_factory.mktemp("windows")
    order = [number for number, chat in enumerate(chats) for _ in chat]
    random.shuffle(order)
    recorders = [Recording(str(folder / "chat.jsonl"), True) for _ in chats]
    waiting = [iter(chat) for chat in chats]
    for number in order:
        recorders[number].add(None, json.dumps(next(waiting[number])).encode())
    for recorder in recorders:
        recorder.close()
    recorded = [outline(replay(read(path))) for path in folder.iterdir()]
    assert sorted(map(repr, recorded)) == sorted(repr(outline(wire.timeline(chat))) for chat in chats)


def test_a_store_and_a_recorder_share_the_lock(tmp_path):
    path = tmp_path / "chat.jsonl"
    with Store.open(path):
        beside = Recording(str(path), True)
        beside.add("agent", json.dumps(say("a")).encode())
        beside.close()
    assert path.read_text() == "" and len(list(tmp_path.glob("chat.*.jsonl"))) == 1
    recorder = Recording(str(path), True)
    with pytest.raises(InputError, match="has it open"):
        Store.open(path)
    recorder.close()


def test_a_recorder_whose_file_is_deleted_begins_it_again(tmp_path, capfd):
    recorder = Recording(str(path := tmp_path / "chat.jsonl"), True)
    path.unlink()
    recorder.add("agent", json.dumps(say("later")).encode())
    recorder.close()
    assert [line["msg"] for line in read_lines(path)] == [say("later")]
    assert "deleted" in capfd.readouterr().err


def asks(session):
    return request(
        "session/request_permission", 0, sessionId=session, toolCall={"toolCallId": "c"}, options=[]
    )


A, B = ([*handshake(), *new_session(name)] for name in "ab")
MIXED = {
    "an update of the first": [A, prompt("go", session="a"), B, say("more", session="a")],
    "an answer to the first": [A, prompt("go", session="a"), B, stop()],
    "both start at once": [A[0], B[0], A[1], B[1], A[2:], B[2:]],
    "both ask": [
        A,
        B,
        prompt("x", session="a"),
        prompt("y", session="b"),
        asks("a"),
        asks("b"),
        answer("no"),
        answer("yes"),
    ],
}


@pytest.mark.parametrize("messages", MIXED.values(), ids=list(MIXED))
def test_a_file_that_already_mixes_connections_is_flagged_and_blames_nobody(tmp_path, messages):
    path = save(tmp_path / "mixed.jsonl", *messages)
    state = replay(read(path))
    assert [each.code for each in state.diagnostics] == ["interleaved-connections"]
    assert {option for *_, option in answers_in(state)} <= {None}
    assert [each.code for each in check(read(path))] == ["unreadable-line"]


def test_a_restart_is_not_taken_for_a_second_window():
    again = [handshake(), wire.load(say("old", session="a"), session="a"), prompt("on", session="a")]
    same_id = [handshake(), A[2], say("early", session="a"), A[3], say("b", session="a")]
    assert wire.timeline(A, prompt("go", session="a"), *again, *same_id).diagnostics == []
