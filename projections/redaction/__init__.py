"""Best-effort masking of secrets in text, exported data and wire messages."""

from .redactor import Redactor, redact
from .text import MASK, settled_length

__all__ = ["MASK", "Redactor", "redact", "settled_length"]
