"""Cases for patches, the store and its journal."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

from case import Work

from acp_timeline import Attachment, Decoder, MediaSupplement, State, patches, read, reduce
from acp_timeline.live import Store, checkpoint
from acp_timeline.projections import final_answer
from acp_timeline.testing import wire


def patching(path: Path, _: int, start: State = State()) -> Work:
    def work() -> None:
        state = start
        for event in read(path):
            patches(state, state := reduce(state, event))

    return work


def patching_after_a_file(path: Path, size: int) -> Work:
    """The message begins with the file's directive."""
    state = wire.timeline(
        wire.prompt("go"), wire.say("Here it is.\nMEDIA:/w/a.pdf\n"), wire.say("line\n" * 500)
    )
    return patching(
        path, size, reduce(state, MediaSupplement("s1", "g0-t0", "e", 0, [Attachment("/w/a.pdf")]))
    )


def _feeding(path: Path, open_store: Callable[[], Store]) -> Work:
    records = [json.loads(line) for line in path.read_bytes().splitlines()]

    def work() -> None:
        with open_store() as store:
            for record in records:
                store.feed(record["msg"], record["dir"])

    return work


def plain_store(path: Path, _: int) -> Work:
    return _feeding(path, Store)


def journal(path: Path, _: int) -> Work:
    """The time includes the checkpoint that closing the store writes."""

    def open_empty() -> Store:
        path.with_suffix(".journal").unlink(missing_ok=True)
        return Store.open(path.with_suffix(".journal"))

    return _feeding(path, open_empty)


def _opening(path: Path) -> Work:
    """Timed until the newest turn's answer can be shown."""

    def work() -> None:
        progress, *_ = checkpoint.restore(path, Decoder())
        assert final_answer(progress.state.sessions[-1].turns[-1])

    return work


def cold_open(path: Path, _: int) -> Work:
    return _opening(path)


def warm_open(path: Path, _: int) -> Work:
    Store.open(copy := shutil.copy(path, path.with_suffix(".warm"))).close()
    return _opening(copy)
