"""Claude Code: a subagent works inside its parent's session, and marks what is its own."""

from .._base import Event
from .._connection import Connection
from .._json import dig_text
from .._updates import Update
from .dialect import Dialect, Fields, complete


def _meta(event: Update, fields: Fields, _: Connection) -> list[Event]:
    complete(event, parent=dig_text(fields, "parentToolUseId"), name=dig_text(fields, "toolName"))
    return []


DIALECT = Dialect(meta={"claudeCode": _meta})
