"""Goose: a tool's name."""

from ..connection import Connection
from ..json_values import dig_text
from ..updates import Update
from .dialect import Dialect, Fields, Updates, completed


def _meta(event: Update, fields: Fields, _: Connection) -> Updates:
    return (completed(event, name=dig_text(fields, "toolCall", "toolName")),)


DIALECT = Dialect(meta={"goose": _meta})
