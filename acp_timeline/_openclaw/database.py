"""The SQLite store of release 2026.9."""

import functools
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import zstandard

from .._files import InputError
from .history import History, history_of, parsed

_MAX_ROW = 64 * 2**20


@contextmanager
def _database(path: Path) -> Iterator[sqlite3.Connection]:
    # With no write-ahead log, nobody is writing, and even a read-only connection would create one.
    path = path.resolve()
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as connection:
            connection.execute("BEGIN")
            yield connection
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot be read as an OpenClaw store ({error})") from error


def _has_table(connection: sqlite3.Connection, name: str) -> bool:
    return connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone() is not None


def database_sessions(path: Path, *, required: bool = True) -> dict[str, Callable[[], History]]:
    with _database(path) as connection:
        if not required and not _has_table(connection, "session_nodes"):
            return {}
        rows = connection.execute("SELECT session_key, current_session_id FROM session_nodes").fetchall()
    return {key: functools.partial(_database_history, path, session_id) for key, session_id in rows}


def _database_history(path: Path, session_id: str) -> History:
    """A rewind or a rollover opens a new window. ACP still shows the turns of the earlier ones."""
    with _database(path) as connection:
        chain = [session_id]
        query = "SELECT previous_session_id FROM session_windows WHERE session_id = ?"
        while _has_table(connection, "session_windows") and (
            row := connection.execute(query, chain[:1]).fetchone()
        ):
            if row[0] is None or row[0] in chain:
                break
            chain.insert(0, row[0])
        query = "SELECT seq, event_json, event_zstd FROM transcript_events WHERE session_id = ? ORDER BY seq"
        rows = [row for each in chain for row in connection.execute(query, (each,))]
    return history_of(
        [(f"{path}: row {seq}", parsed(text or _unpacked(packed))) for seq, text, packed in rows]
    )


def _unpacked(packed: bytes | None) -> str:
    try:
        return (
            zstandard.ZstdDecompressor().stream_reader(packed or b"").read(_MAX_ROW).decode(errors="replace")
        )
    except zstandard.ZstdError:
        return ""
