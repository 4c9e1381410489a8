"""Reads one recording as frames, or as messages with their events."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, TypeAlias

from acp_timeline.events import Decoder, Event
from acp_timeline.events.dialects import harbor
from acp_timeline.events.framing.frame import Fault, Frame
from acp_timeline.events.framing.lines import frames_of
from acp_timeline.events.json_values import dig_text, parse_json
from acp_timeline.events.message import as_message, as_plain
from acp_timeline.events.tape_format import MAX_LINE

from ..files import InputError, StrPath, as_text, open_binary

Opener: TypeAlias = Callable[[StrPath], AbstractContextManager[IO[bytes]]]

# We stop looking for the end of a line after this many characters.
_ENDLESS = 8 * MAX_LINE


class NoAcp(InputError):
    """The file can be read, but it holds no ACP."""


def read_frames(
    path: StrPath, decoder: Decoder, opener: Opener = open_binary, on_long_line: Callable[[int], object] = id
) -> Iterator[Frame]:
    """The frames of a recording. `decoder` must decode each frame before the next one is read."""
    recording, *summary = files_of(path)
    frames = _frames(recording, decoder, opener, on_long_line)
    return _with_summary(frames, Path(summary[0])) if summary else frames


def read_messages(path: StrPath) -> Iterator[tuple[Frame, list[Event]]]:
    decoder = Decoder()
    return messages_of(read_frames(path, decoder), decoder)


def messages_of(frames: Iterable[Frame], decoder: Decoder) -> Iterator[tuple[Frame, list[Event]]]:
    """Each message as plain data, beside its events. A batch gives each of its messages separately."""
    for frame in frames:
        for member in frame.message if isinstance(frame.message, list) else [frame.message]:
            single = Frame(as_message(member), frame.line, frame.sender, frame.time)
            events = decoder.decode(single)
            single.message = as_plain(single.message)
            yield single, events


def files_of(path: StrPath) -> list[StrPath]:
    """The files to read for `path`: the path itself, or a Harbor run's events file and summary file."""
    place = os.path.expanduser(path)
    is_folder = path != "-" and os.path.isdir(place)
    for events in (
        [Path(place, each, harbor.EVENTS_FILE) for each in harbor.FOLDERS] if is_folder else [place]
    ):
        if os.path.basename(events) == harbor.EVENTS_FILE and os.path.isfile(events):
            summary = Path(events).with_name(harbor.SUMMARY_FILE)
            return [Path(events), summary] if summary.is_file() else [Path(events)]
    return [path]


def _frames(
    path: StrPath, decoder: Decoder, opener: Opener, on_long_line: Callable[[int], object]
) -> Iterator[Frame]:
    damage: list[object] = []
    lines = Lines(_opened(path, opener, damage), damage, on_long_line)
    frames = frames_of(lines, decoder.connection.sessions)
    return chain(_until_acp(path, frames, decoder, damage), frames, _truncation(lines, damage))


@contextmanager
def _opened(path: StrPath, opener: Opener, damage: list[object]) -> Iterator[IO[str]]:
    with opener(path) as file, as_text(file, path, damage.append) as text:
        if not text.buffer.peek(1):  # type: ignore[attr-defined]
            raise _no_acp(path, "it is empty", damage)
        yield text


def _until_acp(
    path: StrPath, frames: Iterator[Frame], decoder: Decoder, damage: list[object]
) -> Iterator[Frame]:
    """The frames up to the first one that is clearly ACP. Raises if there is none."""
    cause = None
    for frame in frames:
        yield frame
        if decoder.connection.is_acp:
            return
        if cause is None and isinstance(frame.message, Fault):
            cause = f"line {frame.line}: {frame.message.cause}"
    if not decoder.connection.is_acp:
        raise _no_acp(path, cause or "expected JSON-RPC such as session/update", damage)


def _no_acp(path: StrPath, cause: str, damage: list[object]) -> InputError:
    """The error for a file without ACP. A damaged file may be a recording, so it is not a mere `NoAcp`."""
    return (InputError if damage else NoAcp)(f"{path}: no ACP messages found ({(damage or [cause])[0]})")


def _truncation(lines: "Lines", damage: list[object]) -> Iterator[Frame]:
    if damage:
        cut = Fault("cut-file", f"the file cannot be read from here on: {damage[0]}", "")
        yield Frame(cut, lines.count + 1)


class Lines:
    """The lines of a file. For a line over the limit, yield its start immediately, and then skip the rest."""

    def __init__(
        self,
        text: AbstractContextManager[IO[str]],
        damage: list[object],
        on_long_line: Callable[[int], object] = id,
    ) -> None:
        self._text, self._damage, self._on_long_line = text, damage, on_long_line
        self.count = 0

    def __iter__(self) -> Iterator[str]:
        count = 0
        with self._text as text:
            try:
                for count, line in enumerate(iter(functools.partial(text.readline, MAX_LINE + 1), ""), 1):
                    yield line
                    if len(line) > MAX_LINE and line[-1] != "\n" and not self._skip_rest(text, count):
                        self._damage.append(f"a line went on for more than {_ENDLESS // 2**20} Mi characters")
                        break
            except UnicodeError as error:
                self._damage.append(error)
        self.count = count

    def _skip_rest(self, text: IO[str], number: int) -> bool:
        self._on_long_line(number)
        pieces = (text.readline(2**20) for _ in range((_ENDLESS - MAX_LINE) // 2**20))
        return any(not piece or piece[-1] == "\n" for piece in pieces)


def _with_summary(frames: Iterator[Frame], path: Path) -> Iterator[Frame]:
    """Add the prompt and its result to a Harbor run's frames. Harbor keeps both in the summary file."""
    with open_binary(path) as file, as_text(file, path) as text:
        try:
            summary = parse_json(text.read())
        except (ValueError, RecursionError) as error:
            yield Frame(Fault("broken-line", f"{path.name} is not JSON, so the prompt is missing: {error}"))
            summary = None
    first = [] if dig_text(summary, "session", "sessionId") else list(islice(frames, 1))
    before, after = harbor.around(
        summary, dig_text(as_plain(first[0].message), "params", "sessionId") if first else None
    )
    yield from chain(map(Frame, map(as_message, before)), first, frames, map(Frame, map(as_message, after)))
