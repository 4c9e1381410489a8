"""Cases for `stats` on a folder. Each session goes on in a second file, which loads it."""

import json
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import workloads
from case import Work

from acp_timeline import corpus_stats


def serial(path: Path, files: int) -> Work:
    return _summing(path, files, nullcontext)


def threads(path: Path, files: int) -> Work:
    return _summing(path, files, lambda: ThreadPoolExecutor(2))


def processes(path: Path, files: int) -> Work:
    return _summing(path, files, lambda: ProcessPoolExecutor(2))


def _summing(path: Path, files: int, make_executor) -> Work:
    if not (folder := path.with_suffix("")).exists():
        folder.mkdir()
        for day, name in enumerate(("opencode.jsonl", "opencode-reloaded.jsonl")):
            text, session = workloads.example(name)
            lines = list(workloads.recorded(map(json.loads, text.splitlines()), day))
            text = workloads.write(path, lines).read_text(encoding="utf-8")
            for number in range(files // 2):
                (folder / f"{number}-{day}.jsonl").write_text(
                    text.replace(session, f"s{number}"), encoding="utf-8"
                )

    def work() -> None:
        with make_executor() as executor:
            sessions = [session for each in corpus_stats(folder, executor) for session in each.sessions]
        assert len(sessions) == files // 2 and len({each.turns for each in sessions}) == 1

    return work
