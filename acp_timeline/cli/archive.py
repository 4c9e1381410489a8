"""Writes the archive of `replay FOLDER -o SITE/`: an index, and a page for each conversation.

Each file ends with a checksum of its content. A later run replaces or removes only the files whose checksum
still matches, so it leaves alone both other people's files and pages that someone has edited.
"""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from acp_timeline.projections.document.types import Document
from acp_timeline.projections.views.archive import Row, conversations, index_page, row_of
from acp_timeline.projections.views.html import page
from acp_timeline.projections.views.phrases import count

from ..files import InputError
from .destination import Destination
from .output import warn

_INDEX = "index.html"
_OWN_NAME = re.compile(r"index\.html|conversation-[0-9a-f]{16}\.html")


def write_archive(destination: Destination, documents: Iterable[Document], *, private: bool) -> None:
    """Write the pages and the index. Documents are handled one at a time, so memory use stays low."""

    def write(name: str, html: str) -> None:
        content = html.encode(errors="replace")
        destination.write_file(destination.path / name, [content, _checksum(content)], private=private)

    try:
        earlier = _earlier_files(destination.path)
        rows: dict[str, Row] = {}
        for key, conversation in (each for document in documents for each in conversations(document)):
            name = _page_name(key, rows)
            destination.path.mkdir(parents=True, exist_ok=True)
            write(name, page(conversation, index=_INDEX))
            rows[name] = row_of(conversation, name)
        if not rows:
            raise InputError(f"{destination.path}: nothing was written, since no recording holds a turn")
        write(_INDEX, index_page(rows.values()))
        # A page that the index no longer lists may hold text that this run has redacted.
        if outdated := earlier - {_INDEX, *rows}:
            for name in outdated:
                (destination.path / name).unlink()
            warn(f"{destination.path}: removed {count(len(outdated), 'earlier page')}")
    except OSError as error:
        raise InputError(f"{error.filename or destination.path}: {error.strerror}") from error


def _earlier_files(site: Path) -> set[str]:
    """The names of the files that an earlier run wrote. Raises if another file has such a name."""
    paths = [path for path in site.iterdir() if _OWN_NAME.fullmatch(path.name)] if site.exists() else []
    for path in paths:
        if path.is_symlink() or not path.is_file() or not _is_unchanged(path.read_bytes()):
            raise InputError(
                f"{path}: acp-timeline did not write this file, or it was changed since; "
                "move it, or choose another folder"
            )
    return {path.name for path in paths}


def _is_unchanged(data: bytes) -> bool:
    # Git may have changed the line endings of an archive that is kept in a repository.
    data = data.replace(b"\r\n", b"\n")
    size = len(_checksum(b""))
    return data[-size:] == _checksum(data[:-size])


def _checksum(content: bytes) -> bytes:
    return f"\n<!-- acp-timeline archive {hashlib.sha256(content).hexdigest()} -->\n".encode()


def _page_name(key: str, taken: dict[str, Row]) -> str:
    """A file name that is the same in each run, so that bookmarks keep working.

    Redaction can give two conversations the same `key`, so a name that is `taken` is hashed again.
    """
    digest = hashlib.sha256(ascii(key).encode())
    while (name := f"conversation-{digest.hexdigest()[:16]}.html") in taken:
        digest.update(b"+")
    return name
