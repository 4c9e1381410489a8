"""Reads transcripts from the SQLite database of OpenClaw 2026.9."""

import functools
import importlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath

from ..compression import ZSTD
from ..files import InputError
from .history import History, history_of, parsed

_MAX_ROW = 64 * 2**20
_WAL_VERSIONS = b"\2\2"


@contextmanager
def database(path: Path) -> Iterator[sqlite3.Connection]:
    """One read transaction, which sees only what is committed."""
    path = path.resolve()
    try:
        mode = "immutable=1" if _has_no_writer(path) else "mode=ro"
        with closing(sqlite3.connect(f"{sqlite_uri(path)}?{mode}", uri=True)) as connection:
            connection.execute("BEGIN")
            yield connection
    except (sqlite3.Error, OSError) as error:
        half_written = getattr(error, "sqlite_errorname", None) == "SQLITE_READONLY_ROLLBACK"
        cause = (
            "a write was cut off, and its journal lies beside it; start OpenClaw once"
            if half_written
            else error
        )
        raise InputError(f"{path}: cannot be read as an OpenClaw store ({cause})") from error


def _has_no_writer(path: Path) -> bool:
    """Whether the database is in WAL mode but has no log, which means that no process has it open.

    It is then opened as immutable, because even `mode=ro` would create a log file.
    """
    if any(Path(f"{path}-{kind}").exists() for kind in ("wal", "journal")):
        return False
    with path.open("rb") as file:
        return file.read(20)[18:] == _WAL_VERSIONS


def sqlite_uri(path: PurePath) -> str:
    """The path as a `file:` URI. SQLite accepts no host name, so a UNC path's server goes into the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def _has_table(connection: sqlite3.Connection, name: str) -> bool:
    return connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone() is not None


def database_sessions(path: Path, *, required: bool = True) -> dict[str, Callable[[], History]]:
    with database(path) as connection:
        if not required and not _has_table(connection, "session_nodes"):
            return {}
        rows = connection.execute("SELECT session_key, current_session_id FROM session_nodes").fetchall()
    return {key: functools.partial(_database_history, path, session_id) for key, session_id in rows}


def _database_history(path: Path, session_id: str) -> History:
    """The records of this stored session, preceded by those of the sessions that it replaced.

    A rewind or a rollover starts a new stored session, but the ACP session still shows the earlier turns.
    """
    with database(path) as connection:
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
    zstd = importlib.import_module(ZSTD)
    try:
        return str(zstd.ZstdDecompressor().decompress(packed or b"", _MAX_ROW), errors="replace")
    except zstd.ZstdError:
        return ""
