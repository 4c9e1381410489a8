"""The adapter for the official `agent-client-protocol` SDK."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from acp_timeline.events._base import Side
from acp_timeline.events._pairing import OTHER_SIDE

from ._store import Store

if TYPE_CHECKING:
    from acp.connection import StreamEvent


def sdk_observer(store: Store, *, side: Side = "client") -> Callable[["StreamEvent"], None]:
    """For `observers=[…]` of an SDK connection. `side` is the one that your program plays."""

    # Not async: the SDK would run each call as a task, and their order would be lost.
    def observe(event: "StreamEvent") -> None:
        store.feed(event.message, side if event.direction == "outgoing" else OTHER_SIDE[side])

    return observe
