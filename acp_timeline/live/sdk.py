"""The adapter for the official `agent-client-protocol` SDK.

The SDK shows a message to its observers only once it has been sent. Over HTTP that is when the 202
is in, and by then the other side may have answered. So what comes in while a request is on its way is held
back, and a notification is taken before it is sent.
"""

import asyncio
import copy
import sys
import traceback
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from acp_timeline.events.internals import OTHER_SIDE, Side, dig

from .store import Store, call_safely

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
        self._taken_early: list[object] = []
        self._timer: asyncio.TimerHandle | None = None
        store._before_closing.append(self._release)

    def __call__(self, event: "StreamEvent") -> None:
        connection = _calling_connection()
        self._claim_store(connection)
        is_ours = event.direction == "outgoing"
        if not (is_ours and event.message in self._taken_early):
            self._take(connection, event.message, is_ours)

    def _take(self, connection: Any, message: Any, is_ours: bool) -> None:
        unshown = [each for each in getattr(connection, "_pending", ()) if each not in self._shown]
        if not is_ours:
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

    def _claim_store(self, connection: Any) -> None:
        """Each connection numbers its own requests, so two in one store would get each other's answers."""
        other = self._store._connection
        if connection is None or connection is other:
            return
        if other is not None and _is_alive(other):
            error = RuntimeError("this Store follows another live connection; give each its own Store")
            # The SDK only logs what an observer raises, so the connection's own calls are failed too.
            connection._reject_all_outgoing(error)
            raise error
        self._release()
        self._store._connection, self._shown = connection, []
        connection.send_notification = partial(self._notify, connection, connection.send_notification)
        if connection._recv_task is not None:
            connection._recv_task.add_done_callback(lambda _: call_safely(self._end, connection, "the store"))

    def _end(self, connection: Any) -> None:
        if self._store._connection is connection and not self._store._closed:
            self._release()
            self._store.disconnect()

    async def _notify(self, connection: Any, send: Any, method: str, params: Any = None) -> None:
        """A cancel that was shown only after its 202 could land on the next turn."""
        message = {"jsonrpc": "2.0", "method": method, "params": copy.deepcopy(params)}
        if _is_alive(connection):
            call_safely(partial(self._take, connection, is_ours=True), message, "the store")
        self._taken_early.append(message)
        try:
            await send(method, params)
        finally:
            self._taken_early.remove(message)

    def _release(self, given_up: Iterable[object] = ()) -> None:
        if self._timer:
            self._timer.cancel()
        held, self._held, self._answered_early, self._timer = self._held, [], [], None
        self._shown += given_up
        for message, sender in held:
            if sender != self._side and _answers(message) in self._shown:
                self._shown.remove(message["id"])
            self._store.feed(message, sender)


def _calling_connection() -> Any:
    """Nothing public tells an observer whose message it sees, or which requests are on their way."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_globals.get("__name__") == "acp.connection":
            return frame.f_locals.get("self")
    return None


def _is_alive(connection: Any) -> bool:
    return not (connection._closed or connection._disconnected)


def _answers(message: Any) -> object:
    return dig(message, "id") if dig(message, "method") is None else None
