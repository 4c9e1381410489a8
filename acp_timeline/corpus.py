"""Work over many recordings."""

import functools
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar

from attrs import field, frozen

from acp_timeline.events.internals import SUMMARY_FILE
from acp_timeline.projections.metrics.stats import SessionStats
from acp_timeline.projections.metrics.tables import COLUMNS, table_alone, tables_together

from .compression import ENDINGS
from .files import InputError, StrPath
from .reading import read

T = TypeVar("T")
By = Literal["session", "turn", "tool", "file"]

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".log", ".txt", *ENDINGS)
_GROUPS_PER_TASK = 8


@frozen
class FileStats:
    """A recording's sessions and its `rows` of the table, or the `error` that kept it from being read."""

    path: str
    sessions: tuple[SessionStats, ...] = ()
    diagnostics: int = 0
    error: str | None = None
    rows: tuple[dict[str, Any], ...] = ()
    _roots: tuple[str, ...] = field(default=(), eq=False, repr=False)


@frozen
class StatsTask:
    """What a worker is to count. `_run` is unique, so that Dask reuses no result after a file has changed."""

    by: By
    since: float | None = None
    _run: str = field(factory=lambda: uuid.uuid4().hex)

    def __call__(self, groups: Sequence[Sequence[str]]) -> list[FileStats]:
        """The files of each group are read together."""
        return [each for group in groups for each in _of_group(self, group)]


class Runner(Protocol):
    def __call__(self, task: StatsTask, groups: list[list[str]], /) -> Iterator[FileStats]: ...


def find_recordings(paths: Iterable[StrPath]) -> list[str]:
    """Files as given, and under each folder, sorted, the files whose ending a recording may have."""
    found: list[str] = []
    for path in paths:
        if Path(path).is_dir():
            found += sorted(
                str(each)
                for each in Path(path).rglob("*")
                if each.suffix in _SUFFIXES and each.name != SUMMARY_FILE and each.is_file()
            )
        else:
            found.append(str(path))
    return list(dict.fromkeys(found))


def corpus_stats(
    paths: StrPath | Iterable[StrPath],
    executor: Executor | None = None,
    *,
    by: By = "session",
    since: datetime | None = None,
) -> Iterator[FileStats]:
    """One result for each file, in order. An executor's workers must see the files at the same paths."""
    if by not in COLUMNS:
        raise ValueError(f"by must be one of {', '.join(COLUMNS)}, got {by!r}")
    files = find_recordings([paths] if isinstance(paths, str | os.PathLike) else paths)
    return as_one_body(
        StatsTask(by, since.timestamp() if since else None), files, functools.partial(run_tasks, executor)
    )


def as_one_body(task: StatsTask, files: list[str], runner: Runner) -> Iterator[FileStats]:
    """Each file is read alone. Then those that share a session are read again, together."""
    alone = runner(task, [[path] for path in files])

    def results() -> Iterator[FileStats]:
        by_path = {each.path: each for each in alone}
        by_path |= {each.path: each for each in runner(task, _sharing(by_path.values()))}
        yield from by_path.values()

    return results()


def run_tasks(executor: Executor | None, task: StatsTask, groups: list[list[str]]) -> Iterator[FileStats]:
    size = _GROUPS_PER_TASK if len(groups) > 64 else 1
    batches = [groups[start : start + size] for start in range(0, len(groups), size)]
    return (each for results in (executor.map if executor else map)(task, batches) for each in results)


def _sharing(results: Iterable[FileStats]) -> list[list[str]]:
    """The groups of files that their sessions link. What came through a pipe cannot be read again."""
    files = {each.path: each._roots for each in results if os.path.isfile(os.path.expanduser(each.path))}
    holders: dict[str, list[str]] = {}
    for path, roots in files.items():
        for root in roots:
            holders.setdefault(root, []).append(path)
    groups = []
    for first in list(files):
        group, waiting = [], [first]
        while waiting:
            if (path := waiting.pop()) in files:
                group.append(path)
                waiting += (other for root in files.pop(path) for other in holders.pop(root, ()))
        groups += [sorted(group)] if len(group) > 1 else []
    return groups


def attempt(work: Callable[[str], T], path: str) -> T | InputError:
    """What keeps one file from being read is returned, so that the rest can go on."""
    try:
        return work(path)
    except InputError as error:
        return InputError(str(error))  # Without the traceback, which holds all that was read.
    except MemoryError:
        pass  # What filled the memory is let go only after this clause.
    return InputError(f"{path}: out of memory")


def _of_group(task: StatsTask, paths: Sequence[str]) -> list[FileStats]:
    found = attempt(lambda _: _counted(task, paths), paths[0])
    return [FileStats(path, error=str(found)) for path in paths] if isinstance(found, InputError) else found


def _counted(task: StatsTask, paths: Sequence[str]) -> list[FileStats]:
    reads = {path: functools.partial(read, path) for path in paths}
    if len(paths) > 1:
        found = tables_together(reads, task.by, task.since)
    else:
        found = {path: table_alone(path, reads[path], task.by, task.since) for path in paths}
    return [
        FileStats(path, tuple(table.sessions), table.diagnostics, None, tuple(table.rows), table.roots)
        for path, table in found.items()
    ]
