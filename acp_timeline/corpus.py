"""Computes the `stats` tables for many recordings, optionally in parallel on an `Executor`."""

import functools
import os
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from datetime import datetime
from typing import Any, Literal, get_args

from attrs import evolve, field, frozen

from acp_timeline.projections.metrics.days import day_rows
from acp_timeline.projections.metrics.rows import rows_in_turns, session_rows
from acp_timeline.projections.metrics.stats import SessionStats
from acp_timeline.reducer import replay

from .files import StrPath
from .reading.folder import Folder
from .reading.groups import Group

By = Literal["session", "turn", "tool", "file", "day"]

_PARTS_PER_TASK = 8


@frozen
class FileStats:
    """A recording's sessions and its `rows` of the table, or the `error` that kept it from being read.

    A file is `passed_over` if it was found in a folder and holds no ACP.
    """

    path: str
    sessions: tuple[SessionStats, ...] = ()
    diagnostics: int = 0
    error: str | None = None
    rows: tuple[dict[str, Any], ...] = ()
    passed_over: bool = False


@frozen
class StatsTask:
    """The function that a worker runs to compute the rows for some parts of a folder.

    `_run` makes each task unique, so that Dask does not reuse a cached result after a file has changed.
    """

    by: By
    since: float | None = None
    _run: str = field(factory=lambda: uuid.uuid4().hex)

    def __call__(self, parts: Sequence[Folder]) -> list[FileStats]:
        return [each for part in parts for each in self._of_part(part)]

    def _of_part(self, part: Folder) -> Iterator[FileStats]:
        sessions: dict[str, list[SessionStats]] = {path: [] for path in part.files}
        rows: dict[str, list[dict[str, Any]]] = {path: [] for path in part.files}
        diagnostics: Counter[str] = Counter()

        def count(group: Group, first_file: str) -> None:
            state = replay(group.events)
            if first_file in part.errors:
                return
            diagnostics.update(each.file or first_file for each in state.diagnostics)
            for stats, row in session_rows(state, self.since):
                sessions[row["file"]].append(stats)
                rows[row["file"]] += [row] if self.by == "session" else []
            if self.by != "session":
                for row in rows_in_turns(state, "turn" if self.by == "day" else self.by, self.since):
                    rows[row["file"]].append(row)

        for group in part.groups():
            part.attempt(functools.partial(count, group), group.files[0])
        for path in part.files:
            cause = str(part.errors[path]) if path in part.errors else None
            found = tuple(sessions[path]), diagnostics[path], cause, tuple(rows[path])
            yield FileStats(path, *found, passed_over=path in part.passed_over)


def corpus_stats(
    paths: StrPath | Iterable[StrPath],
    executor: Executor | None = None,
    *,
    by: By = "session",
    since: datetime | None = None,
) -> Iterator[FileStats]:
    """One result for each file, in order. An executor's workers must see the files at the same paths."""
    if by not in get_args(By):
        raise ValueError(f"by must be one of {', '.join(get_args(By))}, got {by!r}")
    folder = Folder.at([paths] if isinstance(paths, str | os.PathLike) else paths)
    task = StatsTask(by, since.timestamp() if since else None)
    return in_order(folder, task, run_tasks(executor, task, folder.parts()))


def run_tasks(executor: Executor | None, task: StatsTask, parts: list[Folder]) -> Iterator[FileStats]:
    size = _PARTS_PER_TASK if len(parts) > 64 else 1
    batches = [parts[start : start + size] for start in range(0, len(parts), size)]
    return (each for results in (executor.map if executor else map)(task, batches) for each in results)


def in_order(folder: Folder, task: StatsTask, results: Iterable[FileStats]) -> Iterator[FileStats]:
    """The workers' results in the order of the files, and then the folders that could not be listed."""
    found = {path: FileStats(path) for path in folder.files}
    found |= {path: FileStats(path, error=str(error)) for path, error in folder.errors.items()}
    found |= {each.path: each for each in results}
    if task.by == "day":  # A day's row goes with the first file that has one of its turns.
        days: dict[str, list[dict[str, Any]]] = {}
        for file, row in day_rows((row for each in found.values() for row in each.rows), _local_day):
            days.setdefault(file, []).append(row)
        found = {path: evolve(each, rows=tuple(days.get(path, ()))) for path, each in found.items()}
    yield from found.values()


def _local_day(moment: str) -> str:
    return datetime.fromisoformat(moment).astimezone().date().isoformat()
