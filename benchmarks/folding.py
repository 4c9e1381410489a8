"""Cases for folding a recording, and for recovering its files."""

import functools
import json
from collections import deque
from pathlib import Path

from case import Work

from acp_timeline import Attachment, MediaSupplement, State, read, reduce, replay, steps
from acp_timeline.compression import unpacked
from acp_timeline.files import open_binary


def parse(path: Path, _: int) -> Work:
    """The baseline. It means something only for a file with a JSON value on each line."""

    def work() -> None:
        with open_binary(path) as file:
            for line in unpacked(file, None):
                try:  # noqa: SIM105
                    json.loads(line)
                except ValueError:
                    pass

    return work


def fast_fold(path: Path, _: int) -> Work:
    return lambda: replay(read(path))


def step_by_step(path: Path, _: int) -> Work:
    return lambda: functools.reduce(reduce, read(path), State())


def stepping(path: Path, _: int) -> Work:
    return lambda: deque(steps(read(path)), maxlen=1)


def sdk(path: Path, _: int) -> Work:
    from acp import SessionNotification
    from acp.contrib.session_state import SessionAccumulator

    def work() -> None:
        accumulator = SessionAccumulator()
        for line in path.read_bytes().splitlines():
            accumulator.apply(SessionNotification.model_validate(json.loads(line)["params"]))

    return work


def supplements(path: Path, turns: int) -> Work:
    """Ten for each turn, stepping so that the changed turn's id is found as well."""
    state = replay(read(path))
    events = [
        MediaSupplement("s1", f"g0-t{n % turns}", f"e{n}", n, [Attachment(f"/w/{n}")])
        for n in range(turns * 10)
    ]
    return lambda: deque(steps(events, state), maxlen=1)


def alignment(path: Path, turns: int) -> Work:
    from workloads import transcript

    return _recovering(path, transcript(turns))


def alignment_with_reports(path: Path, turns: int) -> Work:
    from workloads import delegating_transcript

    return _recovering(path, delegating_transcript(turns))


def _recovering(path: Path, records: list[dict]) -> Work:
    from acp_timeline import recover

    state = replay(read(path))

    def work() -> None:
        sessions = recover(state, records).sessions
        assert all(len(turn.supplements) == 1 for session in sessions for turn in session.turns)

    return work
