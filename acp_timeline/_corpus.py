"""Statistics over many recordings."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from pathlib import Path

from attrs import frozen

from acp_timeline.events._dialects.harbor import SUMMARY_FILE
from acp_timeline.projections import SessionStats, session_stats
from acp_timeline.reducer import replay

from ._files import InputError, StrPath
from ._read import read

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".log", ".txt", ".gz")
_FILES_PER_TASK = 8


@frozen
class FileStats:
    """A recording's sessions, or the `error` that kept it from being read."""

    path: str
    sessions: tuple[SessionStats, ...] = ()
    diagnostics: int = 0
    error: str | None = None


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


def corpus_stats(paths: Iterable[StrPath], executor: Executor | None = None) -> Iterator[FileStats]:
    """One result for each file, in order. An executor's workers must see the files at the same paths."""
    files = find_recordings(paths)
    if executor is None:
        return map(_file_stats, files)
    size = _FILES_PER_TASK if len(files) > 64 else 1
    tasks = [files[start : start + size] for start in range(0, len(files), size)]
    return (each for results in executor.map(_task, tasks) for each in results)


def _task(files: list[str]) -> list[FileStats]:
    return [_file_stats(path) for path in files]


def _file_stats(path: str) -> FileStats:
    try:
        state = replay(read(path))
    except InputError as error:
        return FileStats(path, error=str(error))
    except MemoryError:
        return FileStats(path, error=f"{path}: out of memory")
    return FileStats(
        path, tuple(session_stats(session) for session in state.sessions), len(state.diagnostics)
    )
