"""`acp-timeline stats`."""

import csv
import re
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from typing import Any

import attrs

from acp_timeline.projections.redaction import Redactor
from acp_timeline.projections.safe_text import json_text, one_line
from acp_timeline.projections.views.parts import decimal

from ..corpus import COLUMNS, By, FileStats, corpus_stats, find_recordings
from ..files import InputError
from .flags import add_redaction, positive
from .output import progress, warn

EXAMPLES = ["stats recordings/ --jobs 4 --format csv", "stats chat.jsonl --by tool"]
_PROSE_WIDTH = 60


@attrs.frozen
class Options:
    recordings: list[str]
    by: By
    format: str
    jobs: int
    redact: bool
    redact_patterns: list[re.Pattern[str]]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recordings", metavar="RECORDING", nargs="+", help="files, or folders to search")
    add("--by", choices=list(COLUMNS), default="session", help="what a row stands for; default: session")
    add("--format", choices=("text", "csv", "json"), default="text")
    add("--jobs", metavar="N", type=positive, default=1, help="read with N processes")
    add_redaction(parser)


def run(options: Options) -> int:
    files = find_recordings(options.recordings)
    if not files:
        raise InputError(f"{', '.join(options.recordings)}: no recordings found")
    jobs = 1 if "-" in files else min(options.jobs, len(files))
    reading = _in_processes(files, options.by, jobs) if jobs > 1 else corpus_stats(files, by=options.by)
    with progress() as bar:
        results = list(bar.track(reading, total=len(files), description="Reading"))
    rows = [row for each in results for row in each.rows]
    errors = [each.error for each in results if each.error]
    if options.redact or options.redact_patterns:
        redactor = Redactor(options.redact_patterns)
        rows, errors = [redactor.data(row) for row in rows], [redactor.text(each) for each in errors]
    if options.format == "json":
        print(json_text(rows))
    elif options.format == "csv":
        cells = (
            [_inert(_cell(value)) if isinstance(value, str | dict) else value for value in row.values()]
            for row in rows
        )
        csv.writer(sys.stdout, lineterminator="\n").writerows([COLUMNS[options.by], *cells])
    elif rows:
        _print_table(COLUMNS[options.by], rows)
    for error in errors:
        warn(error)
    return 2 if errors else 0


def _in_processes(files: list[str], by: By, jobs: int) -> Iterator[FileStats]:
    """The system may kill a worker that takes too much memory. The next file is then tried on its own."""
    done = 0
    while done < len(files):
        with suppress(BrokenExecutor):
            for result in _in_pool(files[done:], by, jobs):
                done += 1
                yield result
        for path in files[done : done + 1]:
            done += 1
            try:
                yield from _in_pool([path], by, 1)
            except BrokenExecutor:
                yield FileStats(path, error=f"{path}: its reader was killed, probably for lack of memory")


def _in_pool(files: list[str], by: By, jobs: int) -> Iterator[FileStats]:
    # Workers ignore Ctrl-C, so that only this process answers it.
    pool = ProcessPoolExecutor(jobs, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    try:
        yield from corpus_stats(files, pool, by=by)
    finally:
        pool.shutdown(cancel_futures=True)


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        value = " ".join(f"{name}={count}" for name, count in value.items())
    return "" if value is None else decimal(value) if isinstance(value, float) else one_line(value)


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula, also after a `;` that it splits at."""
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(tuple("=+-@")) else part for part in cell.split(";")
    )


def _print_table(names: list[str], rows: list[dict[str, Any]]) -> None:
    columns = [[name, *(_short(name, row[name]) for row in rows)] for name in names]
    columns = [column for column in columns if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    for line in zip(*columns, strict=True):
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def _short(name: str, value: Any) -> str:
    return one_line(_cell(value), _PROSE_WIDTH if name in ("title", "error") else None)
