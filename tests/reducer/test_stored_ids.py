"""Journals name turns by id, so a turn must keep the id that released versions gave it."""

import pytest
from reloading import RESTART, A, B, C, live, resent

from acp_timeline.testing.wire import load, request, result, say, timeline, user

D = ("four", "Fourth.")


def read(*history):
    return [request("_session/read", 8, sessionId="s1", cwd="/w"), *history, result(8)]


def named(*pairs):
    return [each for asked, reply in pairs for each in (user(asked, f"u-{asked}"), say(reply, f"a-{asked}"))]


# The expected ids are those that commit cf837cb gives.
STORIES = {
    "a load": ([live(A, B), RESTART, load(*resent(A, B))], "g1-t2"),
    "a load with another client's turn": ([live(A), RESTART, load(*resent(A, B, C))], "g1-t3"),
    "a load with a retried turn": ([live(A, B), RESTART, load(*resent(A, ("two", "Again.")))], "g1-t2"),
    "a load of the newest turn": ([live(A, B, C), RESTART, load(*resent(C))], "g1-t3"),
    "a read": ([live(A, B), RESTART, read(*resent(A, B))], "g0-t4"),
    "a read of known ids": ([load(*named(A, B)), RESTART, read(*named(A, B))], "g1-t2"),
    "a read of known and new ids": ([load(*named(A, B)), RESTART, read(*named(A, B, C))], "g1-t3"),
}


@pytest.mark.parametrize("story", STORIES)
def test_the_next_live_turn_has_its_released_id(story):
    traffic, expected = STORIES[story]
    ids = [turn.id for turn in timeline(*traffic, live(D)).sessions[0].turns]
    assert ids[-1] == expected and len(set(ids)) == len(ids)
