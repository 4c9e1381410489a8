"""Generates the conversations that a reducer is tested on, and shrinks those that fail."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, combinations, zip_longest
from typing import Any, TypeAlias

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from acp_timeline.events.base import Side
from acp_timeline.events.json_values import dig, dig_text
from acp_timeline.events.rpc import OTHER_SIDE, SENDERS

from .. import strategies, wire
from ..outlines import Outline, outline
from ..protocol_rules import is_plain
from ..scenes.stage import written
from ..wire import Message
from ..writer import Move

# What an adapter reads: `{"dir": "client" or "agent", "msg": …}`.
Line: TypeAlias = dict[str, Any]
Moves: TypeAlias = Sequence[Move]
# Writes a conversation from moves and a version.
Writing: TypeAlias = Callable[[Moves, int], list[Message]]

_CLIENT_EXTENSIONS = ("_session/", "_x.ai/rewind/")
_SAYING = ("say", "replace", "child_says", "spawn", "restate", "late")
_ASKING = ("prompt", "echo", "overlap", "steer")


def with_senders(messages: list[Message]) -> list[Line]:
    """Add each message's sender. A response answers the newest open request with its id."""
    answering: defaultdict[object, list[Side | None]] = defaultdict(list)
    lines: list[Line] = []
    for message in messages:
        if method := message.get("method"):
            sender = SENDERS.get(method) or ("client" if method.startswith(_CLIENT_EXTENSIONS) else "agent")
            answering[message.get("id")].append(OTHER_SIDE[sender])
            lines.append({"dir": sender, "msg": message})
        else:
            lines.append({"dir": answering[message["id"]].pop(), "msg": message})
    return lines


def is_optional(messages: list[Message]) -> bool:
    """Whether a client sees this traffic only if it chooses to use an extension or an unstable feature."""
    return any(
        kind.startswith((*_CLIENT_EXTENSIONS, "session/fork", "cursor_")) for kind in kinds_of(messages)
    )


def our_outline(messages: list[Message]) -> Outline:
    """Our reducer's outline, without the turn ids, which ACP does not have."""
    shown = outline(wire.timeline(messages), details=True)
    for turn in chain.from_iterable(shown.values()):
        del turn["id"]
    return shown


def random_moves(count: int, *, quirks: bool = True, delegation: bool = True) -> list[Moves]:
    """Random conversations. They are seeded, so each run gets the same ones."""
    drawn: list[Moves] = []

    @seed(0)
    @settings(
        max_examples=count,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.lists(strategies.moves(quirks=quirks, delegation=delegation), min_size=4, max_size=14))
    def collect(moves: list[Move]) -> None:
        drawn.append([_reworded(move, number) for number, move in enumerate(moves)])

    collect()
    return drawn


def _reworded(move: Move, number: int) -> Move:
    """Give each move a unique text, so that a report shows where that text ended up.

    This also drops half surrogate pairs, which many JSON parsers refuse.
    """
    name, *arguments = move
    if name in _SAYING or name in _ASKING:
        arguments[0] = f"{'a ' if name in _SAYING else 'go'}{number}"
    return name, *arguments


def made_plain(moves: Moves, version: int) -> Moves:
    """Keep only the moves whose result ACP decides. All chunks get an id if the first has one, else none."""
    kept = [move for move in moves if is_plain(move, version)]
    has_ids = next((move[2] != "none" for move in kept if move[0] == "say"), False)
    namings = {"none": "same"} if has_ids else {"same": "none", "new": "none"}
    return [(*m[:2], namings.get(m[2], m[2]), *m[3:]) if m[0] == "say" else m for m in kept]


def recut(messages: list[Any], cut: Callable[[str], Iterable[str]]) -> list[Any]:
    """The same conversation, with each text chunk of the agent's replaced by the pieces that `cut` gives."""

    def pieces(message: Any) -> list[Any]:
        update = dig(message, "params", "update")
        text = dig_text(update, "content", "text")
        if not text or update.get("sessionUpdate") not in ("agent_message_chunk", "agent_thought_chunk"):
            return [message]
        updates = [{**update, "content": {**update["content"], "text": piece}} for piece in cut(text)]
        for later in updates[1:] if dig(update, "_meta", "reset") else ():
            # Gemini's `reset` discards the text before it, so only the first piece may have it.
            later["_meta"] = {key: value for key, value in later["_meta"].items() if key != "reset"}
        return [{**message, "params": {**message["params"], "update": each}} for each in updates]

    return [piece for message in messages for piece in pieces(message)]


def by_character(moves: Moves, version: int) -> list[Message]:
    return recut(written(moves, version), list)


def in_other_session(moves: Moves, version: int) -> list[Message]:
    return written(moves, version, "s2")


def in_two_sessions(moves: Moves, version: int) -> list[Message]:
    """The same moves in two sessions of one connection, with their messages alternating."""
    first, second = written(moves, version), in_other_session(moves, version)
    shared = len(strategies.opening(version))
    pairs = zip_longest(first[shared:], second[shared:])
    return first[:shared] + [message for pair in pairs for message in pair if message]


def without_one(moves: Moves) -> list[Moves]:
    return [[*moves[:place], *moves[place + 1 :]] for place in reversed(range(len(moves)))]


def shrunk(moves: Moves, fails: Callable[[Moves], bool], *, guess: int = 0) -> Moves:
    """Drop moves for as long as the rest still `fails`.

    Every selection of up to `guess` moves is tried first. That takes more runs, but fewer of them fail,
    and a failure may cost a restart.
    """
    for size in range(min(guess + 1, len(moves))):
        if (few := next(filter(fails, combinations(moves, size)), None)) is not None:
            return few
    while (fewer := next(filter(fails, without_one(moves)), None)) is not None:
        moves = fewer
    return moves


def kinds_of(messages: list[Message]) -> list[str]:
    """Each message's update kind or method. A thought gets the same kind as an agent message."""
    kinds = (
        dig_text(each, "params", "update", "sessionUpdate") or each.get("method", "") for each in messages
    )
    return [kind.replace("thought", "message") for kind in kinds]


def contains(whole: Iterable[str], part: Iterable[str]) -> bool:
    """Whether all of `part` is in `whole`, in order, with any gaps."""
    rest = iter(whole)
    return all(each in rest for each in part)
