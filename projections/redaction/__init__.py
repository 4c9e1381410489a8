"""Best-effort masking of secrets in text, exported data and wire messages."""

from typing import TYPE_CHECKING

from acp_timeline.on_demand import on_demand

if TYPE_CHECKING:
    from .redactor import Redactor, redact
    from .spans import MASK

__all__ = ["MASK", "Redactor", "redact"]

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.
    __getattr__, __dir__ = on_demand(globals(), """.spans .redactor""")
