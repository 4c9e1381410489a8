"""Claude Code: subagents inside their parent's session, the model in use, and interrupt markers."""

from ..base import KEEP
from ..connection import Connection
from ..copying import changed
from ..json_values import dig_text
from ..requests import SettingsChanged
from ..updates import Interrupted, ToolUpdate, Update, UsageUpdate
from .dialect import Dialect, Fields, Updates, completed

_DELEGATING_TOOLS = ("Agent", "Task")
_INTERRUPTS = ("[Request interrupted by user]", "[Request interrupted by user for tool use]")


def _meta(event: Update, fields: Fields, _: Connection) -> Updates:
    name = dig_text(fields, "toolName")
    if name in _DELEGATING_TOOLS and isinstance(event, ToolUpdate):
        given = None if event.raw_input is KEEP else event.raw_input
        event = changed(event, subagent_type=dig_text(given, "subagent_type") or "")
    return (completed(event, parent=dig_text(fields, "parentToolUseId"), name=name),)


def _model(event: Update, fields: Fields, _: Connection) -> Updates:
    """The config option may just say `default`, while this key names the real model."""
    if model := dig_text(fields, "value"):
        return event, SettingsChanged(event.session_id, model=model, is_in_use=True)
    return (event,)


def _origin(event: Update, _: Fields, __: Connection) -> Updates:
    """`_claude/origin` comes with each cost total. Claude keeps a separate total in each process."""
    return (changed(event, counts_apart=True) if isinstance(event, UsageUpdate) else event,)


def _interrupt(session: str, text: str) -> Update | None:
    return Interrupted(session) if text.strip() in _INTERRUPTS else None


DIALECT = Dialect(
    meta={"claudeCode": _meta, "_claude/model": _model, "_claude/origin": _origin},
    marks={"[Request interrupted": _interrupt},
)
