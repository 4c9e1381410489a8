"""Pure functions of state, and folds over events."""

from ._attachments import TurnFile, attachments
from ._diff import Difference, diff
from ._export import export
from ._fold import TIMELINE, Projection, fold
from ._patches import patches
from ._redact import redact
from ._selectors import (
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
from ._stats import SessionStats, session_stats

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
