"""Pure functions of state, and folds over events."""

from .diffing.turns import Difference, diff
from .document.attachments import TurnFile, attachments
from .document.export import export
from .document.patches import patches
from .folding import TIMELINE, Projection, fold
from .metrics.stats import SessionStats, session_stats
from .redaction import redact
from .selectors import (
    changed_files,
    cost,
    final_answer,
    open_permissions,
    session_children,
    tool_calls,
    tool_children,
    tool_output,
    usage,
)

__all__ = [
    "TIMELINE",
    "Difference",
    "Projection",
    "SessionStats",
    "TurnFile",
    "attachments",
    "changed_files",
    "cost",
    "diff",
    "export",
    "final_answer",
    "fold",
    "open_permissions",
    "patches",
    "redact",
    "session_children",
    "session_stats",
    "tool_calls",
    "tool_children",
    "tool_output",
    "usage",
]
