"""Pure functions that derive exports, patches, figures and other values from the timeline."""

from typing import TYPE_CHECKING

from acp_timeline.on_demand import on_demand

if TYPE_CHECKING:
    from acp_timeline.framework import Projection, fold
    from acp_timeline.reducer.listing import listed_sessions

    from .diffing.turns import Difference, diff
    from .document.attachments import TurnFile, attachments
    from .document.export import export
    from .document.patches import patches
    from .document.schema import export_schema
    from .document.types import Document
    from .metrics.stats import SessionStats, session_stats
    from .redaction import redact
    from .selectors import (
        changed_files,
        cost,
        final_answer,
        open_permissions,
        open_requests,
        session_children,
        session_status,
        tool_calls,
        tool_children,
        tool_output,
        usage,
    )
    from .timeline import TIMELINE

__all__ = [
    "TIMELINE",
    "Difference",
    "Document",
    "Projection",
    "SessionStats",
    "TurnFile",
    "attachments",
    "changed_files",
    "cost",
    "diff",
    "export",
    "export_schema",
    "final_answer",
    "fold",
    "listed_sessions",
    "open_permissions",
    "open_requests",
    "patches",
    "redact",
    "session_children",
    "session_stats",
    "session_status",
    "tool_calls",
    "tool_children",
    "tool_output",
    "usage",
]

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.
    __getattr__, __dir__ = on_demand(
        globals(),
        """..framework .timeline .document.export .document.patches .document.attachments .selectors
        ..reducer.listing .document.schema .metrics.stats .redaction .diffing.turns""",
    )
