"""`replay --follow`: print a recording as it grows, never going back over what is on the screen."""

import io
import os
import stat
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from acp_timeline.events import Diagnostic
from acp_timeline.projections import redact
from acp_timeline.projections._export import export_turn
from acp_timeline.projections._safe import one_line
from acp_timeline.projections.views._text import TextView
from acp_timeline.reducer import State, Step, steps

from .._files import GZIP_MAGIC, open_binary
from .._read import read_opened
from .output import wants_colour, warn

_POLL_SECONDS = 0.1
_RESET = "\x1b[0m"


def follow(options: Namespace) -> int:
    screen = _Screen(options)

    @contextmanager
    def growing() -> Iterator[IO[bytes]]:
        with open_binary(options.recording) as file:
            yield io.BufferedReader(_Tail(file.fileno(), screen.catch_up))

    try:
        for step in steps(read_opened(growing, options.recording)):
            screen.note(step)
        screen.catch_up(final=True)
    finally:
        screen.end_line()
    return 0


class _Tail(io.RawIOBase):
    """A file whose end is only a pause. A pipe ends when its writer closes it."""

    def __init__(self, descriptor: int, before_waiting: Callable[[], None]) -> None:
        self._descriptor, self._before_waiting = descriptor, before_waiting
        self._count = 0
        self._is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._is_file:
            self._before_waiting()
        while not (data := os.read(self._descriptor, len(buffer))) and self._is_file:
            self._before_waiting()
            time.sleep(_POLL_SECONDS)
            if os.fstat(self._descriptor).st_size < self._count:
                raise OSError("the file was truncated; start again to follow the new recording")
        if self._is_file and not self._count and data.startswith(GZIP_MAGIC):
            raise OSError("a gzip file cannot be followed")
        self._count += len(data)
        buffer[: len(data)] = data
        return len(data)


class _Screen:
    """Text that grew is continued. Anything else that changed, such as a tool's status, is printed again."""

    def __init__(self, options: Namespace) -> None:
        self._options = options
        self._view = TextView(colour=wants_colour(), full=options.full)
        self._state = State()
        self._changed: dict[tuple[str, str], None] = {}
        self._printed: dict[tuple[str, str, str], str] = {}
        self._open: tuple[str, str, str] | None = None
        self._session: str | None = None

    def note(self, step: Step) -> None:
        self._state = step.state
        if isinstance(step.event, Diagnostic):
            warn(f"{self._options.recording}: line {step.event.line}: {step.event.message}")
        if step.session_id is not None and self._options.session in (None, step.session_id):
            self._changed.update(dict.fromkeys((step.session_id, turn_id) for turn_id in step.turn_ids))

    def catch_up(self, *, final: bool = False) -> None:
        changed, self._changed = self._changed, {}
        for session_id, turn_id in changed:
            session = self._state.session(session_id)
            if session is None or (place := session.place_of(turn_id)) is None:
                continue
            data: dict[str, Any] = {
                "heading": f"Session {session_id}",
                "turn": export_turn(session.turns[place], session.cwd),
            }
            if self._options.redact:
                data = self._redacted(data, hold_back=not final and place == len(session.turns) - 1)
                self._changed.update({(session_id, turn_id): None} if data["held"] else {})
            if session_id != self._session:
                self.end_line()
                print("\n" + self._view.paint(one_line(data["heading"]), "bold underline"))
                self._session = session_id
            for name, lines in self._view.pieces(data["turn"], place + 1):
                self._print((session_id, turn_id, name), "\n".join(lines).removesuffix(_RESET))
        sys.stdout.flush()

    def _redacted(self, data: dict[str, Any], *, hold_back: bool) -> dict[str, Any]:
        """An unfinished line may end in half a secret, which no pattern would know, so it waits."""
        turn = data["turn"]
        growing = [(item, "text") for item in turn["items"][-1:] if item.get("text")]
        growing += [(terminal, "output") for terminal in turn["terminals"] if terminal["exit_status"] is None]
        held = hold_back and not turn["ended"] and bool(growing)
        for holder, key in growing if held else ():
            holder[key] = holder[key].rpartition("\n")[0]
        return {**redact(data, self._options.redact_pattern), "held": held}

    def _print(self, key: tuple[str, str, str], text: str) -> None:
        old = self._printed.get(key, "")
        if text == old or not text:
            return
        grew = bool(old) and text.startswith(old)
        if not (grew and key == self._open):
            self.end_line()
        new = text[len(old) :] if grew else text
        sys.stdout.write(new.removeprefix("\n") if grew and self._open is None else new)
        self._printed[key], self._open = text, key

    def end_line(self) -> None:
        if self._open:
            print(_RESET if wants_colour() else "", flush=True)
            self._open = None
