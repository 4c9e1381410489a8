"""What the disk says about a reference. Evidence authorizes nothing; this does, each time anew."""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Self
from urllib.parse import unquote

from attrs import Factory, frozen

from acp_timeline.events import Access, AccessResolved
from acp_timeline.events._json import dig_text, parse_json
from acp_timeline.projections._attachments import all_files
from acp_timeline.projections._references import digest, is_web, normalized, path_of, refusal
from acp_timeline.projections.openclaw import session_key
from acp_timeline.reducer import Session, State, Turn

from .._files import StrPath

_OUTGOING = "/api/chat/media/outgoing/"


class Unavailable(Exception):
    """A reference cannot be read. The message is a reason code."""


@frozen
class Resolver:
    """Bound to one generation of one session. It never fetches a URL.

    `folders` maps recorded folders to local ones. `state_folder` is OpenClaw's, for its own media URLs.
    """

    session_id: str
    generation: int
    cwd: str | None = None
    key: str | None = None
    folders: Mapping[str, StrPath] = Factory(dict)
    state_folder: StrPath | None = None

    @classmethod
    def of(
        cls,
        session: Session,
        *,
        folders: Mapping[str, StrPath] | None = None,
        state_folder: StrPath | None = None,
    ) -> Self:
        return cls(
            session.id,
            session.generation,
            session.cwd,
            session_key(session),
            dict(folders or {}),
            state_folder,
        )

    def resolve(self, reference: str) -> Access:
        try:
            is_url = is_web(reference) and not refusal(reference)
            return Access(digest(normalized(reference) if is_url else str(self._locate(reference))))
        except Unavailable as error:
            return Access(reason=str(error))

    def events(self, turns: Iterable[Turn]) -> Iterator[AccessResolved]:
        """An answer for each of the agent's files in `turns`."""
        for turn in turns:
            for uri in dict.fromkeys(file.uri for file in all_files(turn)):
                yield AccessResolved(self.session_id, turn.id, uri, self.resolve(uri))

    def read(
        self, state: State, reference: str, *, limit: int, within: Iterable[StrPath] | None = None
    ) -> bytes:
        """The file's bytes, if it is at most `limit` long and under one of `within`. Raises `Unavailable`."""
        session = state.session(self.session_id)
        if session is None or session.generation != self.generation:
            raise Unavailable("stale-generation")
        path = self._locate(reference)
        if within is not None and not any(
            path.is_relative_to(Path(each).expanduser().resolve()) for each in within
        ):
            raise Unavailable("outside-folders")
        try:
            # The path may have become a pipe since it was checked, and opening one would block.
            descriptor = os.open(
                path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
            )
            try:
                if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                    raise Unavailable("not-a-file")
                with open(descriptor, "rb", closefd=False) as file:
                    data = file.read(limit + 1)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise Unavailable("unreadable") from error
        if len(data) > limit:
            raise Unavailable("too-large")
        return data

    def _locate(self, reference: str) -> Path:
        if reference.startswith(_OUTGOING) and not refusal(reference):
            reference = self._outgoing(reference)
        if reason := refusal(reference):
            raise Unavailable(reason)
        if path_of(reference) is None:
            raise Unavailable("not-local")
        recorded = normalized(reference, self.cwd)
        if reason := refusal(recorded):  # The cwd comes from the recording too.
            raise Unavailable(reason)
        try:
            path = self._mapped(recorded).expanduser()
            if not path.is_absolute():
                raise Unavailable("not-local")
            path = path.resolve(strict=True)
            if not (path.is_file() or path.is_dir()):
                raise Unavailable("not-a-file")
        except (OSError, ValueError, RuntimeError) as error:
            raise Unavailable("missing") from error
        return path

    def _mapped(self, recorded: str) -> Path:
        wanted = recorded.replace("\\", "/")
        for folder in sorted(self.folders, key=len, reverse=True):
            start = normalized(folder).replace("\\", "/").rstrip("/")
            if wanted == start or wanted.startswith(f"{start}/"):
                return Path(self.folders[folder]).expanduser().absolute() / wanted[len(start) + 1 :]
        return Path(recorded)

    def _outgoing(self, reference: str) -> str:
        """The file behind one of the gateway's own URLs, if its record names this same session."""
        found = re.fullmatch(r"([^/]+)/([0-9a-fA-F-]{36})/\w+", reference.removeprefix(_OUTGOING))
        if found is None or self.state_folder is None:
            raise Unavailable("no-record")
        try:
            path = Path(self.state_folder).expanduser() / "media/outgoing/records" / f"{found[2]}.json"
            record = parse_json(path.read_text("utf-8"))
        except (OSError, ValueError) as error:
            raise Unavailable("no-record") from error
        if not (self.key == unquote(found[1]) == dig_text(record, "sessionKey")):
            raise Unavailable("other-session")
        return dig_text(record, "original", "path") or "\0"
