"""Goes once `live/__init__.py` names `..openclaw.coordinator`."""

from ..openclaw.coordinator import OpenClawCoordinator, TraceEntry

__all__ = ["OpenClawCoordinator", "TraceEntry"]
