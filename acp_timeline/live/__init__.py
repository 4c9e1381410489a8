"""A timeline for a running conversation."""

from .._openclaw.coordinator import OpenClawCoordinator, TraceEntry
from ._changes import Change
from ._sdk import sdk_observer
from ._store import Store

__all__ = ["Change", "OpenClawCoordinator", "Store", "TraceEntry", "sdk_observer"]
