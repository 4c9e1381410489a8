"""Builders, Hypothesis strategies and the laws, for testing any ACP reducer. Needs the extra `testing`."""

from . import laws, wire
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
