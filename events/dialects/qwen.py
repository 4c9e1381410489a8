"""Qwen Code: subagents inside their parent's session, tool names, and the tokens of each request."""

from ..connection import Connection
from ..content import TextBlock
from ..json_values import Json, dig_text
from ..updates import MessageChunk, RequestCounted, Update
from .dialect import Dialect, Fields, Updates, completed, tool_name


def _parent(event: Update, fields: Fields, _: Connection) -> Updates:
    return (completed(event, parent=dig_text(fields, "value")),)


def _usage(event: Update, usage: Fields, _: Connection) -> Updates:
    """Qwen reports each model request's tokens on an empty chunk. It also does so in a reload."""
    if not (isinstance(event, MessageChunk) and event.content == TextBlock("")):
        return (event,)
    parent = event.parent_tool_call_id
    return event, RequestCounted(event.session_id, Json.of(usage), parent_tool_call_id=parent)


DIALECT = Dialect(meta={"parentToolCallId": _parent, "usage": _usage, "toolName": tool_name})
