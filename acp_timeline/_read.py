"""A recording's file into events."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import chain
from typing import IO

from acp_timeline.events import Decoder, Diagnostic, Event, Handshake, Request, SessionEvent
from acp_timeline.events._fast import EventStream
from acp_timeline.events._recording import line_events
from acp_timeline.events._scan import MAX_LINE

from ._files import InputError, StrPath, as_text, open_binary


def read(path: StrPath, *, decoder: Decoder | None = None) -> Iterator[Event]:
    """The events of a recording, read as they are asked for. `-` is standard input.

    Raises `InputError` if the file cannot be opened or, at its end, if it held no ACP.
    """
    return read_opened(lambda: open_binary(path), path, decoder)


def read_opened(
    opener: Callable[[], AbstractContextManager[IO[bytes]]], name: StrPath, decoder: Decoder | None = None
) -> Iterator[Event]:
    return EventStream(lambda join: _events(opener(), name, decoder or Decoder(), join))


def _events(
    opened: AbstractContextManager[IO[bytes]], name: StrPath, decoder: Decoder, join: bool
) -> Iterator[Event]:
    with opened as file, as_text(file, name) as text:
        if not text.buffer.peek(1):  # type: ignore[attr-defined]
            raise InputError(f"{name}: no ACP messages found (it is empty)")
        damage: list[Diagnostic] = []
        events = line_events(lines_of(text, damage), decoder, join)
        fault: Diagnostic | None = None
        for event in chain(events, damage):
            yield event
            if _is_acp(event):
                yield from events
                yield from damage
                return
            if isinstance(event, Diagnostic):
                fault = fault or event
    cause = f"line {fault.line}: {fault.message}" if fault else "expected JSON-RPC such as session/update"
    raise InputError(f"{name}: no ACP messages found ({cause})")


def lines_of(text: IO[str], damage: list[Diagnostic]) -> Iterator[str]:
    """Lines, of which one past the limit is cut there. If the file breaks off, `damage` says where."""
    readline, count = text.readline, 0
    try:
        while line := readline(MAX_LINE + 1):
            if len(line) > MAX_LINE and line[-1] != "\n":
                while (rest := readline(2**20)) and rest[-1] != "\n":
                    pass
            count += 1
            yield line
    except (EOFError, zlib.error, UnicodeError) as error:
        damage.append(
            Diagnostic("cut-file", f"the file cannot be read from here on: {error}", line=count + 1)
        )


def _is_acp(event: Event) -> bool:
    """MCP and LSP are JSON-RPC too, and have an `initialize` of their own."""
    if isinstance(event, Request):
        return not event.extension and event.method.startswith(("session/", "fs/", "terminal/"))
    return isinstance(event, SessionEvent) or (
        isinstance(event, Handshake) and event.protocol_version is not None
    )
