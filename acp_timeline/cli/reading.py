"""Reading recordings and folders for a command, with progress bars and warnings."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, TypeVar

from acp_timeline.events import Decoder, Event
from acp_timeline.events.decoding.stream import EventStream
from acp_timeline.events.tape_format import MAX_LINE

from ..files import StrPath, open_binary
from ..reading import read, read_frames
from ..reading.folder import Folder, Reader, for_folding, is_folder
from ..reading.groups import Group
from .output import progress, warn

T = TypeVar("T")

_LONG_FILE, _MANY_FILES = 20 * 2**20, 50


def read_with_progress(path: str) -> Iterator[Event]:
    """Like `read`, with a progress bar. A very long line is reported at once, since it may never end."""
    if is_folder(path):
        return read(path)
    decoder = Decoder()

    def report(line: int) -> None:
        warn(f"{path}: line {line} is longer than {MAX_LINE // 2**20} Mi characters; looking for its end")

    return EventStream(read_frames(path, decoder, _with_progress, report), decoder)


@contextmanager
def _with_progress(path: StrPath) -> Iterator[IO[bytes]]:
    with open_binary(path) as file:
        size = os.fstat(file.fileno()).st_size if sys.stderr.isatty() else 0
        if size < _LONG_FILE:
            yield file
        else:
            with progress() as bar:
                yield bar.wrap_file(file, size, description="Reading")  # type: ignore[arg-type]


def open_folder(paths: Sequence[str]) -> Folder:
    """The recordings at these files and folders."""
    folder = Folder.at(paths, lambda files: tracked(files, len(files), "Searching"))
    folder.require_recordings()
    return folder


def groups_with_progress(folder: Folder, reader: Reader = for_folding) -> Iterator[Group]:
    with _counting(folder, reader) as counted:
        yield from folder.groups(counted)


def one_group(folder: Folder, sessions: Sequence[str], reader: Reader = for_folding) -> Group:
    """One group for the id prefixes in `sessions`, or for the whole folder if `sessions` is empty."""
    with _counting(folder, reader) as counted:
        return folder.group_of(sessions, counted) if sessions else folder.whole(counted)


def report_unread(folder: Folder, mask: Callable[[str], str] = str) -> int:
    """After reading, warn about the files that were not used. Returns 2 if any failed, and otherwise 0."""
    folder.require_recordings()
    for error in dict.fromkeys(map(str, folder.errors.values())):
        warn(mask(error))
    if others := sorted(set(folder.passed_over)):
        count = f"{len(others)} files that hold" if len(others) > 1 else "1 file that holds"
        warn(mask(f"passed over {count} no ACP: {others[0]}{', …' * (len(others) > 1)}"))
    return 2 if folder.errors else 0


def _is_long(files: int) -> bool:
    return files >= _MANY_FILES and sys.stderr.isatty()


def tracked(items: Iterable[T], files: int, description: str) -> Iterator[T]:
    """Yield `items`, one for each file. With many files and a terminal, also show a progress bar."""
    if not _is_long(files):
        yield from items
        return
    with progress() as bar:
        yield from bar.track(items, files, description=description)


@contextmanager
def _counting(folder: Folder, reader: Reader) -> Iterator[Reader]:
    """Wrap `reader` so that it advances a progress bar, if there are many files and a terminal."""
    if not _is_long(len(folder.files)):
        yield reader
        return
    with progress() as bar:
        task = bar.add_task("Reading", total=len(folder.files))

        def counted(path: str) -> Iterable[Event]:
            bar.advance(task)
            return reader(path)

        yield counted
