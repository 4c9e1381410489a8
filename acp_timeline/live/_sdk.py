"""The adapter for the official `agent-client-protocol` SDK.

The SDK shows a request to its observers only once it has been sent. Over HTTP that is when the 202
is in, and by then the other side may have answered. So what comes in meanwhile is held back.
"""

import asyncio
import contextlib
import sys
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from acp_timeline.events._base import Side
from acp_timeline.events._json import dig, dig_text
from acp_timeline.events._rpc import OTHER_SIDE

from ._store import Store

if TYPE_CHECKING:
    from acp.connection import StreamEvent

_PATIENCE_SECONDS = 5.0
_OPENS_WORK = ("agent_message_chunk", "agent_thought_chunk", "user_message_chunk", "tool_call", "plan")


def sdk_observer(store: Store, *, side: Side = "client") -> Callable[["StreamEvent"], None]:
    """For `observers=[…]` of an SDK connection. `side` is the one that your program plays."""
    return _Observer(store, side)


class _Observer:
    """Not async: the SDK would run each call as a task, and their order would be lost."""

    def __init__(self, store: Store, side: Side) -> None:
        self._store, self._side = store, side
        self._held: deque[Any] = deque()
        # The ids of our open requests: those that we were shown, and all, if the SDK lets us see them.
        self._shown: list[object] = []
        self._pending: dict[object, object] | None = None
        self._timer: asyncio.TimerHandle | None = None
        store._before_closing.append(self._release)

    def __call__(self, event: "StreamEvent") -> None:
        # It has no public word on a request that is on its way, so we look at the connection that calls.
        self._pending = getattr(sys._getframe(1).f_locals.get("self"), "_pending", None)
        message = event.message
        if event.direction == "outgoing":
            self._store.feed(message, self._side)
            self._shown += [message["id"]] if "method" in message and "id" in message else []
        else:
            self._held.append(message)
        self._release(self._is_early)

    def _is_early(self, message: Any) -> bool:
        """Whether a request that we have not been shown may have caused this."""
        is_answer = dig(message, "method") is None and dig(message, "id") is not None
        if is_answer:
            return message["id"] not in self._shown
        if self._pending is not None:
            unshown = [
                each["id"] for each in self._held if dig(each, "id") is not None and "method" not in each
            ]
            return any(each not in self._shown for each in (*self._pending, *unshown))
        session = self._store.state.session(dig_text(message, "params", "sessionId") or "")
        is_busy = session and (
            session.loading or session._cursors.running is not None or session._cursors.replay_due
        )
        return not is_busy and dig(message, "params", "update", "sessionUpdate") in _OPENS_WORK

    def _release(self, is_early: Callable[[Any], bool] = lambda _: False) -> None:
        while self._held and not is_early(self._held[0]):
            message = self._held.popleft()
            if dig(message, "method") is None and dig(message, "id") in self._shown:
                self._shown.remove(message["id"])
            self._store.feed(message, OTHER_SIDE[self._side])
        if self._timer:
            self._timer.cancel()
        with contextlib.suppress(RuntimeError):  # With no event loop, closing the store releases the rest.
            self._timer = (
                asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self._give_up)
                if self._held
                else None
            )

    def _give_up(self) -> None:
        """A request whose sending failed is never shown."""
        self._release(lambda _: any(each not in self._shown for each in self._pending or ()))
