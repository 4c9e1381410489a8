"""Moved to `phrases`."""

from .phrases import count, failures

__all__ = ["count", "failures"]
