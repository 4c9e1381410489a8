"""Cases for a folder of recordings. Each session continues in a second file, which reloads it."""

import io
import json
import re
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from pathlib import Path

import workloads
from case import Work

from acp_timeline import corpus_stats
from acp_timeline.cli.main import main


def serial(path: Path, files: int) -> Work:
    return _summing(_folder(path, files), files, nullcontext)


def threads(path: Path, files: int) -> Work:
    return _summing(_folder(path, files), files, lambda: ThreadPoolExecutor(2))


def processes(path: Path, files: int) -> Work:
    return _summing(_folder(path, files), files, lambda: ProcessPoolExecutor(2))


def one_conversation(path: Path, files: int) -> Work:
    folder = _folder(path, files)

    def work() -> None:
        printed = _command("replay", folder, "--session", _session_id(files // 4), "--format", "json")
        assert len(json.loads(printed)["sessions"]) == 1

    return work


def find(path: Path, files: int) -> Work:
    folder = _folder(path, files)

    def work() -> None:
        assert _command("find", "-F", "Delete scratch.txt.", folder).count("prompt:") == files // 2

    return work


def archive(path: Path, files: int) -> Work:
    folder, site = _folder(path, files), path.with_suffix(".site")

    def work() -> None:
        shutil.rmtree(site, ignore_errors=True)
        _command("replay", folder, "--format", "html", "-o", f"{site}/")
        assert len(list(site.iterdir())) == files // 2 + 1

    return work


def _folder(path: Path, files: int) -> Path:
    if not (folder := path.with_suffix("")).exists():
        folder.mkdir()
        for day, name in enumerate(("opencode.jsonl", "opencode-reloaded.jsonl")):
            text, session = workloads.example(name)
            lines = list(workloads.recorded(map(json.loads, text.splitlines()), day))
            text = workloads.write(path, lines).read_text(encoding="utf-8")
            for number in range(files // 2):
                (folder / f"{number}-{day}.jsonl").write_text(_copy(text, session, number), encoding="utf-8")
    return folder


def _copy(text: str, session: str, number: int) -> str:
    """Each copy gets ids of its own. Sessions that share message or call ids would be read as forks."""
    text = text.replace(session, _session_id(number))
    return re.sub(r'("(?:messageId|toolCallId)":"[^"]+)', rf"\1-{number}", text)


def _session_id(number: int) -> str:
    return f"session-{number:06}"


def _command(*arguments: object) -> str:
    with (
        redirect_stdout(io.TextIOWrapper(io.BytesIO())) as printed,
        redirect_stderr(io.TextIOWrapper(io.BytesIO())),
    ):
        assert main(list(map(str, arguments))) == 0
    printed.seek(0)
    return printed.read()


def _summing(folder: Path, files: int, make_executor) -> Work:
    def work() -> None:
        with make_executor() as executor:
            sessions = [session for each in corpus_stats(folder, executor) for session in each.sessions]
        assert len(sessions) == files // 2 and len({each.turns for each in sessions}) == 1

    return work
