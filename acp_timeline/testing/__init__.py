"""Builders, Hypothesis strategies and laws for testing any ACP reducer.

`wire` and `outline` work in any installation. The other names need Hypothesis, from the extra `testing`.
"""

from typing import TYPE_CHECKING

from acp_timeline.on_demand import on_demand

from . import wire

if TYPE_CHECKING:
    from . import laws
    from .anything import any_traffic
    from .examining.engine import examine
    from .examining.report import Finding, Report
    from .openclaw import OpenClawCase, openclaw_cases
    from .outlines import outline
    from .strategies import conversations, damaged_conversations, event_lists, json_values
    from .subject import BUILT_IN, Subject

__all__ = [
    "BUILT_IN",
    "Finding",
    "OpenClawCase",
    "Report",
    "Subject",
    "any_traffic",
    "conversations",
    "damaged_conversations",
    "event_lists",
    "examine",
    "json_values",
    "laws",
    "openclaw_cases",
    "outline",
    "wire",
]

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.
    __getattr__, __dir__ = on_demand(
        globals(),
        """.outlines .examining.report .anything .strategies .subject .examining.engine .openclaw .laws""",
    )
