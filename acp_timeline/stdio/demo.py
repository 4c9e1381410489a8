"""An exchange as `play --demo` shows it to a person, who must not be told anything untrue."""

import json
import re

from attrs import evolve

from acp_timeline.events.internals import dig, dig_list

from .script import Exchange, Move

_SECONDS_A_MESSAGE = 0.02
_ID = re.compile(r'"(?:messageId|toolCallId|compactionId)": "')


def for_a_demo(exchange: Exchange, lap: int) -> Exchange:
    """With delays between its messages, and only the recorded option in each permission."""
    moves = [
        _narrowed(_renamed(move, lap), exchange.moves[place:]) for place, move in enumerate(exchange.moves)
    ]
    if exchange.method != "session/prompt" or exchange.time is not None:
        return evolve(exchange, moves=moves)
    timed = [move._replace(time=place * _SECONDS_A_MESSAGE) for place, move in enumerate(moves)]
    return evolve(exchange, moves=timed, time=0.0)


def _renamed(move: Move, lap: int) -> Move:
    """Under its old id, a message or a call would join the turn in which it was first played."""
    if not lap or move.action not in ("send", "answer"):
        return move
    return move._replace(message=json.loads(_ID.sub(rf"\g<0>{lap}-", json.dumps(move.message))))


def _narrowed(move: Move, rest: list[Move]) -> Move:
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
