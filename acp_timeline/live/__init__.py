"""A timeline for a running conversation."""

from .changes import Change
from .coordinator import OpenClawCoordinator, TraceEntry
from .sdk import sdk_observer
from .store import Store

__all__ = ["Change", "OpenClawCoordinator", "Store", "TraceEntry", "sdk_observer"]
