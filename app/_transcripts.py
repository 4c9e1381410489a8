"""Finding and reading OpenClaw's transcripts. Nothing here writes."""

import functools
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import zstandard
from attrs import Factory, frozen

from acp_timeline.events._json import dig, dig_list, dig_text, parse_json

from ._files import InputError, StrPath, as_text, open_binary

_DATABASE, _INDEX = "openclaw-agent.sqlite", "sessions.json"
_MAX_ROW = 64 * 2**20
_KEYS_LISTED = 20


@frozen
class History:
    """One session's records. A `window` holds only the newest messages."""

    records: list[Any]
    window: bool = False
    warnings: tuple[str, ...] = ()

    def newest(self, limit: int | None) -> "History":
        places = [place for place, record in enumerate(self.records) if _is_message(record)]
        if limit is None:
            return self
        return History(
            self.records[places[-limit] :] if len(places) > limit else self.records, True, self.warnings
        )


@frozen
class Source:
    """The sessions at a path, by key. `single` is a lone file's, whose key may be unknown."""

    name: str
    by_key: dict[str, Callable[[], History]] = Factory(dict)
    single: History | None = None

    def find(self, key: str | None) -> History | None:
        """OpenClaw stores a key in lower case, under `agent:<name>:` unless it has that already."""
        wanted = (key or "").lower()
        keys = [each for each in self.by_key if each.lower() == wanted]
        keys = keys or [each for each in self.by_key if each.lower().split(":", 2)[2:] == [wanted]]
        return self.by_key[keys[0]]() if len(keys) == 1 else None

    def cannot_tell(self, cause: str) -> InputError:
        keys = sorted(self.by_key)
        listed = ", ".join(keys[:_KEYS_LISTED]) + (
            f" and {len(keys) - _KEYS_LISTED} more" if keys[_KEYS_LISTED:] else ""
        )
        return InputError(
            f"{self.name}: {cause}; pick one with --session-key: {listed or 'it holds no session'}"
        )


def open_source(location: StrPath) -> Source:
    path = Path(location).expanduser()
    if path.name in (f"{_DATABASE}-wal", f"{_DATABASE}-shm", "openclaw.json"):
        path = path.parent
    if path.is_dir():
        return _folder(path)
    with open_binary(path) as file:
        is_database = file.read(16) == b"SQLite format 3\0"
    if is_database or path.name == _INDEX:
        return Source(str(path), _database_sessions(path) if is_database else _indexed_sessions(path))
    history, key = _file(path)
    index = path.with_name(_INDEX)
    if index.is_file() and path.name.partition(".jsonl")[0] in index.read_text("utf-8", "replace"):
        return Source(str(path), _indexed_sessions(index), history)
    return Source(str(path), {key: lambda: history} if key else {}, history)


def _folder(path: Path) -> Source:
    def find(folder: str, name: str) -> list[Path]:
        parents = ("", f"{folder}/", f"*/{folder}/", f"agents/*/{folder}/", f".openclaw/agents/*/{folder}/")
        return next(filter(None, (sorted(path.glob(parent + name)) for parent in parents)), [])

    indexes, databases = find("sessions", _INDEX), find("agent", _DATABASE)
    sessions = {key: load for index in indexes for key, load in _indexed_sessions(index).items()}
    # An upgrade leaves the old files behind, so the database wins. Release 7 keeps other things in one.
    for database in databases:
        sessions |= _database_sessions(database, required=not indexes)
    if not indexes and not databases:
        expected = f"agents/*/agent/{_DATABASE} or agents/*/sessions/{_INDEX}"
        raise InputError(f"{path}: no OpenClaw store in this folder (expected {expected})")
    return Source(str(path), sessions)


def _is_message(record: Any) -> bool:
    return dig_text(record, "role") is not None or dig_text(record, "message", "role") is not None


def _text(path: Path) -> str:
    with open_binary(path) as file, as_text(file, path) as text:
        return text.read()


def _parsed(text: str) -> Any:
    try:
        return parse_json(text)
    except (ValueError, RecursionError):
        return None


def _file(path: Path) -> tuple[History, str | None]:
    """JSON Lines, a saved gateway reply or a trajectory export; and its session key, if it has one."""
    text = _text(path)
    document = _parsed(text)
    reply = dig(document, "result") or dig(document, "payload") or document
    key = dig_text(reply, "sessionKey")
    if isinstance(dig(reply, "messages"), list):
        lossy = f"{path}: chat.history cuts long text and may drop file references; prefer sessions.get"
        return History(reply["messages"], True, (lossy,) if key else ()), key
    history = (
        History(records) if (records := dig_list(reply, "entries") or dig_list(reply)) else _lines(path, text)
    )
    if not any(_is_message(record) or dig(record, "type") == "session" for record in history.records):
        raise InputError(f"{path}: not an OpenClaw transcript (no session header and no message records)")
    return history, key


def _lines(path: Path, text: str) -> History:
    lines = [(number, _parsed(line)) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    return _history([(f"{path}: line {number}", record) for number, record in lines])


def _history(rows: list[tuple[str, Any]]) -> History:
    """An unreadable row leaves a marker, since it may have been a prompt."""
    lost = [where for where, record in rows if record is None]
    records = [{"type": "unreadable"} if record is None else record for _, record in rows]
    warning = (
        f"{lost[0]} is unreadable ({len(lost)} in all); files up to the next prompt are skipped"
        if lost
        else None
    )
    return History(records, warnings=(warning,) if warning else ())


def _indexed_sessions(index: Path) -> dict[str, Callable[[], History]]:
    entries = _parsed(_text(index))
    if not isinstance(entries, dict) or (
        entries and not any(dig_text(each, "sessionId") for each in entries.values())
    ):
        raise InputError(f"{index}: unknown layout (expected session keys, each with a sessionId)")
    return {key: functools.partial(_indexed_history, index.parent, entry) for key, entry in entries.items()}


def _indexed_history(folder: Path, entry: Any) -> History:
    """`/new` starts a file and renames the last, so a session is a family of files."""
    current = dig_text(entry, "sessionId")
    family = [*(name for name in dig_list(entry, "usageFamilySessionIds") if name != current), current]
    files = sorted(folder.glob("*.jsonl*"))
    paths = [path for name in family for path in files if _belongs(path.name, str(name))]
    if not paths:
        raise InputError(f"{folder}: the transcript {current}.jsonl is missing")
    parts = [_lines(path, _text(path)) for path in paths]
    warnings = tuple(warning for part in parts for warning in part.warnings)
    return History([record for part in parts for record in part.records], warnings=warnings)


def _belongs(name: str, session_id: str) -> bool:
    return name == f"{session_id}.jsonl" or name.startswith(f"{session_id}.jsonl.reset.")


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


def _database_sessions(path: Path, *, required: bool = True) -> dict[str, Callable[[], History]]:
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
    return _history(
        [(f"{path}: row {seq}", _parsed(text or _unpacked(packed))) for seq, text, packed in rows]
    )


def _unpacked(packed: bytes | None) -> str:
    try:
        return (
            zstandard.ZstdDecompressor().stream_reader(packed or b"").read(_MAX_ROW).decode(errors="replace")
        )
    except zstandard.ZstdError:
        return ""
