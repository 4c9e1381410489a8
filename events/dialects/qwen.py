"""Qwen Code: a subagent works inside its parent's session, and names the call that started it."""

from ..connection import Connection
from ..json_values import dig_text
from ..updates import Update
from .dialect import Dialect, Fields, Updates, completed


def _parent(event: Update, fields: Fields, _: Connection) -> Updates:
    return (completed(event, parent=dig_text(fields, "value")),)


DIALECT = Dialect(meta={"parentToolCallId": _parent})
