"""Adapts an exchange for `play --demo`, where a person watches and clicks."""

import json
import re

from attrs import evolve

from acp_timeline.events.json_values import dig, dig_list

from .script import Exchange, Move

_SECONDS_A_MESSAGE = 0.02
_ID = re.compile(r'"(?:messageId|toolCallId|compactionId)": "')


def for_a_demo(exchange: Exchange, repeats: int) -> Exchange:
    """Add delays to an untimed prompt, and give a repeated exchange new ids.

    A permission request offers only the option that was chosen, since the recording has no other outcome.
    """
    moves = [
        _with_recorded_option(_with_new_ids(move, repeats), exchange.moves[place:])
        for place, move in enumerate(exchange.moves)
    ]
    if exchange.method != "session/prompt" or exchange.time is not None:
        return evolve(exchange, moves=moves)
    timed = [move._replace(time=place * _SECONDS_A_MESSAGE) for place, move in enumerate(moves)]
    return evolve(exchange, moves=timed, time=0.0)


def _with_new_ids(move: Move, repeats: int) -> Move:
    """A repeated message or tool call needs a new id, or it would update the turn that first played it."""
    if not repeats or move.action not in ("send", "answer"):
        return move
    return move._replace(message=json.loads(_ID.sub(rf"\g<0>{repeats}-", json.dumps(move.message))))


def _with_recorded_option(move: Move, rest: list[Move]) -> Move:
    message = move.message
    if move.action != "send" or message["method"] != "session/request_permission":
        return move
    answers = (each.message for each in rest if each.action == "response")
    answer = next((each for each in answers if each.get("id") == message.get("id")), None)
    chosen = dig(answer, "result", "outcome", "optionId")
    options = [each for each in dig_list(message, "params", "options") if dig(each, "optionId") == chosen]
    return (
        move._replace(message={**message, "params": {**message["params"], "options": options}})
        if options
        else move
    )
