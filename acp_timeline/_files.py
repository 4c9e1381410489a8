"""Opening the user's files."""

import gzip
import io
import json
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

StrPath: TypeAlias = str | os.PathLike[str]

GZIP_MAGIC = b"\x1f\x8b"


class InputError(Exception):
    """A file cannot be used. The message names it and the cause, in one line."""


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
def as_text(file: IO[bytes], name: StrPath) -> Iterator[IO[str]]:
    """The text of a JSON file, gzipped or not. Bytes that do not decode become lone surrogates."""
    try:
        stream: Any = file if hasattr(file, "peek") else io.BufferedReader(file)
        if stream.peek(2).startswith(GZIP_MAGIC):
            stream = gzip.GzipFile(fileobj=stream)
        text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), "surrogateescape")
        try:
            yield text
        finally:
            text.detach()
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise InputError(f"{name}: {error}") from error
