"""Restores a journal's state, and keeps the checkpoint that makes this fast.

A checkpoint is a cache beside the journal. Its first line identifies the code and the decoder that wrote it.
The rest is the state after the journal's first bytes, with a checksum of those bytes. If any of this does
not match, the journal is read from its start.
"""

import functools
import hashlib
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from types import MappingProxyType
from typing import IO

from attrs import Factory, define

from acp_timeline.events import Decoder, Event
from acp_timeline.events.decoding.stream import EventStream
from acp_timeline.events.framing.lines import Framer
from acp_timeline.reducer import State, replay

from .. import events, reducer
from ..files import as_text, draft_of, write_whole
from ..reading.recording import Lines
from . import state_json
from .projecting import Projections, SavedValues, Snapshot, Values


@define
class Position:
    """How much of a journal has been read or written, and what its checkpoint covers."""

    size: int = 0
    lines: int = 0
    checksum: int = 0
    saved_size: int = 0
    saved_values: SavedValues = Factory(dict)


def checkpoint_of(journal: Path) -> Path:
    return journal.with_name(f"{journal.name}.checkpoint")


def save(journal: Path, state: State, values: SavedValues, position: Position, decoder: Decoder) -> None:
    contents = (state, values, decoder.connection, position.size, position.lines, position.checksum)
    body = state_json.dump(contents).encode()
    write_whole(checkpoint_of(journal), [_header(body, decoder), b"\n", body], private=True)
    position.saved_size, position.saved_values = position.size, values


def discard(journal: Path) -> None:
    """A checkpoint contains the conversation, so it must not outlive the journal that it was made from."""
    for path in (checkpoint_of(journal), draft_of(checkpoint_of(journal), private=True)):
        if path.is_file():
            path.unlink()


def restore(
    journal: Path, decoder: Decoder, projections: Projections = Projections()
) -> tuple[Snapshot, Position]:
    """Read the journal to its end, and leave `decoder` ready for the next line.

    This writes nothing, so it is safe while a store appends to the journal.
    """
    with journal.open("rb") as file:
        state, position = _load(journal, file, decoder)
        now = Snapshot(state, _values_at(position, journal, decoder, projections))
        file.seek(position.size)
        with as_text(file, journal) as text:
            lines = Lines(nullcontext(text), [])
            rest = EventStream(Framer(decoder.connection.sessions).frames(lines, position.lines + 1), decoder)
            # `replay` is faster because it joins chunks, but a projection must see each of them.
            if now.values:
                now = functools.reduce(projections.advance, rest, now)
            else:
                now = Snapshot(replay(rest, state))
        end = file.tell()
        file.seek(position.size)
        position.checksum, _ = _checksum(file, end - position.size, position.checksum)
    position.size, position.lines = end, position.lines + lines.count
    return now, position


def _load(journal: Path, file: IO[bytes], decoder: Decoder) -> tuple[State, Position]:
    """The checkpoint's contents if it can be used, and otherwise those of an empty journal."""
    try:
        header, _, body = checkpoint_of(journal).read_bytes().partition(b"\n")
    except OSError:
        return State(), Position()
    if decoder.fingerprint is not None and header == _header(body, decoder):
        state, values, connection, size, lines, checksum = state_json.load(body.decode())
        if _checksum(file, size, 0) == (checksum, size):
            decoder.connection = connection
            return state, Position(size, lines, checksum, size, values)
    return State(), Position()


def _values_at(position: Position, journal: Path, decoder: Decoder, projections: Projections) -> Values:
    """The projections' values at the checkpoint. Those not saved there are recomputed from the journal."""
    restored = projections.load(position.saved_values)
    position.saved_values = {name: position.saved_values[name] for name in restored}
    missing: Values = {name: value for name, value in projections.initial.items() if name not in restored}
    if missing and position.size:
        missing = functools.reduce(projections.step, _events(journal, position.lines, decoder), missing)
    return MappingProxyType({**projections.initial, **missing, **restored})


def _events(journal: Path, line_count: int, decoder: Decoder) -> Iterator[Event]:
    with journal.open("rb") as file, as_text(file, journal) as text:
        lines = islice(Lines(nullcontext(text), []), line_count)
        yield from EventStream(Framer().frames(lines, 1), decoder.fresh())


def _header(body: bytes, decoder: Decoder) -> bytes:
    return f"acp-timeline checkpoint {_code()} {decoder.fingerprint} {len(body)} {zlib.crc32(body)}".encode()


@functools.cache
def _code() -> str:
    """A hash of the source that builds state, since two releases may share a version number."""
    folders = [Path(module.__file__ or "").parent for module in (events, reducer, state_json)]
    sources = (path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:32]


def _checksum(file: IO[bytes], size: int, checksum: int) -> tuple[int, int]:
    """Extend `checksum` over the next `size` bytes. Also return how many bytes the file still had."""
    count = 0
    while block := file.read(min(size - count, 2**20)):
        checksum, count = zlib.crc32(block, checksum), count + len(block)
    return checksum, count
