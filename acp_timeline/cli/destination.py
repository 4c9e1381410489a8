"""Where a command's result goes: to standard output, or whole into a file that is no input."""

import gzip
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from ..files import InputError, StrPath, write_whole
from ..reading import files_of


class Destination:
    """`others` are further inputs: files, or folders in which nothing may be written."""

    def __init__(self, output: str | None, recording: str, others: Iterable[StrPath] = ()) -> None:
        self._output = output
        named = (*others, *(files_of(recording) if recording != "-" else ())) if output else ()
        paths = [path for each in named if (path := Path(each).expanduser()).exists()]
        self._sources = [path.stat() for path in paths]
        self._sources += [os.fstat(sys.stdin.fileno())] if output and recording == "-" else []
        target = Path(output or "").expanduser().resolve()
        is_inside = any(path.is_dir() and target.is_relative_to(path.resolve()) for path in paths)
        if is_inside or (target.is_file() and any(os.path.samestat(target.stat(), s) for s in self._sources)):
            raise InputError(f"{output}: this is an input, or among them; it will not be overwritten")

    def write(self, parts: Iterable[str], *, zipped: bool = False, private: bool = False) -> None:
        """The file is no more readable than the inputs."""
        if self._output is None:
            sys.stdout.writelines(parts)
            sys.stdout.flush()
            return
        try:
            data = (part.encode(errors="replace") for part in parts)
            whole = [gzip.compress(b"".join(data), mtime=0)] if zipped else data
            write_whole(self._output, whole, private=private, sources=self._sources)
        except OSError as error:
            raise InputError(f"{self._output}: {error.strerror}; any earlier file is as it was") from error
