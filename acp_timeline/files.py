"""Reading and writing the user's files."""

import io
import json
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

from .compression import unpacked

StrPath: TypeAlias = str | os.PathLike[str]


class InputError(Exception):
    """A file, option or command that the user gave cannot be used. The message says why, in one line."""


@contextmanager
def open_binary(path: StrPath) -> Iterator[IO[bytes]]:
    """`-` is standard input."""
    with ExitStack() as stack:
        try:
            file = (
                sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).expanduser().open("rb"))
            )
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        yield file


@contextmanager
def as_text(
    file: IO[bytes], name: StrPath, on_damage: Callable[[Exception], object] | None = None
) -> Iterator[IO[str]]:
    """The text of a JSON file, compressed or not. Bytes that do not decode become lone surrogates.

    With `on_damage`, a damaged compressed file ends where the damage is.
    """
    try:
        stream: Any = unpacked(file if hasattr(file, "peek") else io.BufferedReader(file), on_damage)
        text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), "surrogateescape")
        try:
            yield text
        finally:
            text.detach()
    except (OSError, UnicodeError) as error:
        raise InputError(f"{name}: {error}") from error


def write_whole(
    path: StrPath, parts: Iterable[bytes], *, private: bool = False, sources: Iterable[os.stat_result] = ()
) -> None:
    """Write to a temporary file, and then rename it to `path`. A device or pipe is written directly.

    Only users who can read all of `sources` can read the file. With `private`, only its owner can.
    """
    given = Path(path).expanduser()
    if given.exists() and not given.is_file():
        with given.open("wb") as file:
            file.writelines(parts)
        return
    target = given.resolve()
    draft = draft_of(target, private=private)
    try:
        draft.unlink(missing_ok=True)
        draft.touch(0o600 if private else 0o666, exist_ok=False)  # The system applies the umask.
        fresh = draft.stat()
        mode = stat.S_IMODE((target.stat() if target.exists() and not private else fresh).st_mode)
        for source in sources:
            mode &= 0o700 | _readers(source, fresh.st_gid)
        draft.unlink()  # Someone may have opened the empty draft, so the data goes into a new file.
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def draft_of(target: Path, *, private: bool) -> Path:
    """The path of the temporary file that `write_whole` uses for `target`.

    A private file has only one writer, so the name is fixed, and repeated crashes leave only one such file.
    """
    return target.with_name(f".{target.name[:200]}.{'' if private else os.getpid()}part")


def _readers(source: os.stat_result, group: int) -> int:
    """The group and other permission bits that a file of `group` may have without exposing `source`."""
    if source.st_mode & stat.S_IROTH:
        return 0o077
    return 0o070 if source.st_mode & stat.S_IRGRP and source.st_gid == group else 0
