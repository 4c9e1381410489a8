"""Finds where recorded traffic breaks the protocol."""

from .checking import check
from .rules import RULES, Finding, Rule

__all__ = ["RULES", "Finding", "Rule", "check"]
