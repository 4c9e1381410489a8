"""Moved to `views.follow`."""

from ..follow import Screen

__all__ = ["Screen"]
