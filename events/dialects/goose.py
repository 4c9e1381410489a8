"""Goose: a tool's name."""

from ..base import Event
from ..connection import Connection
from ..json_values import dig_text
from ..updates import Update
from .dialect import Dialect, Fields, complete


def _meta(event: Update, fields: Fields, _: Connection) -> list[Event]:
    complete(event, name=dig_text(fields, "toolCall", "toolName"))
    return []


DIALECT = Dialect(meta={"goose": _meta})
