"""Where a command's result goes: to standard output, or whole into a file that is no input."""

import gzip
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from ..files import InputError, StrPath, write_whole
from ..reading import files_of


def write(output: str | None, parts: Iterable[str], *, zipped: bool = False) -> None:
    if output is None:
        sys.stdout.writelines(parts)
        sys.stdout.flush()
        return
    try:
        data = (part.encode(errors="replace") for part in parts)
        write_whole(output, [gzip.compress(b"".join(data), mtime=0)] if zipped else data)
    except OSError as error:
        raise InputError(f"{output}: {error.strerror}; any earlier file is as it was") from error


def refuse_inputs(output: str | None, recording: str, others: Iterable[StrPath] = ()) -> None:
    """`others` are files, or folders in which nothing may be written."""
    if output is None:
        return
    target = Path(output).expanduser()
    paths = [
        Path(each).expanduser() for each in (*others, *(files_of(recording) if recording != "-" else ()))
    ]
    is_inside = any(path.is_dir() and target.resolve().is_relative_to(path.resolve()) for path in paths)
    inputs = [path.stat() for path in paths if path.is_file()]
    inputs += [os.fstat(sys.stdin.fileno())] if recording == "-" else []
    if is_inside or (target.is_file() and any(os.path.samestat(target.stat(), each) for each in inputs)):
        raise InputError(f"{output}: this is an input, or among them; it will not be overwritten")
