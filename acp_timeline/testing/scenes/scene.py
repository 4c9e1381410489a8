"""What a scene is, and short names for its moves."""

from typing import Any

from attrs import frozen

from .. import wire
from ..protocol_rules import Rule
from ..wire import Message
from ..writer import Move

ALL_AGENTS = "every agent"
NOT_RECORDED = "no agent in our recordings"
# The parts that say what is shown and where. Most scenes are about these.
LAYOUT = "text prompts tools turns messages steering order"


@frozen
class Scene:
    """`right` says what a reducer should do. The outline to expect comes from our own reducer.

    Every move must be needed: a fault that still shows with a move left out is not put down to the scene.
    `parts` names the parts of the outline that the scene is about (see `examining/parts.py`).
    `rule` is for traffic that `rules.fixed_parts` does not know, and must cover each of those parts.
    """

    code: str
    right: str
    agents: str
    moves: list[Move]
    parts: str = LAYOUT
    rule: Rule | None = None


PROMPT: Move = ("prompt", "go")
CALL: Move = ("call", {})


def say(text: str, naming: str = "none") -> Move:
    return "say", text, naming


def think(text: str, naming: str = "none") -> Move:
    return "say", text, naming, "agent_thought"


def patch(**fields: Any) -> Move:
    """An update to the turn's first tool call."""
    return "patch", 0, fields


def during(*messages: Message) -> Move:
    return "during", *messages


def between(*messages: Message) -> Move:
    return "between", *messages


def output(text: str) -> list[Message]:
    return [{"type": "content", "content": wire.text(text)}]


def announcement(version: int, id: str, title: str, **fields: Any) -> Message:
    return (
        wire.tool_call(id, title, **fields) if version == 1 else wire.tool_update(id, title=title, **fields)
    )


def chunk(version: int, text: str, id: str, **fields: Any) -> Message:
    """A chunk that has an id only in v2, where it must."""
    return wire.say(text, id if version == 2 else None, **fields)
