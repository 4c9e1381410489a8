"""Cases for patches, the store and its journal."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from case import Work

from acp_timeline import State, patches, read, reduce
from acp_timeline.live import Store
from acp_timeline.projections import final_answer


def patching(path: Path, _: int) -> Work:
    def work() -> None:
        state = State()
        for event in read(path):
            patches(state, state := reduce(state, event))

    return work


def _feeding(path: Path, store: Store) -> Work:
    records = [json.loads(line) for line in path.read_bytes().splitlines()]
    return lambda: [store.feed(record["msg"], record["dir"]) for record in records]


def plain_store(path: Path, _: int) -> Work:
    return _feeding(path, Store())


def journal(path: Path, _: int) -> Work:
    path.with_suffix(".journal").unlink(missing_ok=True)
    return _feeding(path, Store.open(path.with_suffix(".journal")))


def _opening(path: Path) -> Work:
    """Up to the first paint: the newest turn's answer."""

    def work() -> Store:
        store = Store.open(path)
        assert final_answer(store.state.sessions[-1].turns[-1])
        return store

    return work


def cold_open(path: Path, _: int) -> Work:
    return _opening(path)


def warm_open(path: Path, _: int) -> Work:
    if not (copy := path.with_suffix(".warm")).exists():
        code = "import sys; from acp_timeline.live import Store; Store.open(sys.argv[1]).close()"
        subprocess.run([sys.executable, "-c", code, shutil.copy(path, copy)], check=True)
    return _opening(copy)
