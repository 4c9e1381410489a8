"""Reads a recording, or a folder of them, as events."""

import os
from collections.abc import Iterator

from acp_timeline.events import Decoder, Event
from acp_timeline.events.decoding.stream import EventStream

from ..files import StrPath
from .folder import Folder, is_folder
from .recording import files_of, messages_of, read_frames, read_messages

__all__ = ["files_of", "messages_of", "read", "read_frames", "read_messages"]


def read(path: StrPath, *, decoder: Decoder | None = None) -> Iterator[Event]:
    """The events of a recording, read lazily. `-` is standard input.

    A folder gives the events of all its recordings as one history, in order of time.
    Raises `InputError` if a file cannot be opened or, at the end, if no ACP was found.
    """
    if is_folder(path):
        return _read_folder(path, decoder or Decoder())
    # Reading ahead could block on a pipe, and would move a caller's own decoder past the current event.
    read_ahead = decoder is None and path != "-" and os.path.isfile(path)
    decoder = decoder or Decoder()
    return EventStream(read_frames(path, decoder), decoder, read_ahead=read_ahead)


def _read_folder(path: StrPath, decoder: Decoder) -> Iterator[Event]:
    folder = Folder.at([path])
    group = folder.whole(lambda file: read(file, decoder=decoder.fresh()))
    for error in folder.errors.values():
        raise error
    folder.require_recordings()
    yield from group.events
