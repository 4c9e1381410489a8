"""OpenClaw's own copies of the files that it delivered, and its records of them."""

import re
from pathlib import Path
from urllib.parse import unquote

from attrs import frozen

from acp_timeline.events.internals import dig_text
from acp_timeline.projections.document.references import OUTGOING, label

from ..files import InputError, StrPath
from .database import database
from .history import parsed

_URL = re.compile(re.escape(OUTGOING) + r"([^/]+)/([0-9a-fA-F-]{36})/\w+")
_ORIGINALS = "outgoing/originals"
# A store's file is this far below the state folder: agents/<name>/agent/<file>.
_DEPTH = 4
_QUERY = """SELECT session_key, original_media_root, original_media_id FROM managed_outgoing_image_records
    WHERE attachment_id = ? AND original_media_subdir = ? AND NOT cleanup_pending"""


@frozen
class StoredCopy:
    """`keys` are the sessions that the URL and the record name.

    `paths` say where the file was written, and where it is if the state folder has moved.
    """

    keys: tuple[str, str]
    paths: tuple[str, str]


def find_copy(url: str, location: StrPath) -> StoredCopy | None:
    """`location` is the state folder, the folder above it, or anything in it that names a transcript."""
    found = _URL.fullmatch(url)
    if found is None:
        return None
    start = Path(location).expanduser().resolve()
    for folder in (start, start / ".openclaw", *start.parents[:_DEPTH]):
        if record := _in_database(folder, found[2]) or _in_file(folder, found[2]):
            key, path = record
            return StoredCopy(
                (unquote(found[1]), key), (path, str(folder / "media" / _ORIGINALS / label(path)))
            )
    return None


def _in_database(folder: Path, attachment_id: str) -> tuple[str, str] | None:
    """Release 2026.9."""
    try:
        with database(folder / "state/openclaw.sqlite") as connection:
            row = connection.execute(_QUERY, (attachment_id, _ORIGINALS)).fetchone()
    except InputError:
        return None
    if row is None:
        return None
    key, root, name = map(str, row)
    return (key, f"{root}/{_ORIGINALS}/{name}") if name == label(name) else None


def _in_file(folder: Path, attachment_id: str) -> tuple[str, str] | None:
    """Release 2026.7."""
    try:
        record = parsed((folder / f"media/outgoing/records/{attachment_id}.json").read_text("utf-8"))
    except (OSError, ValueError):
        return None
    key, path = dig_text(record, "sessionKey"), dig_text(record, "original", "path")
    return (key, path) if key and path else None
