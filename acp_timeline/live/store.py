"""The current state of a live connection, and who wants to hear of changes."""

import asyncio
import inspect
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from itertools import takewhile
from typing import Any, Self
from weakref import WeakSet

from acp_timeline.events import Decoder, Event, SessionSelected
from acp_timeline.events.internals import DISCONNECTED, NOTE_PREFIX, Side, dig_text, note, note_of
from acp_timeline.framework import Projection
from acp_timeline.reducer import State, Step
from acp_timeline.reducer.internals import step

from ..files import StrPath
from .changes import Change, Changes, Stream
from .journal import Journal
from .projecting import Moment, Projections, Values

_log = logging.getLogger("acp_timeline")


class Store:
    """Safe to use from any thread. Feeding never waits for a subscriber."""

    def __init__(
        self,
        state: State = State(),
        *,
        decoder: Decoder | None = None,
        projections: Mapping[str, Projection[Any]] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._projections = Projections(projections)
        self._state, self._values = state, self._projections.initial
        self._decoder = decoder or Decoder()
        self._clock = clock
        self._journal: Journal | None = None
        self._observers: list[Callable[[Step], object]] = []
        self._unobserved: deque[Step] = deque()
        self._readers: WeakSet[Changes] = WeakSet()
        self._tasks: set[asyncio.Task[None]] = set()
        self._before_closing: list[Callable[[], object]] = []
        self._closed = self._is_telling = False
        self._lock = threading.RLock()
        # The connection of the official SDK that feeds this store.
        self._connection: Any = None

    @classmethod
    def open(
        cls,
        path: StrPath,
        *,
        decoder: Decoder | None = None,
        projections: Mapping[str, Projection[Any]] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> Self:
        """A store that holds what the journal at `path` holds, and appends each message to it.

        Raises `InputError` if the file cannot be used, or another store has it open.
        """
        store = cls(decoder=decoder, projections=projections, clock=clock)
        store._journal = Journal(path, store._decoder, store._projections)
        store._state, store._values = store._journal.progress.state, store._journal.values
        return store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def state(self) -> State:
        return self._state

    @property
    def values(self) -> Values:
        """Each projection's current value, by its name."""
        return self._values

    def feed(self, message: Any, sender: Side | None = None) -> None:
        """Take one wire message, from either side. If the journal raises `OSError`, nothing has changed."""
        members = message if isinstance(message, list) else [message]
        # Only our own notes go without a sender, so a message that looks like one must not.
        is_forged = sender is None and any(
            (dig_text(each, "method") or "").startswith(NOTE_PREFIX) for each in members
        )
        self._take(message, "agent" if is_forged else sender)

    def _take(self, message: Any, sender: Side | None) -> None:
        with self._lock:
            if self._journal is None:
                self._apply(self._decoder.feed(message, sender=sender, time=self._clock()))
            elif self._closed:
                raise ValueError("the store is closed, so its journal takes no more messages")
            else:
                self._apply(self._journal.append(message, sender, self._clock()), self._journal)
        self._tell_observers()

    def dispatch(self, event: Event) -> None:
        """Apply an event of your own. The journal keeps it if the decoder's `events` names its class."""
        for name, cls in self._decoder.own_events.items():
            if type(event) is cls:
                return self._take(note_of(name, event), None)
        with self._lock:
            self._apply([event])
        return self._tell_observers()

    def disconnect(self) -> None:
        """Say that the other side is gone, which cuts off its work. The journal keeps that."""
        self._take(note(DISCONNECTED), None)

    def _apply(self, events: Iterable[Event], journal: Journal | None = None) -> None:
        for event in events:
            state, values = self._state, self._values
            latest = step(state, event)
            self._state, self._values = latest.state, self._projections.after(values, event)
            if journal:
                journal.advance(Moment(state, values), Moment(self._state, self._values), event)
            if self._readers and (latest.state is not state or self._values is not values):
                for reader in self._readers:
                    reader.add(latest, self._values)
            if self._observers:
                self._unobserved.append(latest)

    def _tell_observers(self) -> None:
        """One thread at a time works off the queue, so all see one order. It holds no lock meanwhile."""
        while self._unobserved:
            with self._lock:
                if self._is_telling or not self._unobserved:
                    return
                self._is_telling, latest = True, self._unobserved.popleft()
            try:
                for observer in tuple(self._observers):
                    call_safely(observer, latest, "an observer")
            finally:
                self._is_telling = False

    def select(self, session_id: str) -> None:
        """Say that the user has switched to this session, which voids transcript reads for the others."""
        self.dispatch(SessionSelected(session_id))

    def observe(self, observer: Callable[[Step], object]) -> Callable[[], None]:
        """Call `observer` with each event applied, in order. It must be quick. Returns a function to stop."""
        self._observers.append(observer)
        return lambda: self._observers.remove(observer)

    def changes(self) -> Changes:
        """Changes from now until `close`. A reader that falls behind gets them merged into one."""
        with self._lock:
            self._readers.add(
                reader := Changes(self._state, self._values, self._projections, closed=self._closed)
            )
        return reader

    def stream(self) -> Stream:
        """The export, and then the patches of each change, with no gap between them."""
        return Stream(self.changes())

    def subscribe(self, callback: Callable[[Change], object]) -> Callable[[], object]:
        """Call `callback` with each change. Returns a function to stop.

        In an event loop it runs in a task of its own, and may be async. Elsewhere it runs in a thread.
        """
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            return _deliver_in_thread(self.changes(), callback)
        task = loop.create_task(_deliver(self.changes(), callback))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return lambda: task.done() or loop.call_soon_threadsafe(task.cancel)

    def checkpoint(self) -> None:
        """Sync the journal to disk, and save the state beside it, so that the next `open` is quick."""
        with self._lock:
            if self._journal is None or self._closed:
                raise ValueError("only an open store with a journal has checkpoints; see Store.open(path)")
            self._journal.sync()
            self._journal.save_checkpoint()

    def close(self) -> None:
        """End every `changes()` once it has delivered what is pending, and close the journal."""
        try:
            while self._before_closing:
                self._before_closing.pop()()
        finally:
            with self._lock:
                was_open, self._closed = not self._closed, True
                for reader in self._readers:
                    reader.close()
                if self._journal and was_open:
                    self._journal.close()


def call_safely(callback: Callable[[Any], object], news: object, who: str) -> object:
    try:
        return callback(news)
    except Exception:
        _log.exception("%s failed", who)
        return None


async def _deliver(changes: Changes, callback: Callable[[Change], object]) -> None:
    async for change in changes:
        if inspect.isawaitable(result := call_safely(callback, change, "a subscriber")):
            try:
                await result
            except Exception:
                _log.exception("a subscriber failed")


def _deliver_in_thread(changes: Changes, callback: Callable[[Change], object]) -> Callable[[], None]:
    if inspect.iscoroutinefunction(callback):
        raise TypeError("an async callback needs a running event loop; subscribe from inside one")
    stopped = threading.Event()

    def deliver() -> None:
        for change in takewhile(lambda _: not stopped.is_set(), changes):
            call_safely(callback, change, "a subscriber")

    def stop() -> None:
        stopped.set()
        changes.close()

    threading.Thread(target=deliver, daemon=True).start()
    return stop
