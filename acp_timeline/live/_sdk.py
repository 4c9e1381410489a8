"""The adapter for the official `agent-client-protocol` SDK.

The SDK shows a request to its observers only once it has been sent. Over HTTP that is when the 202
is in, and by then the other side may have answered. So what comes in meanwhile is held back.
"""

import asyncio
import contextlib
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from acp_timeline.events._base import Side
from acp_timeline.events._json import dig, dig_text
from acp_timeline.events._rpc import OTHER_SIDE

from ._store import Store

if TYPE_CHECKING:
    from acp.connection import StreamEvent

# A request whose sending failed is never shown, so nothing is held for longer than this.
_PATIENCE_SECONDS = 10.0
_OPENS_WORK = ("agent_message_chunk", "agent_thought_chunk", "user_message_chunk", "tool_call", "plan")


def sdk_observer(store: Store, *, side: Side = "client") -> Callable[["StreamEvent"], None]:
    """For `observers=[…]` of an SDK connection. `side` is the one that your program plays."""
    return _Observer(store, side)


class _Observer:
    """Not async: the SDK would run each call as a task, and their order would be lost."""

    def __init__(self, store: Store, side: Side) -> None:
        self._store, self._side = store, side
        self._held: list[Any] = []
        # The ids of our requests that we were shown, and of those whose answer came before that.
        self._shown: list[object] = []
        self._answered_early: list[object] = []
        self._timer: asyncio.TimerHandle | None = None
        store._before_closing.append(self._release)

    def __call__(self, event: "StreamEvent") -> None:
        # Nothing public tells of a request that is on its way, so we look at the connection that calls.
        pending = getattr(sys._getframe(1).f_locals.get("self"), "_pending", None)
        unshown = None if pending is None else [each for each in pending if each not in self._shown]
        message = event.message
        if event.direction == "outgoing":
            self._store.feed(message, self._side)
            if "method" in message and "id" in message:
                self._shown.append(message["id"])
        else:
            self._held.append(message)
            if _answers(message) is not None and (unshown is None or message["id"] in unshown):
                self._answered_early.append(message["id"])
        self._answered_early = [each for each in self._answered_early if each not in self._shown]

        if unshown is None:
            is_sending = bool(self._held) and self._needs_a_request(self._held[0])
        else:
            is_sending = any(each not in self._shown for each in unshown)
        if not (is_sending or self._answered_early):
            self._release()
        elif self._timer is None:
            with contextlib.suppress(RuntimeError):  # With no event loop, closing the store releases them.
                self._timer = asyncio.get_running_loop().call_later(
                    _PATIENCE_SECONDS, self._release, unshown or ()
                )

    def _needs_a_request(self, message: Any) -> bool:
        """With no connection to ask: whether this is work in a session where none was asked for."""
        session = self._store.state.session(dig_text(message, "params", "sessionId") or "")
        if session and (
            session.loading or session._cursors.running is not None or session._cursors.replay_due
        ):
            return False
        return dig(message, "params", "update", "sessionUpdate") in _OPENS_WORK

    def _release(self, given_up: Iterable[object] = ()) -> None:
        if self._timer:
            self._timer.cancel()
        held, self._held, self._answered_early, self._timer = self._held, [], [], None
        self._shown += given_up
        for message in held:
            if _answers(message) in self._shown:
                self._shown.remove(message["id"])
            self._store.feed(message, OTHER_SIDE[self._side])


def _answers(message: Any) -> object:
    return dig(message, "id") if dig(message, "method") is None else None
