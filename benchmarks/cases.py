"""What is measured. `python cases.py NAME SIZE FILE` times one case, in a process of its own."""

import functools
import gc
import json
import resource
import sys
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from acp_timeline import Attachment, MediaSupplement, State, read, reduce, replay, steps

Work = Callable[[], object]


def parse(path: Path, _: int) -> Work:
    def work() -> None:
        with path.open("rb") as file:
            for line in file:
                json.loads(line)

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


def text_export(path: Path, _: int) -> Work:
    from acp_timeline import export
    from acp_timeline.projections.views import to_text

    state = replay(read(path))
    return lambda: to_text(export(state))


def json_export(path: Path, _: int) -> Work:
    from acp_timeline import export
    from acp_timeline.projections._safe import json_text

    state = replay(read(path))
    return lambda: json_text(export(state))


def peak_megabytes() -> float:
    # On Linux `ru_maxrss` starts at the parent's figure.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


if __name__ == "__main__":
    work = globals()[sys.argv[1]](Path(sys.argv[3]), int(sys.argv[2]))
    gc.collect()  # Or the set-up is billed to the work.
    start = time.process_time()
    result = work()
    print(time.process_time() - start, peak_megabytes())
