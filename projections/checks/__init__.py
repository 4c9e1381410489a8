"""Finds where recorded traffic breaks the protocol."""

from ._check import check
from ._rules import RULES, Finding, Rule

__all__ = ["RULES", "Finding", "Rule", "check"]
