"""The current state of a live connection, and who wants to hear of changes."""

import asyncio
import inspect
import logging
import time
from collections.abc import AsyncIterator, Callable
from typing import Any
from weakref import WeakSet

from attrs import frozen

from acp_timeline.events import Decoder, Event, SessionSelected
from acp_timeline.events._base import Side
from acp_timeline.reducer import State, Step
from acp_timeline.reducer._steps import step

_log = logging.getLogger("acp_timeline")


@frozen
class Change:
    """The newest state, with the ids of the turns that changed since the last `Change`, by session.

    A session in `replaced` was loaded: forget its earlier turns.
    """

    state: State
    turn_ids: dict[str, tuple[str, ...]]
    replaced: frozenset[str]


class Store:
    """Use it from one event loop. Feeding never waits for a subscriber."""

    def __init__(
        self,
        state: State = State(),
        *,
        decoder: Decoder | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._state = state
        self._decoder = decoder or Decoder()
        self._clock = clock
        self._observers: list[Callable[[Step], object]] = []
        self._listeners: WeakSet[_Changes] = WeakSet()
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    @property
    def state(self) -> State:
        return self._state

    def feed(self, message: Any, sender: Side | None = None) -> None:
        """Take one wire message, from either direction."""
        for event in self._decoder.feed(message, sender=sender, time=self._clock()):
            self.dispatch(event)

    def dispatch(self, event: Event) -> None:
        before, latest = self._state, step(self._state, event)
        self._state = latest.state
        session = None if latest.session_id is None else latest.state.session(latest.session_id)
        # A load is published when it is over, as one change.
        if latest.state is not before and (latest.turn_ids or not (session and session.loading)):
            for listener in self._listeners:
                listener.add(latest)
        for observer in tuple(self._observers):
            try:
                observer(latest)
            except Exception:
                _log.exception("an observer failed")

    def select(self, session_id: str) -> None:
        """Say that the user has switched to this session, which voids transcript reads for the others."""
        self.dispatch(SessionSelected(session_id))

    def observe(self, observer: Callable[[Step], object]) -> Callable[[], None]:
        """Call `observer` at once with each event applied. It must be quick. Returns a function to stop."""
        self._observers.append(observer)
        return lambda: self._observers.remove(observer)

    def changes(self) -> AsyncIterator[Change]:
        """Changes from now until `close`. A reader that falls behind gets them merged into one."""
        listener = _Changes(self)
        self._listeners.add(listener)
        return listener

    def subscribe(self, callback: Callable[[Change], object]) -> Callable[[], object]:
        """Call `callback`, plain or async, from a task of its own. Returns a function to stop."""

        async def deliver(changes: AsyncIterator[Change]) -> None:
            async for change in changes:
                try:
                    if inspect.isawaitable(result := callback(change)):
                        await result
                except Exception:
                    _log.exception("a subscriber failed")

        task = asyncio.create_task(deliver(self.changes()))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task.cancel

    def close(self) -> None:
        """End every `changes()` once it has delivered what is pending."""
        self._closed = True
        for listener in self._listeners:
            listener.ready.set()


class _Changes(AsyncIterator[Change]):
    def __init__(self, store: Store) -> None:
        self.ready = asyncio.Event()
        self._store = store
        self._pending = False
        self._turn_ids: dict[str, dict[str, None]] = {}
        self._replaced: set[str] = set()

    def add(self, latest: Step) -> None:
        if latest.session_id is not None:
            if latest.replaced:
                self._replaced.add(latest.session_id)
                self._turn_ids.pop(latest.session_id, None)
            self._turn_ids.setdefault(latest.session_id, {}).update(dict.fromkeys(latest.turn_ids))
        self._pending = True
        self.ready.set()

    async def __anext__(self) -> Change:
        while not self._pending:
            if self._store._closed:
                raise StopAsyncIteration
            self.ready.clear()
            await self.ready.wait()
        turn_ids = {session: tuple(ids) for session, ids in self._turn_ids.items()}
        change = Change(self._store.state, turn_ids, frozenset(self._replaced))
        self._pending, self._turn_ids, self._replaced = False, {}, set()
        return change
