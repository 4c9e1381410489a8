"""The document in other tools' formats, and the table of all formats."""

from typing import TYPE_CHECKING

from acp_timeline.on_demand import on_demand

if TYPE_CHECKING:
    from .atif import to_atif
    from .otlp import to_otlp

__all__ = ["to_atif", "to_otlp"]

if not TYPE_CHECKING:
    __getattr__, __dir__ = on_demand(globals(), ".atif .otlp")
