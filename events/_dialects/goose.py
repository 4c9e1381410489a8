"""Goose: a tool's name."""

from .._base import Event
from .._connection import Connection
from .._json import dig_text
from .._updates import Update
from .dialect import Dialect, Fields, complete


def _meta(event: Update, fields: Fields, _: Connection) -> list[Event]:
    complete(event, name=dig_text(fields, "toolCall", "toolName"))
    return []


DIALECT = Dialect(meta={"goose": _meta})
