"""Our own notifications, which stand among the wire's messages in a journal or a cut."""

from typing import Any

from ..base import Event
from ..content import Cost
from ..synthetic import TurnsLeftOut
from .structure import structure

PREFIX = "_acp_timeline/"
LEFT_OUT = f"{PREFIX}left_out"


def note(method: str, **params: Any) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def decode_note(method: str, params: Any) -> list[Event]:
    """One that a later release writes gives nothing."""
    if method == LEFT_OUT:
        session, cost = structure(params["sessionId"], str), params.get("cost")
        return [TurnsLeftOut(session, None if cost is None else structure(cost, Cost))]
    return []
