"""What a store shows after the program that wrote its journal has crashed, and after it has not."""

import json
import subprocess
import sys

import pytest
from helpers import allow, permission, run

from acp_timeline import InputError, Projection, read, replay
from acp_timeline.events import Disconnected
from acp_timeline.live import Store
from acp_timeline.projections import session_status
from acp_timeline.tape import Tape
from acp_timeline.testing.wire import handshake, new_session, prompt, stop, tool_call

ASKING = [*handshake(), *new_session(), prompt("go"), tool_call("c"), permission()]
CRASH = """import json, os, sys
from acp_timeline.live import Store
store = Store.open(sys.argv[1])
for message in json.loads(sys.argv[2]):
    store.feed(message)
store.checkpoint()
os.kill(os.getpid(), 9)"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "chat.jsonl"


@pytest.fixture
def crashed(path):
    subprocess.run([sys.executable, "-c", CRASH, path, json.dumps(ASKING)])
    return path


def status(store):
    return session_status(store.state.session("s1"))


def test_a_killed_programs_turn_is_cut_off_once_and_for_every_reader(crashed):
    losses = Projection(0, lambda count, event: count + isinstance(event, Disconnected))
    for _ in range(2):
        with Store.open(crashed, projections={"losses": losses}) as store:
            (turn,) = store.state.sessions[0].turns
            assert (status(store), turn.cut_off, turn.items[-1].outcome) == ("idle", True, "unanswered")
            assert (store.values["losses"], store.state) == (1, replay(read(crashed)))


def test_it_is_cut_off_even_if_the_disk_is_full(crashed, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(Tape, "append", full)
    with Store.open(crashed) as store:
        assert status(store) == "idle"


def test_an_agent_that_survives_the_crash_finishes_its_turn(crashed):
    with Store.open(crashed, agent_survives=True) as store:
        assert status(store) == "waiting"
        store.feed(allow())
        store.feed(stop())
    assert [(turn.cut_off, turn.stop_reason) for turn in store.state.sessions[0].turns] == [
        (False, "end_turn")
    ]


def test_an_exception_that_closes_the_store_is_a_crash(path):
    with pytest.raises(KeyboardInterrupt), Store.open(path) as store:
        for message in ASKING:
            store.feed(message)
        raise KeyboardInterrupt
    with Store.open(path) as store:
        assert status(store) == "idle"


def test_a_second_window_a_reader_and_an_orderly_close_cut_nothing_off(path):
    with Store.open(path) as store:
        for message in ASKING:
            store.feed(message)
        store.checkpoint()
        written = path.read_bytes()
        with pytest.raises(InputError):
            Store.open(path)
        assert path.with_name("chat.jsonl.lock").exists()
        shown = json.loads(run("replay", path, "--last", 1, "--format", "json").stdout)
        assert not shown["sessions"][0]["turns"][0]["ended"]
    with Store.open(path) as store:
        assert (status(store), path.read_bytes()) == ("waiting", written)
