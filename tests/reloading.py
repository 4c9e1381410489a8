"""Builders for the tests of reloads."""

from helpers import brief, turns

from acp_timeline import Decoder, replay
from acp_timeline.testing.wire import handshake, prompt, request, result, say, stop, update, user

RESTART = handshake()
A, B, C = ("one", "First."), ("two", "Second."), ("three", "Third.")


def live(*pairs):
    return [each for asked, reply in pairs for each in (prompt(asked), say(reply), stop())]


def resent(*pairs):
    return [each for asked, reply in pairs for each in (user(asked), say(reply))]


def story(*traffic):
    return [(turn["prompt"] and turn["prompt"]["text"], *brief(turn)) for turn in turns(*traffic)]


def resume(*history):
    return [request("session/resume", "r", sessionId="s1", cwd="/w"), *history, result("r")]


def spent(total, currency="USD", **fields):
    return update("usage_update", used=1, size=9, cost={"amount": total, "currency": currency}, **fields)


def child(name, state, *, of="s1", title=None, **fields):
    named = {"title": title} if title else {}
    return update("subagent_update", session=of, sessionId=name, state={"state": state, **fields}, **named)


def run_of(name, words, **options):
    return [child(name, "running", **options), say(words, session=name), child(name, "idle", **options)]


def timed(*traffic):
    """The state, with a second between messages."""
    decoder = Decoder()
    flat = [each for group in traffic for each in (group if isinstance(group, list) else [group])]
    return replay(event for second, each in enumerate(flat, 1) for event in decoder.feed(each, time=second))
