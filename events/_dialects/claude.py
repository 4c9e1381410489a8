"""Claude Code: a subagent works inside its parent's session, and marks what is its own."""

from attrs import evolve

from .._base import Event
from .._connection import Connection
from .._json import dig_text
from .._updates import ToolUpdate, Update
from .dialect import Dialect, Fields


def _meta(event: Update, fields: Fields, _: Connection) -> list[Event]:
    if parent := dig_text(fields, "parentToolUseId"):
        event = evolve(event, parent_tool_call_id=parent)
    if isinstance(event, ToolUpdate) and (name := dig_text(fields, "toolName")):
        event = evolve(event, known_as=name)
    return [event]


DIALECT = Dialect(meta={"claudeCode": _meta})
