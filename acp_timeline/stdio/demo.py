"""An exchange as `play --demo` shows it to a person, who must not be told anything untrue."""

from attrs import evolve

from acp_timeline.events.internals import dig, dig_list, dig_text

from .script import Exchange, Move

_SECONDS_A_MESSAGE = 0.02


def for_a_demo(exchange: Exchange, lap: int) -> Exchange:
    """It streams as a model would, and offers only the answers after which it is known how things go on."""
    moves = [
        _narrowed(_renamed(move, lap), exchange.moves[place:]) for place, move in enumerate(exchange.moves)
    ]
    if exchange.method != "session/prompt" or exchange.time is not None:
        return evolve(exchange, moves=moves)
    timed = [move._replace(time=place * _SECONDS_A_MESSAGE) for place, move in enumerate(moves)]
    return evolve(exchange, moves=timed, time=0.0)


def _renamed(move: Move, lap: int) -> Move:
    """Under its old id, a message would join the turn in which it was first played."""
    if not lap or (name := dig_text(move.message, "params", "update", "messageId")) is None:
        return move
    params = move.message["params"]
    update = {**params["update"], "messageId": f"{name}-{lap}"}
    return move._replace(message={**move.message, "params": {**params, "update": update}})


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
