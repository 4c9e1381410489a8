"""What is measured of the exports for other tools. Each is shaped like those in `cases.py`."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import workloads

from acp_timeline import corpus_stats, export, read, replay
from acp_timeline.testing.wire import Message

Work = Callable[[], object]


def timed(events: int) -> Iterator[Message]:
    """The usual mix, with the times that OTLP needs."""
    return ({"ts": 1_800_000_000 + n / 10, "msg": each} for n, each in enumerate(workloads.usual(events)))


def atif_export(path: Path, _: int) -> Work:
    from acp_timeline.projections._atif import to_atif

    state = replay(read(path))
    return lambda: to_atif(export(state))


def otlp_export(path: Path, _: int) -> Work:
    from acp_timeline.projections._otlp import to_otlp

    state = replay(read(path))
    return lambda: to_otlp(export(state), full=True)


def turn_table(path: Path, _: int) -> Work:
    return lambda: list(corpus_stats([path], by="turn"))


def tool_table(path: Path, _: int) -> Work:
    return lambda: list(corpus_stats([path], by="tool"))


def finding(path: Path, _: int) -> Work:
    from acp_timeline.projections._search import search

    state, pattern = replay(read(path)), re.compile("reducer takes|x = 1")
    return lambda: search(export(state), pattern)
