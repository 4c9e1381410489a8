"""Reads compressed files, which are recognised by their first bytes.

We do not use `xopen`, because its gzip reader loses the last good lines of a truncated or damaged file.
"""

import importlib
import io
import sys
from collections.abc import Callable
from typing import IO, Any

ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
# For each format's magic bytes, the module whose `open` reads that format.
_MODULES = {
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\xfd7zXZ\x00": "lzma",
    b"\x28\xb5\x2f\xfd": ZSTD,
}
MAGIC = tuple(_MODULES)
ENDINGS = (".gz", ".bz2", ".xz", ".zst")


def unpacked(stream: Any, on_damage: Callable[[Exception], object] | None) -> IO[bytes]:
    """With `on_damage`, a damaged file ends where the damage is. Without it, damage raises `OSError`."""
    start = stream.peek(6)
    if start.startswith(b"PK\x03\x04"):
        raise OSError("it is a zip archive; unpack it, and name the recording or its folder")
    for magic, module in _MODULES.items():
        if start.startswith(magic):
            return io.BufferedReader(_Unpacked(importlib.import_module(module).open(stream), on_damage))
    plain: IO[bytes] = stream
    return plain


class _Unpacked(io.RawIOBase):
    def __init__(self, file: io.BufferedIOBase, on_damage: Callable[[Exception], object] | None) -> None:
        self._file, self._on_damage, self._ended = file, on_damage, False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return 0 if self._ended else self._file.readinto1(buffer)
        except MemoryError:
            raise
        except Exception as error:  # Each module has errors of its own, with no common base.
            if self._on_damage is None:
                raise OSError(str(error)) from error
            self._ended = True
            self._on_damage(error)
            return 0
