"""The immutable timeline, and the pure functions that fold events into it."""

from .items import (
    Compaction,
    Elicitation,
    Item,
    Message,
    Permission,
    Plan,
    Prompt,
    Subagent,
    Supplement,
    Task,
    Terminal,
    ToolCall,
    Wait,
)
from .origin import Agent
from .routes import reduce, replay
from .state import Context, Session, State, Turn
from .stepping import Step, state_at, steps

__all__ = [
    "Agent",
    "Compaction",
    "Context",
    "Elicitation",
    "Item",
    "Message",
    "Permission",
    "Plan",
    "Prompt",
    "Session",
    "State",
    "Step",
    "Subagent",
    "Supplement",
    "Task",
    "Terminal",
    "ToolCall",
    "Turn",
    "Wait",
    "reduce",
    "replay",
    "state_at",
    "steps",
]
