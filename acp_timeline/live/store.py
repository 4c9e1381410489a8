"""The `Store`: the current state of a live connection, with its observers and subscribers."""

import asyncio
import inspect
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import takewhile
from typing import Any, Self
from weakref import WeakSet

from acp_timeline.events import Decoder, Disconnected, Event, SessionSelected
from acp_timeline.events.decoding.notes import note_of
from acp_timeline.events.json_values import dig_text
from acp_timeline.events.tape_format import DISCONNECTED, NOTE_PREFIX, note
from acp_timeline.framework import Projection, Side
from acp_timeline.reducer import State, Step

from ..files import StrPath
from .changes import Change, Changes, Stream
from .journal import Journal
from .projecting import Projections, Snapshot, Values

_log = logging.getLogger("acp_timeline")


class Store:
    """A store can be used from any thread. Feeding it never waits for a subscriber."""

    def __init__(
        self,
        state: State = State(),
        *,
        decoder: Decoder | None = None,
        projections: Mapping[str, Projection[Any]] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._projections = Projections(projections)
        self._now = Snapshot(state, self._projections.initial)
        self._decoder = decoder or Decoder()
        self._clock = clock
        self._journal: Journal | None = None
        self._observers: list[Callable[[Step], object]] = []
        self._unobserved: deque[Step] = deque()
        self._readers: WeakSet[Changes] = WeakSet()
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = self._is_notifying = self._is_connected = self._agent_survives = False
        self._lock = threading.RLock()

    @classmethod
    def open(
        cls,
        path: StrPath,
        *,
        decoder: Decoder | None = None,
        projections: Mapping[str, Projection[Any]] | None = None,
        clock: Callable[[], float] = time.time,
        agent_survives: bool = False,
    ) -> Self:
        """Restore a store from the journal at `path`, and append each new message to that file.

        If the last program to write the journal crashed, its agent is taken to be gone, as by `disconnect`.
        Pass `agent_survives=True` if you go on with the same connection after a crash.

        Raises `InputError` if the file cannot be used, or another store has it open.
        """
        store = cls(decoder=decoder, projections=projections, clock=clock)
        store._journal = Journal(path, store._decoder, store._projections)
        store._now, store._agent_survives = store._journal.snapshot, agent_survives
        if store._journal.writer_crashed and not agent_survives:
            store.disconnect()
        return store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        """An exception that leaves the block counts as a crash; see `open`."""
        if error_type and self._journal and self._is_connected and not (self._closed or self._agent_survives):
            self.disconnect()
        self.close()

    @property
    def closed(self) -> bool:
        return self._closed

    @property
    def state(self) -> State:
        return self._now.state

    @property
    def values(self) -> Values:
        """Each projection's current value, by its name."""
        return self._now.values

    def feed(self, message: Any, sender: Side | None = None) -> None:
        """Apply one wire message. If the journal cannot be written, raise `OSError` and change nothing."""
        if isinstance(message, Event):
            raise TypeError("feed takes a wire message; use dispatch for an event")
        members = message if isinstance(message, list) else [message]
        # The decoder trusts `_acp_timeline/` notifications with no sender, so mark these as the agent's.
        is_forged = sender is None and any(
            (dig_text(each, "method") or "").startswith(NOTE_PREFIX) for each in members
        )
        self._accept(message, "agent" if is_forged else sender)
        self._is_connected = True

    def _accept(self, message: Any, sender: Side | None) -> None:
        with self._lock:
            if self._journal is None:
                self._apply(self._decoder.feed(message, sender=sender, time=self._clock()))
            elif self._closed:
                raise ValueError("the store is closed, so its journal takes no more messages")
            else:
                self._apply(self._journal.append(message, sender, self._clock()), self._journal)
        self._notify_observers()

    def dispatch(self, event: Event) -> None:
        """Apply an event of your own. The journal keeps it if the decoder's `events` names its class."""
        for name, cls in self._decoder.own_events.items():
            if type(event) is cls:
                return self._accept(note_of(name, event), None)
        with self._lock:
            self._apply([event])
        return self._notify_observers()

    def disconnect(self) -> None:
        """Record that the other side is gone. Its running turns are cut off, and its open requests end."""
        self._is_connected = False
        try:
            self._accept(note(DISCONNECTED), None)
        except OSError as error:  # The other side is gone whether or not the journal can record that.
            _log.warning("the lost connection is not in the journal: %s", error)
            self.dispatch(Disconnected())

    def _apply(self, events: Iterable[Event], journal: Journal | None = None) -> None:
        for event in events:
            before = self._now
            self._now = after = self._projections.advance(before, event)
            if journal:
                journal.advance(before, after, event)
            if self._readers and after is not before:
                for reader in self._readers:
                    reader.add(event, after)
            if self._observers:
                self._unobserved.append(Step(event, after.state, before.state))

    def _notify_observers(self) -> None:
        """Call the observers without holding the lock. Only one thread does so at a time, to keep order."""
        while self._unobserved:
            with self._lock:
                if self._is_notifying or not self._unobserved:
                    return
                self._is_notifying, latest = True, self._unobserved.popleft()
            try:
                for observer in tuple(self._observers):
                    with errors_logged("an observer"):
                        observer(latest)
            finally:
                self._is_notifying = False

    def select(self, session_id: str) -> None:
        """Record that the user switched to this session. Transcript reads for other sessions are dropped."""
        self.dispatch(SessionSelected(session_id))

    def observe(self, observer: Callable[[Step], object]) -> Callable[[], None]:
        """Call `observer` with each event applied, in order. It must be quick. Returns a function to stop."""
        self._observers.append(observer)
        return lambda: self._observers.remove(observer)

    def changes(self) -> Changes:
        """Changes from now until `close`. A reader that falls behind gets them merged into one."""
        with self._lock:
            self._readers.add(reader := Changes(self._now, self._projections, closed=self._closed))
        return reader

    def stream(self) -> Stream:
        """The export, and then the patches of each change, with no change missed in between."""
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
        with self._lock:
            was_open, self._closed = not self._closed, True
            for reader in self._readers:
                reader.close()
            if self._journal and was_open:
                self._journal.close()


@contextmanager
def errors_logged(culprit: str) -> Iterator[None]:
    try:
        yield
    except Exception:
        _log.exception("%s failed", culprit)


async def _deliver(changes: Changes, callback: Callable[[Change], object]) -> None:
    async for change in changes:
        with errors_logged("a subscriber"):
            if inspect.isawaitable(result := callback(change)):
                await result


def _deliver_in_thread(changes: Changes, callback: Callable[[Change], object]) -> Callable[[], None]:
    if inspect.iscoroutinefunction(callback):
        raise TypeError("an async callback needs a running event loop; subscribe from inside one")
    stopped = threading.Event()

    def deliver() -> None:
        for change in takewhile(lambda _: not stopped.is_set(), changes):
            with errors_logged("a subscriber"):
                callback(change)

    def stop() -> None:
        stopped.set()
        changes.close()

    threading.Thread(target=deliver, daemon=True).start()
    return stop
