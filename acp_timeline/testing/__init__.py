"""Builders, Hypothesis strategies and the laws, for testing any ACP reducer. Needs the extra `testing`."""

from . import laws, wire
from .anything import any_traffic
from .openclaw import OpenClawCase, openclaw_cases
from .strategies import conversations, damaged_conversations, event_lists, json_values
from .subject import BUILT_IN, Subject, outline

__all__ = [
    "BUILT_IN",
    "OpenClawCase",
    "Subject",
    "any_traffic",
    "conversations",
    "damaged_conversations",
    "event_lists",
    "json_values",
    "laws",
    "openclaw_cases",
    "outline",
    "wire",
]
