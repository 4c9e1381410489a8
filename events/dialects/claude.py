"""Claude Code: a subagent works inside its parent's session, and marks what is its own."""

from ..connection import Connection
from ..json_values import dig_text
from ..updates import Update
from .dialect import Dialect, Fields, Updates, completed


def _meta(event: Update, fields: Fields, _: Connection) -> Updates:
    return (completed(event, parent=dig_text(fields, "parentToolUseId"), name=dig_text(fields, "toolName")),)


DIALECT = Dialect(meta={"claudeCode": _meta})
