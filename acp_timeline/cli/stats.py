"""`acp-timeline stats`: reads the recordings, in several processes if asked, and prints the table."""

import csv
import re
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from datetime import datetime
from typing import Any

import attrs

from acp_timeline.projections.metrics.days import day_order
from acp_timeline.projections.metrics.rows import COLUMNS
from acp_timeline.projections.redaction import Redactor
from acp_timeline.projections.safe_text import json_text, one_line

from ..corpus import By, FileStats, StatsTask, in_order, run_tasks
from ..files import InputError
from ..reading.folder import Folder
from .flags import add_redaction, positive
from .output import warn
from .reading import open_folder, report_unread, tracked
from .text_table import for_people, print_table

EXAMPLES = [
    "stats recordings/",
    "stats recordings/ --by day --since 2027-01-04",
    "stats chat.jsonl --by tool --format csv",
]


@attrs.frozen
class Options:
    recordings: list[str]
    by: By
    since: float | None
    format: str
    jobs: int
    redact: bool
    redact_patterns: list[re.Pattern[str]]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recordings", metavar="RECORDING", nargs="+", help="files, or folders to search")
    add("--by", choices=list(COLUMNS), default="session", help="what a row stands for; default: session")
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
    folder = open_folder(options.recordings)
    results = _read(folder, options)
    folder.require_recordings()
    rows = [row for each in results for row in each.rows]
    if options.by == "day":
        rows.sort(key=day_order)
    redactor = Redactor(options.redact_patterns) if options.redact or options.redact_patterns else None
    mask = redactor.text if redactor else str
    if redactor:
        rows = [redactor.data(row) for row in rows]
    if options.format == "json":
        print(json_text(rows))
    elif options.format == "csv":
        cells = (
            [
                _without_formulas(_cell(value)) if isinstance(value, str | dict) else value
                for value in row.values()
            ]
            for row in rows
        )
        csv.writer(sys.stdout, lineterminator="\n").writerows([COLUMNS[options.by], *cells])
    elif shown := for_people(options.by, rows):
        print_table(options.by, shown, folder.session_ids())
    elif not folder.errors:
        warn(
            "no rows" if options.since is None else "no rows; --since leaves out turns that have no date too"
        )
    if paths := [each.path for each in results if each.diagnostics]:
        others = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
        warn(mask(f"{paths[0]}{others}: a figure may be short; `replay` shows the diagnostics"))
    return report_unread(folder, mask)


def _read(folder: Folder, options: Options) -> list[FileStats]:
    task, parts = StatsTask(options.by, options.since), folder.parts()
    jobs = 1 if "-" in folder.files else min(options.jobs, len(parts))
    found = _in_processes(jobs, task, parts) if jobs > 1 else run_tasks(None, task, parts)
    results = list(in_order(folder, task, tracked(found, len(folder.files), "Reading")))
    folder.errors = {each.path: InputError(each.error) for each in results if each.error}
    folder.passed_over = [each.path for each in results if each.passed_over]
    return results


def _in_processes(jobs: int, task: StatsTask, parts: list[Folder]) -> Iterator[FileStats]:
    """Read the parts in a process pool, and continue if the system kills a worker for lack of memory.

    The first unfinished part is then retried alone. If that worker dies too, the part's files get an error.
    """
    done: set[str] = set()
    while parts:
        with suppress(BrokenExecutor):
            for result in _in_pool(jobs, task, parts):
                done.add(result.path)
                yield result
        parts = [part for part in parts if part.files[0] not in done]
        if parts:
            suspect = parts.pop(0)
            try:
                yield from _in_pool(1, task, [suspect])
            except BrokenExecutor:
                cause = f"{suspect.files[0]}: its reader was killed, probably for lack of memory"
                yield from (FileStats(path, error=cause) for path in suspect.files)


def _in_pool(jobs: int, task: StatsTask, parts: list[Folder]) -> Iterator[FileStats]:
    # Workers ignore Ctrl-C, so that only this process answers it.
    pool = ProcessPoolExecutor(jobs, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    try:
        yield from run_tasks(pool, task, parts)
    finally:
        pool.shutdown(cancel_futures=True)


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        value = " ".join(f"{name}={count}" for name, count in value.items())
    return one_line(value)


def _without_formulas(cell: str) -> str:
    """Quote what a spreadsheet would run as a formula. Some spreadsheets also start a new cell at `;`."""
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(tuple("=+-@")) else part for part in cell.split(";")
    )
