"""A file can hold several connections, with a note wherever it switches between them."""

from helpers import save

from acp_timeline import read, replay
from acp_timeline.events.tape_format import CONNECTION, note
from acp_timeline.testing.wire import prompt, stop


def test_each_connection_gets_its_own_response_to_the_same_request_id(tmp_path):
    first, second = (note(CONNECTION, connection=number) for number in (1, 2))
    messages = [first, prompt("x", session="a"), second, prompt("y", session="b")]
    state = replay(read(save(tmp_path / "a.jsonl", *messages, first, stop("refusal"), second, stop())))
    assert [session.turns[0].stop_reason for session in state.sessions] == ["refusal", "end_turn"]
    assert state.diagnostics == []
