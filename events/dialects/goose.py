"""Goose: tool names, and a `usage` that gives the size of the context instead of the turn's tokens."""

from ..connection import Connection
from ..json_values import dig_text
from ..updates import Update
from .dialect import Dialect, Fields, Updates, completed


def _meta(event: Update, fields: Fields, connection: Connection) -> Updates:
    connection.usage_scope = "context"
    return (completed(event, name=dig_text(fields, "toolCall", "toolName")),)


DIALECT = Dialect(meta={"goose": _meta})
