"""Feeds a store from a connection of the official `agent-client-protocol` SDK.

The SDK calls its observers only after it has sent a message. Over stdio, no answer can arrive before that.
Over HTTP, sending lasts until the server's 202 and the answer may arrive first, so there we wrap the
transport, which sees each message before it is sent.
"""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol
from weakref import WeakKeyDictionary, ref

from acp_timeline.events.rpc import OTHER_SIDE
from acp_timeline.framework import Side

from .store import Store, errors_logged

if TYPE_CHECKING:
    from acp.connection import StreamEvent

_INTERNAL_ERROR = -32603


class Transport(Protocol):
    """The SDK's interface for a message transport. `receive` returns None when the other side is gone."""

    async def send(self, message: dict[str, Any]) -> None: ...
    async def receive(self) -> dict[str, Any] | None: ...
    async def close(self) -> None: ...


def sdk_observer(store: Store, *, side: Side = "client") -> Callable[["StreamEvent"], None]:
    """An observer for `observers=[…]` of a stdio connection. `side` is the side that your program plays."""
    return _Observer(store, side)


def sdk_transport(store: Store, transport: Transport, *, side: Side = "client") -> Transport:
    """Wrap an HTTP, WebSocket or other message transport. Give the result to the SDK in its place."""
    return _WrappedTransport(store, side, transport)


class _Feeder:
    """Connects one connection to a store."""

    def __init__(self, store: Store, side: Side) -> None:
        self._store, self._side, self._is_refused = store, side, False

    def _is_live(self) -> bool:
        return True

    def _claim_store(self) -> None:
        """Become the store's only feeder, or raise if another live connection is feeding it.

        Each connection numbers its own requests, so with two, a response could match the wrong request.
        """
        if (current := self._current_feeder()) is not self:
            self._is_refused |= current is not None and current._is_live()
            if self._is_refused:
                raise RuntimeError("this Store follows another live connection; give each its own Store")
            _FEEDERS[self._store] = ref(self)

    def _current_feeder(self) -> "_Feeder | None":
        return _FEEDERS[self._store]() if self._store in _FEEDERS else None

    def _disconnect(self, *_: object) -> None:
        if self._current_feeder() is self:
            del _FEEDERS[self._store]
            if not self._store.closed:
                self._store.disconnect()


_FEEDERS: WeakKeyDictionary[Store, ref[_Feeder]] = WeakKeyDictionary()


class _Observer(_Feeder):
    """A synchronous observer. The SDK runs each call of an async one as a task, which loses their order."""

    _receiver: asyncio.Task[Any] | None = None

    def __call__(self, event: "StreamEvent") -> None:
        self._claim_store()
        if event.direction == "outgoing":
            self._store.feed(event.message, self._side)
        else:
            self._watch_receiver()
            self._store.feed(event.message, OTHER_SIDE[self._side])

    def _watch_receiver(self) -> None:
        """Disconnect when the SDK's receiving task ends. The SDK does not tell observers of a close.

        A task counts as the receiver once it calls us twice in a row. This excludes an async wrapper around
        the observer, which gets a new task for each call.
        """
        try:
            task = asyncio.current_task()
        except RuntimeError:  # There is no event loop in this thread.
            return
        if task and task is self._receiver:
            task.remove_done_callback(self._disconnect)
            task.add_done_callback(self._disconnect)
        self._receiver = task

    def _is_live(self) -> bool:
        return self._receiver is not None and not self._receiver.done()


class _WrappedTransport(_Feeder):
    def __init__(self, store: Store, side: Side, transport: Transport) -> None:
        super().__init__(store, side)
        self._transport, self._is_closed = transport, False

    async def send(self, message: dict[str, Any]) -> None:
        self._feed(message, self._side)
        try:
            await self._transport.send(message)
        except Exception as error:
            if "method" in message and "id" in message:  # Without an answer, its turn would run for ever.
                failure = {"code": _INTERNAL_ERROR, "message": f"not delivered: {type(error).__name__}"}
                self._feed({"jsonrpc": "2.0", "id": message["id"], "error": failure}, OTHER_SIDE[self._side])
            raise

    async def receive(self) -> dict[str, Any] | None:
        try:
            message = await self._transport.receive()
        except Exception:
            self._end()
            raise
        if message is None:
            self._end()
        else:
            self._feed(message, OTHER_SIDE[self._side])
        return message

    async def close(self) -> None:
        self._end()
        await self._transport.close()

    def _feed(self, message: dict[str, Any], sender: Side | None) -> None:
        if not self._is_closed:
            self._claim_store()
            # As with an observer, a journal that cannot be written does not break the connection.
            with errors_logged("the store"):
                self._store.feed(message, sender)

    def _end(self) -> None:
        self._is_closed = True
        self._disconnect()
