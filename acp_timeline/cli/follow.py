"""`replay --follow`: a thread reads the recording as it grows, and a store takes its events."""

import asyncio
import contextlib
import queue
import re
import sys
import threading
from enum import Enum
from typing import TypeAlias

from acp_timeline.events import Decoder, Diagnostic, Event, PromptEnded, SessionOpened
from acp_timeline.events.internals import EventStream
from acp_timeline.projections import export, patches
from acp_timeline.projections.safe_text import json_text
from acp_timeline.projections.views.following.screen import Screen
from acp_timeline.reducer import State

from ..files import InputError
from ..live import OpenClawCoordinator, Store
from ..openclaw.source import open_source
from ..reading import read_frames
from .attachments import Disk, Transcript
from .output import warn
from .recovering import check_files, recovered, report
from .tail import POLL_SECONDS, growing


class _Mark(Enum):
    PAUSE = "all that has been written is read"
    END = "the writer has gone"


_Inbox: TypeAlias = "queue.Queue[Event | _Mark | Exception]"


class PatchPrinter:
    def __init__(self) -> None:
        self._state: State | None = None

    def show(self, state: State, *, final: bool = False) -> None:
        if self._state is None:
            print(json_text(export(State()), compact=True))
        if state is not self._state and (operations := patches(self._state or State(), state)):
            print(json_text(operations, compact=True))
        self._state = state

    def end_line(self) -> None:
        """Nothing to do: it only prints whole lines."""


class Follower:
    def __init__(
        self,
        screen: Screen | PatchPrinter,
        transcript: Transcript | None,
        disk: Disk | None,
        masks: list[re.Pattern[str]] | None,
    ) -> None:
        self._screen, self._transcript, self._disk, self._masks = screen, transcript, disk, masks
        self._store = Store()
        self._coordinator: OpenClawCoordinator | None = None
        self._told: set[str] = set()

    def follow(self, recording: str) -> None:
        if self._transcript:
            open_source(self._transcript.path)  # Report a wrong path now, and not at the first file.
        inbox: _Inbox = queue.Queue(10_000)
        threading.Thread(target=_read, args=(recording, inbox), daemon=True).start()
        try:
            asyncio.run(self._take(recording, inbox))
        finally:
            self._screen.end_line()

    async def _take(self, recording: str, inbox: _Inbox) -> None:
        is_paused = has_news = False
        async with contextlib.AsyncExitStack() as stack:
            while True:
                if inbox.empty():
                    await asyncio.sleep(POLL_SECONDS if is_paused else 0.002)
                    if is_paused:  # The coordinator may have found something.
                        self._show()
                    continue
                item = inbox.get()
                is_paused = item is _Mark.PAUSE
                if isinstance(item, Exception):
                    raise item
                if isinstance(item, Event):
                    if isinstance(item, Diagnostic):
                        warn(f"{recording}: line {item.line}: {item.message}")
                    has_news |= isinstance(item, PromptEnded | SessionOpened)
                    self._store.dispatch(item)
                    continue
                if has_news or item is _Mark.END:
                    await self._look_for_files(stack)
                has_news = False
                self._show(final=item is _Mark.END)
                if item is _Mark.END:
                    return

    def _show(self, *, final: bool = False) -> None:
        self._screen.show(self._store.state, final=final)
        sys.stdout.flush()

    async def _look_for_files(self, stack: contextlib.AsyncExitStack) -> None:
        """What `replay` would find now. The coordinator then waits for those that are stored late."""
        store, transcript, disk = self._store, self._transcript, self._disk
        if transcript and (transcript.session_id is None or store.state.session(transcript.session_id)):
            try:
                recovery, notes = recovered(store.state, transcript, self._masks)
                events = [each.supplement for each in recovery.decisions if each.supplement]
            except InputError as error:  # The session may not be stored yet.
                events, notes = [], [f"acp-timeline: {error}"]
            report([note for note in notes if note not in self._told])
            self._told.update(notes)
            for event in events:
                store.dispatch(event)
        for answer in check_files(store.state, disk) if disk else ():
            store.dispatch(answer)
        if transcript and self._coordinator is None:
            self._coordinator = OpenClawCoordinator(
                store, transcript.path, folders=disk.folders if disk else None
            )
            await stack.enter_async_context(self._coordinator)


def _read(recording: str, inbox: _Inbox) -> None:
    decoder = Decoder()
    try:
        frames = read_frames(recording, decoder, lambda path: growing(path, lambda: inbox.put(_Mark.PAUSE)))
        for event in EventStream(frames, decoder):
            inbox.put(event)
        inbox.put(_Mark.END)
    except Exception as error:
        inbox.put(error)
