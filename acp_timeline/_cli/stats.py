"""`acp-timeline stats`."""

import csv
import signal
import sys
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import attrs

from acp_timeline.projections import SessionStats
from acp_timeline.projections._safe import json_text, one_line
from acp_timeline.projections.views._parts import decimal

from .._corpus import FileStats, corpus_stats, find_recordings
from .._files import InputError
from .flags import positive
from .output import progress, warn

_COLUMNS = ["file", *attrs.fields_dict(SessionStats), "diagnostics"]
EXAMPLES = ["stats recordings/ --jobs 4 --format csv"]


@attrs.frozen
class Options:
    recordings: list[str]
    format: str
    jobs: int


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recordings", metavar="RECORDING", nargs="+", help="files, or folders to search")
    add("--format", choices=("text", "csv", "json"), default="text")
    add("--jobs", metavar="N", type=positive, default=1, help="read with N processes")


def run(options: Options) -> int:
    files = find_recordings(options.recordings)
    if not files:
        raise InputError(f"{', '.join(options.recordings)}: no recordings found")
    results = _gather(files, 1 if "-" in files else min(options.jobs, len(files)))
    rows = [
        {"file": each.path, **attrs.asdict(session), "diagnostics": each.diagnostics}
        for each in results
        for session in each.sessions
    ]
    if options.format == "json":
        print(json_text(rows))
    elif options.format == "csv":
        cells = (
            [_inert(_cell(value)) if isinstance(value, str | dict) else value for value in row.values()]
            for row in rows
        )
        csv.writer(sys.stdout, lineterminator="\n").writerows([_COLUMNS, *cells])
    elif rows:
        _print_table(rows)
    errors = [each.error for each in results if each.error]
    for error in errors:
        warn(error)
    return 2 if errors else 0


def _gather(files: list[str], jobs: int) -> list[FileStats]:
    # Workers ignore Ctrl-C, so that only this process answers it.
    pool = (
        ProcessPoolExecutor(jobs, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
        if jobs > 1
        else None
    )
    try:
        results = corpus_stats(files, pool)
        with progress() as bar:
            return list(bar.track(results, total=len(files), description="Reading"))
    finally:
        if pool:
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


def _print_table(rows: list[dict[str, Any]]) -> None:
    columns = [[name, *(_cell(row[name]) for row in rows)] for name in _COLUMNS]
    columns = [column for column in columns if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    for line in zip(*columns, strict=True):
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
