"""How far a journal has been read, and the cache beside it that saves reading it all again."""

import functools
import hashlib
import zlib
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from types import MappingProxyType
from typing import IO

import attrs
from attrs import Factory, define

from acp_timeline.events import Decoder
from acp_timeline.events.internals import Connection, EventStream, Framer
from acp_timeline.reducer import State, reduce, replay

from .. import events, reducer
from ..files import as_text, draft_of, write_whole
from ..reading import Lines
from . import state_json
from .projecting import Cache, Projections, Values


@define
class Progress:
    """What the first `size` bytes of a journal, in so many `lines`, have led to."""

    state: State = Factory(State)
    connection: Connection = Factory(Connection)
    size: int = 0
    lines: int = 0
    checksum: int = 0
    cache: Cache = Factory(dict)


def checkpoint_of(journal: Path) -> Path:
    return journal.with_name(f"{journal.name}.checkpoint")


def save(journal: Path, progress: Progress, decoder: Decoder) -> None:
    body = state_json.dump(attrs.asdict(progress, recurse=False)).encode()
    write_whole(checkpoint_of(journal), [_seal(body, decoder), b"\n", body], private=True)


def discard(journal: Path) -> None:
    """A checkpoint holds the conversation, so one that no longer fits its journal must not stay."""
    for path in (checkpoint_of(journal), draft_of(checkpoint_of(journal), private=True)):
        if path.is_file():
            path.unlink()


def restore(
    journal: Path, decoder: Decoder, projections: Projections = Projections()
) -> tuple[Progress, Values, int]:
    """All that the journal holds, and the size that a checkpoint covered. `decoder` goes on from there."""
    with journal.open("rb") as file:
        progress = _checkpoint(journal, decoder) or Progress()
        if _checksum(file, progress.size, 0) != (progress.checksum, progress.size):
            progress = Progress()
        values = _values_at(progress, journal, decoder, projections)
        spared, decoder.connection = progress.size, progress.connection
        file.seek(spared)
        with as_text(file, journal) as text:
            lines = Lines(nullcontext(text), [])
            frames = Framer(progress.connection.sessions).frames(lines, progress.lines + 1)
            if values:  # A projection sees each chunk, where `replay` would join them.
                for event in EventStream(frames, decoder):
                    progress.state, values = reduce(progress.state, event), projections.after(values, event)
            else:
                progress.state = replay(EventStream(frames, decoder), progress.state)
        end = file.tell()
        file.seek(spared)
        progress.checksum, _ = _checksum(file, end - spared, progress.checksum)
    progress.size, progress.lines = end, progress.lines + lines.count
    return progress, values, spared


def _values_at(progress: Progress, journal: Path, decoder: Decoder, projections: Projections) -> Values:
    """Those that the checkpoint does not hold are folded from the journal's start."""
    restored = projections.restored(progress.cache)
    progress.cache = {name: progress.cache[name] for name in restored}
    behind: Values = {name: value for name, value in projections.initial.items() if name not in restored}
    if behind and progress.size:
        with journal.open("rb") as file, as_text(file, journal) as text:
            lines = islice(Lines(nullcontext(text), []), progress.lines)
            for event in EventStream(Framer().frames(lines, 1), decoder.fresh()):
                behind = projections.after(behind, event)
    return MappingProxyType({**projections.initial, **behind, **restored})


def _checkpoint(journal: Path, decoder: Decoder) -> Progress | None:
    try:
        seal, _, body = checkpoint_of(journal).read_bytes().partition(b"\n")
    except OSError:
        return None
    is_usable = decoder.fingerprint is not None and seal == _seal(body, decoder)
    return Progress(**state_json.load(body)) if is_usable else None


def _seal(body: bytes, decoder: Decoder) -> bytes:
    """The first line: our code, the user's classes and the body. A checkpoint with another is not used."""
    return f"acp-timeline checkpoint {_code()} {decoder.fingerprint} {len(body)} {zlib.crc32(body)}".encode()


@functools.cache
def _code() -> str:
    """A hash of the source that builds state, since two releases may share a version number."""
    folders = [Path(module.__file__ or "").parent for module in (events, reducer, state_json)]
    sources = (path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:32]


def _checksum(file: IO[bytes], size: int, checksum: int) -> tuple[int, int]:
    """Go on over the next `size` bytes. Also gives how many there were."""
    count = 0
    while block := file.read(min(size - count, 2**20)):
        checksum, count = zlib.crc32(block, checksum), count + len(block)
    return checksum, count
