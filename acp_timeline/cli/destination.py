"""Where a command's result goes: standard output, or a file or folder that is not one of the inputs."""

import gzip
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from ..files import InputError, StrPath, write_whole
from ..reading.folder import find_recordings
from ..reading.recording import files_of


class Destination:
    """Refuses to overwrite `recording` or `others`, or to write inside a folder that is among `others`."""

    def __init__(self, output: str | None, recording: str, others: Iterable[StrPath] = ()) -> None:
        self._output = output
        self.path = Path(output or "").expanduser()
        self._sources: list[os.stat_result] = []
        if not output:
            return
        protected = [path for each in others if (path := Path(each).expanduser()).exists()]
        sources = [*(path.stat() for path in protected), *_recording_stats(recording)]
        target = self.path.resolve()
        is_inside = any(path.is_dir() and target.is_relative_to(path.resolve()) for path in protected)
        if is_inside or (target.is_file() and any(os.path.samestat(target.stat(), s) for s in sources)):
            raise InputError(f"{output}: this is an input, or among them; it will not be overwritten")
        # From here on only the permissions matter, so keep one result for each mode and group.
        self._sources = list({(each.st_mode, each.st_gid): each for each in sources}.values())

    def write(self, parts: Iterable[str], *, zipped: bool = False, private: bool = False) -> None:
        if self._output is None:
            sys.stdout.writelines(parts)
            sys.stdout.flush()
            return
        if names_folder(self._output):
            raise InputError(f"{self._output}: this names a folder, and the result is one file")
        data = (part.encode(errors="replace") for part in parts)
        whole = [gzip.compress(b"".join(data), mtime=0)] if zipped else data
        self.write_file(self._output, whole, private=private)

    def write_file(self, path: StrPath, parts: Iterable[bytes], *, private: bool) -> None:
        """Write a file that only those who can read all the inputs can read."""
        try:
            write_whole(path, parts, private=private, sources=self._sources)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; any earlier file is as it was") from error


def names_folder(output: str | None) -> bool:
    path = os.path.expanduser(output or "")
    return path.endswith(("/", os.sep)) or os.path.isdir(path)


def _recording_stats(recording: str) -> list[os.stat_result]:
    """The `stat` of each recording and, for a folder, of the folders that contain them.

    The folders count because a private folder hides its files, whatever the files' own permissions are.
    """
    if recording == "-":
        return [os.fstat(sys.stdin.fileno())]
    top = Path(recording).expanduser()
    paths = {Path(each).expanduser() for each in files_of(recording)}
    if top.is_dir():
        paths |= {Path(file) for each in find_recordings([top], errors={}) for file in files_of(each)}
        paths |= {folder for path in paths for folder in path.parents if folder.is_relative_to(top)}
    return [path.stat() for path in paths if os.path.exists(path)]
