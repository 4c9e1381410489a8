"""Agents that count their ids from 1 give one id to unrelated messages and calls."""

from helpers import briefs
from reloading import RESTART

from acp_timeline.testing.wire import load, new_session, prompt, say, stop, timeline, tool_call, user


def test_a_message_id_that_returns_in_a_later_turn_of_a_reload_stays_in_that_turn():
    history = load(user("one"), say("First.", "m1"), user("two"), say("Second.", "m1"))
    assert briefs(history) == [["First."], ["Second."]]


def test_a_shared_code_fence_does_not_make_two_replies_one():
    first, second = "```\nrm -rf legacy\n```", "```\ngit push\n```"
    seen = [prompt("continue"), say(first, "m1"), stop()]
    assert briefs(new_session(), seen, RESTART, load(user("continue"), say(second, "m1"))) == [
        [first],
        [second],
    ]


def test_a_session_that_began_live_inherits_nothing_from_an_unrelated_one():
    def work(name):
        return [tool_call("call_1", "pytest", session=name), say("All pass.", session=name)]

    other = [*new_session(), prompt("test"), *work("s1"), stop()]
    ours = [*new_session("s2"), prompt("hi", session="s2"), say("Hello.", session="s2"), stop()]
    history = [user("hi", session="s2"), say("Hello.", session="s2"), user("test", session="s2"), *work("s2")]
    session = timeline(other, ours, RESTART, load(*history, session="s2")).session("s2")
    assert ([turn.inherited for turn in session.turns], session.forked_from) == ([False, False], None)
