"""The `Store`, which keeps the timeline of a running conversation, and the ways to feed it."""

from typing import TYPE_CHECKING

from ..on_demand import on_demand

if TYPE_CHECKING:
    from ..openclaw.coordinator import OpenClawCoordinator, TraceEntry
    from .changes import Change
    from .sdk import sdk_observer, sdk_transport
    from .store import Store

__all__ = ["Change", "OpenClawCoordinator", "Store", "TraceEntry", "sdk_observer", "sdk_transport"]

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.
    __getattr__, __dir__ = on_demand(globals(), ".changes .store .sdk ..openclaw.coordinator")
