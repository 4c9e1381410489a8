"""OpenClaw's own copies of the files that it delivered, and its records of them."""

import re
import sqlite3
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from attrs import frozen

from acp_timeline.events.json_values import dig_text
from acp_timeline.projections.document.references import OUTGOING, label
from acp_timeline.projections.openclaw.copies import STORED_COPY

from ..files import InputError, StrPath
from .history import parsed
from .sqlite_store import database

_URL = re.compile(re.escape(OUTGOING) + r"([^/]+)/([0-9a-fA-F-]{36})/\w+")
_ORIGINALS = "outgoing/originals"
_DATABASE = "state/openclaw.sqlite"
_SIGNS = (
    _DATABASE,
    "media/outgoing",
    "agents/*/agent/openclaw-agent.sqlite",
    "agents/*/sessions/sessions.json",
)
# A transcript file is this many levels below the state folder: agents/<name>/agent/<file>.
_DEPTH = 4


@frozen
class StoredCopy:
    """`keys` are the session keys in the URL and in the record.

    `paths` are where the file was written, and where it would be if the state folder has moved.
    """

    keys: tuple[str, str]
    paths: tuple[str, str]


def state_folder_of(location: StrPath) -> Path | None:
    """`location` is the state folder, the folder above it, or anything in it that names a transcript."""
    start = Path(location).expanduser().resolve()
    folders = (start / ".openclaw", start, *start.parents[:_DEPTH])
    return next((each for each in folders if any(any(each.glob(sign)) for sign in _SIGNS)), None)


def find_copy(url: str, folder: Path) -> StoredCopy | None:
    found = _URL.fullmatch(url)
    record = found and (_in_database(folder, found[2]) or _in_file(folder, found[2]))
    if not (found and record):
        return None
    key, path = record
    return StoredCopy((unquote(found[1]), key), (path, str(folder / "media" / _ORIGINALS / label(path))))


def copy_records(folder: Path, key: str) -> list[dict[str, Any]]:
    """A session's stored copies, as records to append to its transcript. Their file names are not masked."""
    return [
        {
            "type": STORED_COPY,
            "url": f"{OUTGOING}{quote(key, safe='')}/{row.get('attachment_id')}/full",
            "name": row.get("original_filename"),
            "created": row.get("created_at"),
            "messageId": row.get("message_id"),
        }
        for row in _rows(folder, "session_key", key)
    ]


def _rows(folder: Path, column: str, value: str) -> list[dict[str, Any]]:
    query = f"""SELECT * FROM managed_outgoing_image_records
        WHERE {column} = ? AND original_media_subdir = ? AND NOT cleanup_pending"""
    try:
        with database(folder / _DATABASE) as connection:
            connection.row_factory = sqlite3.Row
            return [dict(row) for row in connection.execute(query, (value, _ORIGINALS))]
    except InputError:
        return []


def _in_database(folder: Path, attachment_id: str) -> tuple[str, str] | None:
    """The copy's session key and path, from the database of OpenClaw 2026.9."""
    for row in _rows(folder, "attachment_id", attachment_id):
        key, root, name = (
            str(row.get(each)) for each in ("session_key", "original_media_root", "original_media_id")
        )
        if name == label(name):
            return key, f"{root}/{_ORIGINALS}/{name}"
    return None


def _in_file(folder: Path, attachment_id: str) -> tuple[str, str] | None:
    """The copy's session key and path, from the JSON record of OpenClaw 2026.7."""
    try:
        record = parsed((folder / f"media/outgoing/records/{attachment_id}.json").read_text("utf-8"))
    except (OSError, ValueError):
        return None
    key, path = dig_text(record, "sessionKey"), dig_text(record, "original", "path")
    return (key, path) if key and path else None
