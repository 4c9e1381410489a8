"""`cut`, `play` and `diff` on generated traffic."""

import json

from hypothesis import given

from acp_timeline import diff, export, replay
from acp_timeline.events import Decoder
from acp_timeline.events.framing.frame import Frame
from acp_timeline.events.message import as_message, flaw
from acp_timeline.projections.cutting.choosing import of_turns
from acp_timeline.projections.cutting.owners import Ownership
from acp_timeline.projections.cutting.secrets import redacted
from acp_timeline.projections.diffing.lines import Lens
from acp_timeline.projections.redaction.redactor import Redactor
from acp_timeline.reading import messages_of
from acp_timeline.stdio.player import Player
from acp_timeline.stdio.script import Script
from acp_timeline.testing import conversations, damaged_conversations, wire

lines_of = Lens(frozenset(), ()).lines


def decoded(messages):
    decoder = Decoder()
    objects = [(line, each) for line, each in enumerate(messages, 1) if isinstance(each, dict)]
    return list(messages_of([Frame(each, line) for line, each in objects], decoder))


def turns_of(state):
    return [(session["id"], turn) for session in export(state)["sessions"] for turn in session["turns"]]


@given(conversations())
def test_each_turn_of_a_conversation_can_be_cut(conversation):
    recording = Ownership(decoded(conversation))
    for name, turn in turns_of(recording.state):
        kept = of_turns(recording, held := recording.state.session(name), [held.turn(turn["id"])])
        again = wire.timeline([each.frame.message for each in kept])
        assert [lines_of(each) for _, each in turns_of(again)] == [lines_of(turn)]


@given(damaged_conversations())
def test_damaged_traffic_is_cut_compared_and_played(damaged):
    messages = decoded(damaged)
    recording, written = Ownership(messages), []
    kept = [each for one in recording.state.sessions for each in of_turns(recording, one, one.turns)]
    assert len(redacted(kept, Redactor(["a"]))) == len(kept)
    assert diff(recording.state, replay(event for _, events in messages for event in events)) == []
    sent = [json.dumps(frame.message).encode() for frame, _ in messages if frame.sender == "client"]
    Player(Script(messages), sent, written.append).run()
    assert [each for each in map(json.loads, written) if flaw(as_message(each))] == []
