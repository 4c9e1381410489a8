"""What a store tells its readers."""

import asyncio
from collections.abc import AsyncIterator

from attrs import field, frozen

from acp_timeline.projections.document.export import Data
from acp_timeline.projections.document.patches import patches
from acp_timeline.reducer import State, Step


@frozen
class Change:
    """The newest state, with the ids of the turns that changed since the last `Change`, by session.

    A session in `replaced` was loaded: forget its earlier turns.
    """

    state: State
    turn_ids: dict[str, tuple[str, ...]]
    replaced: frozenset[str]
    _previous: State = field(default=State(), eq=False, repr=False)

    @property
    def operations(self) -> list[Data]:
        """The patches from this reader's last `Change`, or from the state at which it began to read."""
        return patches(self._previous, self.state)


class Changes(AsyncIterator[Change]):
    """One reader's changes. Those that it has not yet taken are merged into one."""

    def __init__(self, state: State, *, closed: bool) -> None:
        self._delivered = self._latest = state
        self._closed, self._pending, self._ready = closed, False, asyncio.Event()
        self._turn_ids: dict[str, dict[str, None]] = {}
        self._replaced: set[str] = set()

    def add(self, step: Step) -> None:
        self._latest = step.state
        session = None if step.session_id is None else step.state.session(step.session_id)
        if session and session.loading and not step.turn_ids:
            return  # A load is published when it is over, as one change.
        if step.session_id is not None:
            if step.replaced:
                self._replaced.add(step.session_id)
                self._turn_ids.pop(step.session_id, None)
            self._turn_ids.setdefault(step.session_id, {}).update(dict.fromkeys(step.turn_ids))
        self._pending = True
        self._ready.set()

    def close(self) -> None:
        # A load that never ended is delivered now.
        self._closed, self._pending = True, self._pending or self._latest is not self._delivered
        self._ready.set()

    async def __anext__(self) -> Change:
        while not self._pending:
            if self._closed:
                raise StopAsyncIteration
            self._ready.clear()
            await self._ready.wait()
        turn_ids = {session: tuple(ids) for session, ids in self._turn_ids.items()}
        change = Change(self._latest, turn_ids, frozenset(self._replaced), self._delivered)
        self._delivered, self._pending, self._turn_ids, self._replaced = self._latest, False, {}, set()
        return change
