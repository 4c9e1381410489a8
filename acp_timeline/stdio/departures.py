"""How a client departs from the recorded one, for `play --strict`."""

import json
from typing import Any

from acp_timeline.events.json_values import dig, dig_text
from acp_timeline.projections.diffing.words import rows

from .script import Exchange, Move

# Only what a user chose is compared. Folders, capabilities and ids differ between machines and clients.
_CHOICES = ("protocolVersion", "methodId", "prompt", "modeId", "modelId", "configId", "value")
_IGNORED = ("_meta", "annotations")


class Departure(Exception):
    """The client's behaviour differs from that of the client in the recording."""


def check_request(request: dict[str, Any], expected: Exchange | None) -> None:
    method = request["method"]
    if expected is None:
        session = dig_text(request, "params", "sessionId")
        where = f" in session {session}" if session else ""
        raise Departure(f"the client sent {method}{where}, and the recording has no such request left")
    if expected.method != method:
        raise Departure(f"the client sent {method}, where {place(expected.line)} has {expected.method}")
    for key in _CHOICES if expected.params is not None else ():
        _compare(
            f"the {key} of {method}", dig(expected.params, key), dig(request, "params", key), expected.line
        )


def check_answer(answer: dict[str, Any], move: Move) -> None:
    is_recorded = "result" in move.message or "error" in move.message
    if is_recorded and move.message["method"] == "session/request_permission":
        recorded, sent = (dig(each, "result", "outcome") or "an error" for each in (move.message, answer))
        _compare("the answer to a permission", recorded, sent, move.line)


def place(line: int | None) -> str:
    return "the recording" if line is None else f"line {line} of the recording"


def plain(value: Any) -> Any:
    """The value without nulls, `_meta` and `annotations`, which differ between client libraries."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items() if each is not None and key not in _IGNORED}
    return [plain(each) for each in value] if isinstance(value, list) else value


def _compare(what: str, recorded: Any, sent: Any, line: int | None) -> None:
    if plain(recorded) != plain(sent):
        old, new = (json.dumps(plain(each), ensure_ascii=False, sort_keys=True) for each in (recorded, sent))
        old, new = ("".join(piece.text for piece in row.pieces) for row in rows([f"-{old}", f"+{new}"]))
        raise Departure(f"{what} is {new}, where {place(line)} has {old}")
