"""Work over many recordings."""

import functools
import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, Literal, TypeVar

import attrs
from attrs import frozen

from acp_timeline.events.internals import SUMMARY_FILE
from acp_timeline.projections import SessionStats, export, session_stats
from acp_timeline.projections.metrics.rows import ToolRow, TurnRow, tool_rows, turn_rows
from acp_timeline.reducer import replay

from .compression import ENDINGS
from .files import InputError, StrPath
from .reading import read

T = TypeVar("T")
By = Literal["session", "turn", "tool"]

COLUMNS = {
    "session": ["file", *attrs.fields_dict(SessionStats), "diagnostics", "agent", "model"],
    "turn": ["file", *attrs.fields_dict(TurnRow)],
    "tool": ["file", *attrs.fields_dict(ToolRow)],
}
_SUFFIXES = (".jsonl", ".ndjson", ".json", ".log", ".txt", *ENDINGS)
_FILES_PER_TASK = 8


@frozen
class FileStats:
    """A recording's sessions and its `rows` of the table, or the `error` that kept it from being read."""

    path: str
    sessions: tuple[SessionStats, ...] = ()
    diagnostics: int = 0
    error: str | None = None
    rows: tuple[dict[str, Any], ...] = ()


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
    paths: StrPath | Iterable[StrPath], executor: Executor | None = None, *, by: By = "session"
) -> Iterator[FileStats]:
    """One result for each file, in order. An executor's workers must see the files at the same paths."""
    if by not in COLUMNS:
        raise ValueError(f"by must be one of {', '.join(COLUMNS)}, got {by!r}")
    files = find_recordings([paths] if isinstance(paths, str | os.PathLike) else paths)
    if executor is None:
        return (_file_stats(path, by) for path in files)
    size = _FILES_PER_TASK if len(files) > 64 else 1
    tasks = [files[start : start + size] for start in range(0, len(files), size)]
    task = functools.partial(_task, by, uuid.uuid4().hex)
    return (each for results in executor.map(task, tasks) for each in results)


def attempt(work: Callable[[str], T], path: str) -> T | InputError:
    """What keeps one file from being read is returned, so that the rest can go on."""
    try:
        return work(path)
    except InputError as error:
        return InputError(str(error))  # Without the traceback, which holds all that was read.
    except MemoryError:
        pass  # What filled the memory is let go only after this clause.
    return InputError(f"{path}: out of memory")


def _task(by: By, _run: str, files: list[str]) -> list[FileStats]:
    """`_run` is new each time. Dask would answer an equal call from memory, though a file has changed."""
    return [_file_stats(path, by) for path in files]


def _file_stats(path: str, by: By) -> FileStats:
    result = attempt(functools.partial(_counted, by), path)
    return FileStats(path, error=str(result)) if isinstance(result, InputError) else result


def _counted(by: By, path: str) -> FileStats:
    state = replay(read(path))
    sessions, diagnostics = tuple(map(session_stats, state.sessions)), len(state.diagnostics)
    if by == "session":
        rows = [
            attrs.asdict(stats)
            | {"diagnostics": diagnostics, "agent": session.agent.name, "model": session.model}
            for stats, session in zip(sessions, state.sessions, strict=True)
        ]
    else:
        rows = [attrs.asdict(row) for row in (turn_rows if by == "turn" else tool_rows)(export(state))]
    return FileStats(path, sessions, diagnostics, rows=tuple({"file": path, **row} for row in rows))
