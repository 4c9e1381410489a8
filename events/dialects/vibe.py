"""Mistral Vibe."""

from .dialect import Dialect

DIALECT = Dialect(harmless_loads={"@mistralai/mistral-vibe": True})
