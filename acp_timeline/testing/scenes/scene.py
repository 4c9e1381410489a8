"""The `Scene` record, and short builders for its moves."""

from typing import Any

from attrs import frozen

from .. import wire
from ..protocol_rules import Rule
from ..wire import Message
from ..writer import Move

ALL_AGENTS = "every agent"
NOT_RECORDED = "no agent in our recordings"
# The parts of an outline that say what is shown and where. Most scenes test these.
LAYOUT = "text prompts tools turns messages steering order"


@frozen
class Scene:
    """A short conversation that tests one behaviour. Our own reducer supplies the expected outline.

    `behaviour` says in words what a reducer should do, and `agents` lists who sends such traffic. `moves`
    should be minimal: if a fault still shows with one move left out, the scene does not report it. `parts`
    names the parts of the outline that the scene tests (see `examining/parts.py`). If the scene has a binding
    `rule`, any difference in those parts is a `protocol` finding. A `rule` is needed only for traffic that
    `protocol_rules.fixed_parts` does not cover.
    """

    code: str
    behaviour: str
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
    """The first message about a tool call. v2 has no `tool_call` update."""
    return (
        wire.tool_call(id, title, **fields) if version == 1 else wire.tool_update(id, title=title, **fields)
    )


def chunk(version: int, text: str, id: str, **fields: Any) -> Message:
    """A text chunk. It has an id only in v2, which requires one."""
    return wire.say(text, id if version == 2 else None, **fields)
