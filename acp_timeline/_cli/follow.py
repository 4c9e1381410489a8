"""`replay --follow`: a thread reads the recording as it grows, and a store takes its events."""

import asyncio
import queue
import re
import threading
import time
from contextlib import AsyncExitStack
from enum import Enum

from acp_timeline.events import Decoder, Diagnostic, Event
from acp_timeline.events._decoding.stream import EventStream
from acp_timeline.reducer._record import changed

from .._read import read_frames
from ..live import OpenClawCoordinator, Store
from .attachments import Disk, Transcript, check_files, supplements
from .output import warn
from .screen import PatchPrinter, Screen
from .tail import POLL_SECONDS, growing


class _Mark(Enum):
    PAUSE = "all that has been written is read"
    END = "the writer has gone"


def follow(
    recording: str,
    screen: Screen | PatchPrinter,
    transcript: Transcript | None,
    disk: Disk | None,
    masks: list[re.Pattern[str]] | None,
) -> None:
    inbox: queue.Queue[Event | _Mark | BaseException] = queue.Queue(10_000)
    threading.Thread(target=_read, args=(recording, inbox), daemon=True).start()

    async def show() -> None:
        store, is_live, is_paused = Store(), False, False
        async with AsyncExitStack() as stack:
            while True:
                if inbox.empty():
                    if is_paused:
                        screen.show(store.state)
                    await asyncio.sleep(POLL_SECONDS if is_paused else 0.002)
                    continue
                item = inbox.get()
                is_paused = item is _Mark.PAUSE
                if isinstance(item, BaseException):
                    raise item
                if isinstance(item, Event):
                    if isinstance(item, Diagnostic):
                        warn(f"{recording}: line {item.line}: {item.message}")
                    # The coordinator tells a new prompt from its older twin by its time.
                    store.dispatch(changed(item, time=time.time()) if is_live and item.time is None else item)
                    continue
                # The coordinator sees only what comes after it, and has no time left at the end.
                if transcript and (item is _Mark.END or not is_live):
                    _recover(store, transcript, disk, masks)
                if item is _Mark.END:
                    return screen.show(store.state, final=True)
                if transcript and not is_live:
                    folders, is_live = disk.folders if disk else None, True
                    await stack.enter_async_context(
                        OpenClawCoordinator(store, transcript.path, folders=folders)
                    )
                screen.show(store.state)

    try:
        asyncio.run(show())
    finally:
        screen.end_line()


def _recover(
    store: Store, transcript: Transcript, disk: Disk | None, masks: list[re.Pattern[str]] | None
) -> None:
    if transcript.session_id is None or store.state.session(transcript.session_id):
        for event in supplements(store.state, transcript, masks):
            store.dispatch(event)
    for event in check_files(store.state, disk) if disk else ():
        store.dispatch(event)


def _read(recording: str, inbox: "queue.Queue[Event | _Mark | BaseException]") -> None:
    decoder = Decoder()
    try:
        frames = read_frames(recording, decoder, lambda path: growing(path, lambda: inbox.put(_Mark.PAUSE)))
        for event in EventStream(frames, decoder):
            inbox.put(event)
        inbox.put(_Mark.END)
    except BaseException as error:
        inbox.put(error)
