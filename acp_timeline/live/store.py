"""The current state of a live connection, and who wants to hear of changes."""

import asyncio
import inspect
import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any, Self
from weakref import WeakSet

from acp_timeline.events import Decoder, Event, SessionSelected
from acp_timeline.events.internals import Side
from acp_timeline.projections.document.export import Data, export
from acp_timeline.reducer import State, Step, reduce
from acp_timeline.reducer.internals import step

from ..files import StrPath
from .changes import Change, Changes
from .journal import Journal

_log = logging.getLogger("acp_timeline")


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
        self._journal: Journal | None = None
        self._observers: list[Callable[[Step], object]] = []
        self._unobserved: deque[Step] = deque()
        self._readers: WeakSet[Changes] = WeakSet()
        self._tasks: set[asyncio.Task[None]] = set()
        self._before_closing: list[Callable[[], object]] = []
        self._closed = False

    @classmethod
    def open(
        cls, path: StrPath, *, decoder: Decoder | None = None, clock: Callable[[], float] = time.time
    ) -> Self:
        """A store that holds what the journal at `path` holds, and appends each message to it.

        Raises `InputError` if the file cannot be used, or another store has it open.
        """
        store = cls(decoder=decoder, clock=clock)
        store._journal = Journal(path, store._decoder)
        store._state = store._journal.progress.state
        return store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def state(self) -> State:
        return self._state

    def feed(self, message: Any, sender: Side | None = None) -> None:
        """Take one wire message, from either side. If the journal raises `OSError`, nothing has changed."""
        if self._journal is None:
            self._apply(self._decoder.feed(message, sender=sender, time=self._clock()))
        elif self._closed:
            raise ValueError("the store is closed, so its journal takes no more messages")
        else:
            self._apply(self._journal.append(message, sender, self._clock()), self._journal)

    def dispatch(self, event: Event) -> None:
        """Apply an event of your own. The journal does not keep it."""
        self._apply([event])

    def _apply(self, events: Iterable[Event], journal: Journal | None = None) -> None:
        is_outermost = not self._unobserved
        for event in events:
            before, latest = self._state, step(self._state, event)
            self._state = latest.state
            if journal:  # Its state lacks what was dispatched.
                kept = journal.progress.state
                journal.progress.state = latest.state if kept is before else reduce(kept, event)
            if latest.state is not before and self._readers:
                for reader in self._readers:
                    reader.add(latest)
            self._unobserved.append(latest)
        if is_outermost:
            self._tell_observers()

    def _tell_observers(self) -> None:
        """What an observer applies joins the queue, so that all see one order."""
        try:
            while self._unobserved:
                for observer in tuple(self._observers):
                    try:
                        observer(self._unobserved[0])
                    except Exception:
                        _log.exception("an observer failed")
                self._unobserved.popleft()
        finally:
            self._unobserved.clear()

    def select(self, session_id: str) -> None:
        """Say that the user has switched to this session, which voids transcript reads for the others."""
        self.dispatch(SessionSelected(session_id))

    def observe(self, observer: Callable[[Step], object]) -> Callable[[], None]:
        """Call `observer` with each event applied, in order. It must be quick. Returns a function to stop."""
        self._observers.append(observer)
        return lambda: self._observers.remove(observer)

    def changes(self) -> AsyncIterator[Change]:
        """Changes from now until `close`. A reader that falls behind gets them merged into one."""
        reader = Changes(self._state, closed=self._closed)
        self._readers.add(reader)
        return reader

    async def stream(self) -> AsyncIterator[Data | list[Data]]:
        """The export, and then the patches of each change, with no gap between them."""
        changes = self.changes()
        yield export(self._state)
        async for change in changes:
            if operations := change.operations:
                yield operations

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

    def checkpoint(self) -> None:
        """Sync the journal to disk, and save the state beside it, so that the next `open` is quick."""
        if self._journal is None or self._closed:
            raise ValueError("only an open store with a journal has checkpoints; see Store.open(path)")
        self._journal.sync()
        self._journal.save_checkpoint()

    def close(self) -> None:
        """End every `changes()` once it has delivered what is pending, and close the journal."""
        if self._closed:
            return
        try:
            for finish in self._before_closing:
                finish()
            if self._journal:
                self._journal.sync()
                try:
                    self._journal.save_checkpoint()
                except OSError as error:
                    _log.warning("no checkpoint was saved, so the next open will be slower: %s", error)
        finally:
            self._closed = True
            for reader in self._readers:
                reader.close()
            if self._journal:
                self._journal.close()
