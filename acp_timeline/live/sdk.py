"""The adapter for the official `agent-client-protocol` SDK.

The SDK shows a request to its observers only once it has been sent. Over HTTP that is when the 202
is in, and by then the other side may have answered. So what comes in meanwhile is held back.
"""

import asyncio
import sys
import traceback
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from acp_timeline.events.internals import OTHER_SIDE, Side, dig

from .store import Store

if TYPE_CHECKING:
    from acp.connection import StreamEvent

# A request whose sending failed is never shown, so nothing is held for longer than this.
_PATIENCE_SECONDS = 10.0


def sdk_observer(store: Store, *, side: Side = "client") -> Callable[["StreamEvent"], None]:
    """For `observers=[…]` of an SDK connection. `side` is the one that your program plays."""
    return _Observer(store, side)


class _Observer:
    """Not async: the SDK would run each call as a task, and their order would be lost."""

    def __init__(self, store: Store, side: Side) -> None:
        self._store, self._side = store, side
        self._held: list[tuple[Any, Side | None]] = []
        # The ids of our requests that we were shown, and of those whose answer came before that.
        self._shown: list[object] = []
        self._answered_early: list[object] = []
        self._timer: asyncio.TimerHandle | None = None
        store._before_closing.append(self._release)

    def __call__(self, event: "StreamEvent") -> None:
        unshown = [each for each in _awaited_ids() if each not in self._shown]
        message = event.message
        if event.direction != "outgoing":
            self._held.append((message, OTHER_SIDE[self._side]))
            if _answers(message) in unshown:
                self._answered_early.append(message["id"])
        elif "method" in message and "id" in message:
            self._store.feed(message, self._side)
            self._shown.append(message["id"])
        else:  # It may answer a request that is held.
            self._held.append((message, self._side))
        self._answered_early = [each for each in self._answered_early if each not in self._shown]

        if not self._answered_early and all(each in self._shown for each in unshown):
            self._release()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self._release, unshown)

    def _release(self, given_up: Iterable[object] = ()) -> None:
        if self._timer:
            self._timer.cancel()
        held, self._held, self._answered_early, self._timer = self._held, [], [], None
        self._shown += given_up
        for message, sender in held:
            if sender != self._side and _answers(message) in self._shown:
                self._shown.remove(message["id"])
            self._store.feed(message, sender)


def _awaited_ids() -> list[object]:
    """Nothing public tells of a request that is on its way, so we look at the connection that calls."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_globals.get("__name__") == "acp.connection":
            return list(getattr(frame.f_locals.get("self"), "_pending", ()))
    return []


def _answers(message: Any) -> object:
    return dig(message, "id") if dig(message, "method") is None else None
