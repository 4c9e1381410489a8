"""Opens whatever a `--transcript` path names, and finds a session in it by key."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from attrs import Factory, evolve, frozen

from ..files import InputError, StrPath, open_binary
from .history import History
from .json_store import indexed_sessions, read_file
from .sqlite_store import database_sessions
from .stored_copies import copy_records, state_folder_of

_DATABASE, _INDEX = "openclaw-agent.sqlite", "sessions.json"
_KEYS_LISTED = 20


@frozen
class Source:
    """The sessions at the path `name`, by key. If the path is one transcript, `single` is that transcript."""

    name: str
    by_key: dict[str, Callable[[], History]] = Factory(dict)
    single: History | None = None

    def find(self, key: str | None) -> History | None:
        """The one session that matches `key`, or None.

        OpenClaw stores keys in lower case, and adds the prefix `agent:<name>:` if it is missing.
        """
        wanted = (key or "").lower()
        keys = [each for each in self.by_key if each.lower() == wanted]
        keys = keys or [each for each in self.by_key if each.lower().split(":", 2)[2:] == [wanted]]
        if len(keys) != 1:
            return None
        history = self.by_key[keys[0]]()
        folder = state_folder_of(self.name)
        return evolve(history, records=history.records + copy_records(folder, keys[0])) if folder else history

    def histories(self) -> Iterator[History]:
        """Every session that can be read."""
        yield from filter(None, [self.single])
        for load in self.by_key.values():
            with suppress(InputError):
                yield load()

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
        return Source(str(path), database_sessions(path) if is_database else indexed_sessions(path))
    history, key = read_file(path)
    index = path.with_name(_INDEX)
    if index.is_file() and path.name.partition(".jsonl")[0] in index.read_text("utf-8", "replace"):
        return Source(str(path), indexed_sessions(index), history)
    return Source(str(path), {key: lambda: history} if key else {}, history)


def store_paths(location: StrPath) -> list[Path]:
    """The paths that belong to the transcript: a single file with its SQLite files, or OpenClaw's folder."""
    path = Path(location).expanduser()
    if path.is_dir():
        return [path / ".openclaw" if (path / ".openclaw").is_dir() else path]
    is_in_store = path.name.startswith((_DATABASE, "openclaw.json")) or path.with_name(_INDEX).is_file()
    beside = [Path(f"{path}{ending}") for ending in ("-wal", "-shm", "-journal")]
    return [path, *beside, *([path.parent] if is_in_store else [])]


def _folder(path: Path) -> Source:
    def find(folder: str, name: str) -> list[Path]:
        parents = ("", f"{folder}/", f"*/{folder}/", f"agents/*/{folder}/", f".openclaw/agents/*/{folder}/")
        return next(filter(None, (sorted(path.glob(parent + name)) for parent in parents)), [])

    indexes, databases = find("sessions", _INDEX), find("agent", _DATABASE)
    sessions = {key: load for index in indexes for key, load in indexed_sessions(index).items()}
    # An upgrade leaves the old JSON files behind, so the database takes precedence. OpenClaw 2026.7 may also
    # have a database, but keeps no sessions in it.
    for database in databases:
        sessions |= database_sessions(database, required=not indexes)
    if not indexes and not databases:
        expected = f"agents/*/agent/{_DATABASE} or agents/*/sessions/{_INDEX}"
        raise InputError(f"{path}: no OpenClaw store in this folder (expected {expected})")
    return Source(str(path), sessions)
