"""Devin: a subagent is a tool call, and the subagent's updates name that call."""

from ..base import KEEP
from ..connection import Connection
from ..content import BlockContent, TextBlock
from ..copying import changed
from ..json_values import Json, dig_text
from ..updates import ToolUpdate, Update
from .dialect import Dialect, Fields, Updates, completed


def _started(event: Update, fields: Fields, _: Connection) -> Updates:
    if not isinstance(event, ToolUpdate):
        return (event,)
    title, task = dig_text(fields, "title") or KEEP, dig_text(fields, "task")
    given = Json.of({"task": task}) if task and event.raw_input is KEEP else event.raw_input
    return (
        changed(
            event, title=title if event.title is KEEP else event.title, raw_input=given, subagent_type=""
        ),
    )


def _completed(event: Update, fields: Fields, _: Connection) -> Updates:
    if not isinstance(event, ToolUpdate):
        return (event,)
    summary = dig_text(fields, "summary")
    content = (BlockContent(TextBlock(summary)),) if summary and event.content is KEEP else event.content
    return (
        changed(event, status="failed" if fields.get("success") is False else "completed", content=content),
    )


def _context(event: Update, fields: Fields, _: Connection) -> Updates:
    parent = dig_text(fields, "parentAgentId")
    return (completed(event, parent=None if parent == getattr(event, "tool_call_id", None) else parent),)


DIALECT = Dialect(
    meta={
        "cognition.ai/subagent_started": _started,
        "cognition.ai/subagent_completed": _completed,
        "cognition.ai/subagent_context": _context,
    }
)
