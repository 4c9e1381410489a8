"""`replay --follow`: a thread reads the recording as it grows, and its events are applied to a `Store`."""

import asyncio
import contextlib
import queue
import re
import sys
import threading
import time
from enum import Enum
from typing import TypeAlias

from acp_timeline.events import Decoder, Diagnostic, Event, PromptEnded, SessionOpened
from acp_timeline.events.decoding.stream import EventStream
from acp_timeline.projections import export, patches
from acp_timeline.projections.formats.table import Style
from acp_timeline.projections.safe_text import json_text
from acp_timeline.projections.views.follow import Screen
from acp_timeline.reducer import State

from ..live import Store
from ..openclaw.command import AgentFiles
from ..reading import read_frames
from .choices import named_session
from .output import warn
from .tail import POLL_SECONDS, growing

# Nothing marks the end of some messages, so a message is also printed after this long without a change.
_IDLE_SECONDS = 2


class _Mark(Enum):
    PAUSE = "everything that was written has been read"
    END = "the writer has closed the pipe"


_Inbox: TypeAlias = "queue.Queue[Event | _Mark | Exception]"


def follow(
    recording: str,
    style: Style | None,
    masks: list[re.Pattern[str]] | None,
    files: AgentFiles,
    session: str | None,
) -> None:
    """Print text in this `style`, or patches if `style` is None. `session` is an id or a prefix of one."""
    files.open_transcript()  # Report a wrong path now, not when a turn first needs the transcript.
    inbox: _Inbox = queue.Queue(10_000)
    threading.Thread(target=_read, args=(recording, inbox), daemon=True).start()
    screen = Screen(sys.stdout.write, style, masks, None) if style else None
    asyncio.run(_Follower(recording, screen, files, session).take(inbox))


class _Follower:
    def __init__(self, recording: str, screen: Screen | None, files: AgentFiles, session: str | None) -> None:
        self._recording, self._screen, self._files = recording, screen, files
        self._name = self._session_id = session
        self._store = Store()
        self._has_coordinator = False
        self._shown: State | None = None
        self._next_draw = 0.0
        self._idle_at: float | None = None

    async def take(self, inbox: _Inbox) -> None:
        is_paused = has_news = False
        async with contextlib.AsyncExitStack() as stack:
            while True:
                if inbox.empty():
                    await asyncio.sleep(POLL_SECONDS if is_paused else 0.002)
                    if is_paused:  # The coordinator may have recovered a file in the meantime.
                        self._show()
                    continue
                item = inbox.get()
                is_paused = item is _Mark.PAUSE
                if isinstance(item, Exception):
                    if self._store.state.sessions:
                        self._show(final=True)
                    raise item
                if isinstance(item, Event):
                    if isinstance(item, Diagnostic):
                        warn(f"{self._recording}: line {item.line}: {item.message}")
                    has_news |= isinstance(item, PromptEnded | SessionOpened)
                    self._store.dispatch(item)
                    continue
                self._find_session(must_exist=item is _Mark.END)
                if has_news or item is _Mark.END:
                    await self._look_for_files(stack)
                has_news = False
                self._show(final=item is _Mark.END)
                if item is _Mark.END:
                    return

    def _find_session(self, *, must_exist: bool) -> None:
        """Resolve `--session` to a full id. The session may not have started yet, unless `must_exist`."""
        state, name = self._store.state, self._name
        if name is None or (self._session_id != name and not state.session(name)):
            return
        if must_exist or any(each.id.startswith(name) for each in state.sessions):
            self._session_id = named_session(state, name, self._recording).id

    def _show(self, *, final: bool = False) -> None:
        state, start = self._store.state, time.monotonic()
        is_idle = state is self._shown and self._idle_at is not None and start >= self._idle_at
        if not (final or is_idle or (state is not self._shown and start >= self._next_draw)):
            return
        if self._screen:
            self._screen.session_id = self._session_id
            self._screen.show(state, idle=is_idle, final=final)
        else:
            _print_patch(self._shown, state)
        sys.stdout.flush()
        # Drawing a long turn is slow. Pause afterwards, so that drawing takes at most 25% of the time.
        end = time.monotonic()
        self._shown, self._next_draw = state, end + 3 * (end - start)
        self._idle_at = None if is_idle else end + _IDLE_SECONDS

    async def _look_for_files(self, stack: contextlib.AsyncExitStack) -> None:
        """Add the files that `replay` would find now. The coordinator waits for those that come later."""
        for event in self._files.current_events(self._store.state, self._session_id):
            self._store.dispatch(event)
        if not self._has_coordinator and (coordinator := self._files.coordinator(self._store)):
            self._has_coordinator = True
            await stack.enter_async_context(coordinator)


def _print_patch(old: State | None, new: State) -> None:
    if old is None:
        print(json_text(export(State()), compact=True))
    if operations := patches(old or State(), new):
        print(json_text(operations, compact=True))


def _read(recording: str, inbox: _Inbox) -> None:
    decoder = Decoder()
    try:
        frames = read_frames(recording, decoder, lambda path: growing(path, lambda: inbox.put(_Mark.PAUSE)))
        for event in EventStream(frames, decoder):
            inbox.put(event)
        inbox.put(_Mark.END)
    except Exception as error:
        inbox.put(error)
