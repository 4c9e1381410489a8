"""`acp-timeline stats`."""

import csv
import functools
import re
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from datetime import datetime
from typing import Any, Literal

import attrs

from acp_timeline.projections.metrics.days import DAY_COLUMNS, day_rows
from acp_timeline.projections.metrics.tables import COLUMNS
from acp_timeline.projections.redaction import Redactor
from acp_timeline.projections.safe_text import json_text, one_line

from ..corpus import By, FileStats, StatsTask, as_one_body, find_recordings, run_tasks
from ..files import InputError
from .flags import add_redaction, positive
from .output import progress, warn
from .table import for_people, local_time, print_table

EXAMPLES = [
    "stats recordings/",
    "stats recordings/ --by day --since 2027-01-04",
    "stats chat.jsonl --by tool --format csv",
]
_COLUMNS = {**COLUMNS, "day": DAY_COLUMNS}


@attrs.frozen
class Options:
    recordings: list[str]
    by: By | Literal["day"]
    since: float | None
    format: str
    jobs: int
    redact: bool
    redact_patterns: list[re.Pattern[str]]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recordings", metavar="RECORDING", nargs="+", help="files, or folders to search")
    add("--by", choices=list(_COLUMNS), default="session", help="what a row stands for; default: session")
    add("--since", metavar="DATE", type=_moment, help="only turns that began on this local day or later")
    add("--format", choices=("text", "csv", "json"), default="text", help="csv and json have every column")
    add("--jobs", metavar="N", type=positive, default=1, help="read with N processes")
    add_redaction(parser)


def _moment(text: str) -> float:
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise ArgumentTypeError(
            f"expected a date such as 2027-01-04 or 2027-01-04T09:00, got {text!r}"
        ) from None


def run(options: Options) -> int:
    results = _read(options)
    rows = [row for each in results for row in each.rows]
    errors = list(dict.fromkeys(each.error for each in results if each.error))
    notes = [*_doubts(results), *errors]
    if options.by == "day":
        rows = day_rows(rows, lambda started_at: local_time(started_at)[:10])
    if options.redact or options.redact_patterns:
        redactor = Redactor(options.redact_patterns)
        rows, notes = [redactor.data(row) for row in rows], [redactor.text(each) for each in notes]
    if options.format == "json":
        print(json_text(rows))
    elif options.format == "csv":
        cells = (
            [_inert(_cell(value)) if isinstance(value, str | dict) else value for value in row.values()]
            for row in rows
        )
        csv.writer(sys.stdout, lineterminator="\n").writerows([_COLUMNS[options.by], *cells])
    elif shown := for_people(options.by, rows):
        print_table(options.by, shown)
    elif not errors:
        warn(
            "no rows" if options.since is None else "no rows; --since leaves out turns that have no date too"
        )
    for note in notes:
        warn(note)
    return 2 if errors else 0


def _doubts(results: list[FileStats]) -> list[str]:
    paths = [each.path for each in results if each.diagnostics]
    others = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    return [f"{path}{others}: a figure may be short; `replay` shows the diagnostics" for path in paths[:1]]


def _read(options: Options) -> list[FileStats]:
    files = find_recordings(options.recordings)
    if not files:
        raise InputError(f"{', '.join(options.recordings)}: no recordings found")
    jobs = 1 if "-" in files else min(options.jobs, len(files))
    runner = functools.partial(_in_processes, jobs) if jobs > 1 else functools.partial(run_tasks, None)
    with progress() as bar:

        def tracked(task: StatsTask, groups: list[list[str]]) -> Iterator[FileStats]:
            return iter(bar.track(runner(task, groups), sum(map(len, groups)), description="Reading"))

        return list(
            as_one_body(
                StatsTask("turn" if options.by == "day" else options.by, options.since), files, tracked
            )
        )


def _in_processes(jobs: int, task: StatsTask, groups: list[list[str]]) -> Iterator[FileStats]:
    """The system may kill a worker that takes too much memory. The next group is then tried on its own."""
    done: set[str] = set()
    while groups:
        with suppress(BrokenExecutor):
            for result in _in_pool(jobs, task, groups):
                done.add(result.path)
                yield result
        groups = [group for group in groups if group[0] not in done]
        for group in groups[:1]:
            done.update(group)
            try:
                yield from _in_pool(1, task, [group])
            except BrokenExecutor:
                cause = f"{group[0]}: its reader was killed, probably for lack of memory"
                yield from (FileStats(path, error=cause) for path in group)
        groups = groups[1:]


def _in_pool(jobs: int, task: StatsTask, groups: list[list[str]]) -> Iterator[FileStats]:
    # Workers ignore Ctrl-C, so that only this process answers it.
    pool = ProcessPoolExecutor(jobs, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    try:
        yield from run_tasks(pool, task, groups)
    finally:
        pool.shutdown(cancel_futures=True)


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        value = " ".join(f"{name}={count}" for name, count in value.items())
    return one_line(value)


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula, also after a `;` that it splits at."""
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(tuple("=+-@")) else part for part in cell.split(";")
    )
