"""GitHub Copilot."""

from .dialect import Dialect

DIALECT = Dialect(harmless_loads={"copilot": True})
