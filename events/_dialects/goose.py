"""Goose: a tool's name."""

from attrs import evolve

from .._base import Event
from .._connection import Connection
from .._json import dig_text
from .._updates import ToolUpdate, Update
from .dialect import Dialect, Fields


def _meta(event: Update, fields: Fields, _: Connection) -> list[Event]:
    name = dig_text(fields, "toolCall", "toolName")
    return [evolve(event, known_as=name) if name and isinstance(event, ToolUpdate) else event]


DIALECT = Dialect(meta={"goose": _meta})
