"""How a store's readers get its changes, as `Change` objects or as patches."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future

from attrs import field, frozen

from acp_timeline.events import Event, ExtraFields, LoadStarted, Update
from acp_timeline.projections.document.export import export
from acp_timeline.projections.document.patches import data_patches, patches
from acp_timeline.projections.document.types import Data
from acp_timeline.reducer import State
from acp_timeline.reducer.history.reloads import is_loading
from acp_timeline.reducer.stepping import changed_turns

from .projecting import Projections, Snapshot, Values


@frozen
class Change:
    """The newest `state` and `values`. `turn_ids` lists, by session, the turns that have changed."""

    state: State
    turn_ids: dict[str, tuple[str, ...]]
    values: Values = Projections().initial
    _previous: Snapshot = field(default=Snapshot(), eq=False, repr=False)
    _projections: Projections = field(default=Projections(), eq=False, repr=False)

    @property
    def operations(self) -> list[Data]:
        """The patches from this reader's last `Change`, or from the state at which it began to read."""
        before, operations = self._previous.values, patches(self._previous.state, self.state)
        if before is not self.values:
            names = [name for name in self.values if self.values[name] is not before[name]]
            old, new = (self._projections.data(each, names) for each in (before, self.values))
            operations += data_patches(old, new, "/projections")
        return operations


class Changes(Iterator[Change], AsyncIterator[Change]):
    """One reader's changes, for `for` or `async for`. Changes that wait to be read are merged into one."""

    def __init__(self, start: Snapshot, projections: Projections, *, closed: bool) -> None:
        self._delivered = self._latest = start
        self._projections, self._closed, self._pending = projections, closed, False
        self._lock = threading.Lock()
        # Any thread can complete these futures, and both a thread and an event loop can wait for one.
        self._waiting: list[Future[None]] = []

    def add(self, event: Event, latest: Snapshot) -> None:
        with self._lock:
            self._latest = latest
            if _is_part_of_a_reload(event, latest.state):
                return  # A reload is published as one change, when it is over.
            self._pending = True
            self._wake()

    def close(self) -> None:
        with self._lock:
            # If a reload never ended, its changes were held back. Deliver them now.
            self._closed, self._pending = True, self._pending or self._latest is not self._delivered
            self._wake()

    def export(self) -> Data:
        """Export the newest state and the projections that have a `type`. Later changes start from here."""
        with self._lock:
            now = self._delivered = self._latest
            self._pending = False
        typed = self._projections.data(now.values, now.values)
        return {**export(now.state), **({"projections": typed} if typed else {})}

    def _wake(self) -> None:
        while self._waiting:
            if (waiter := self._waiting.pop()).set_running_or_notify_cancel():
                waiter.set_result(None)

    def __next__(self) -> Change:
        while isinstance(taken := self._take(), Future):
            taken.result()
        if taken is None:
            raise StopIteration
        return taken

    async def __anext__(self) -> Change:
        while isinstance(taken := self._take(), Future):
            await asyncio.wrap_future(taken)
        if taken is None:
            raise StopAsyncIteration
        return taken

    def _take(self) -> "Change | Future[None] | None":
        """Return the pending change, or a future to wait for, or None if the store is closed."""
        with self._lock:
            if self._pending:
                old, new = self._delivered, self._latest
                self._delivered, self._pending = new, False
                return Change(
                    new.state, changed_turns(old.state, new.state), new.values, old, self._projections
                )
            if self._closed:
                return None
            self._waiting = [*(each for each in self._waiting if not each.cancelled()), Future()]
            return self._waiting[-1]


def _is_part_of_a_reload(event: Event, state: State) -> bool:
    return isinstance(event, Update | ExtraFields | LoadStarted) and is_loading(state, event.session_id)


class Stream(Iterator[Data | list[Data]], AsyncIterator[Data | list[Data]]):
    """The export, and then the patches of each change, for `for` or `async for`."""

    def __init__(self, changes: Changes) -> None:
        self._changes, self._has_begun = changes, False

    def __next__(self) -> Data | list[Data]:
        if not self._has_begun:
            return self._begin()
        while not (operations := next(self._changes).operations):
            pass
        return operations

    async def __anext__(self) -> Data | list[Data]:
        if not self._has_begun:
            return self._begin()
        while not (operations := (await anext(self._changes)).operations):
            pass
        return operations

    def _begin(self) -> Data:
        self._has_begun = True
        return self._changes.export()
