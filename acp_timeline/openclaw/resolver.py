"""What the disk says about a reference. Evidence authorizes nothing; this does, each time anew."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from attrs import Factory, frozen

from acp_timeline.events import Access, AccessResolved
from acp_timeline.projections.document.attachments import all_files, located
from acp_timeline.projections.document.references import (
    OUTGOING,
    digest,
    is_web,
    normalized,
    path_of,
    refusal,
)
from acp_timeline.projections.openclaw.sessions import full_key, session_key
from acp_timeline.reducer import Session, State, Turn

from ..files import StrPath
from .outgoing import find_copy


class Unavailable(Exception):
    """A reference cannot be read. The message is a reason code."""


@frozen
class Resolver:
    """Bound to one generation of one session. It never fetches a URL.

    `folders` maps recorded folders to local ones. `state_folder` is OpenClaw's, for its own media URLs
    and for the copies that stand in for files that are gone.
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

    def resolve(self, reference: str, *, stored_copy: str | None = None) -> Access:
        try:
            is_url = is_web(reference) and not refusal(reference)
            return Access(
                digest(normalized(reference) if is_url else str(self._find(reference, stored_copy)))
            )
        except Unavailable as error:
            return Access(reason=str(error))

    def events(self, turns: Iterable[Turn]) -> Iterator[AccessResolved]:
        """An answer for each of the agent's files in `turns`."""
        for turn in turns:
            copies = _stored_copies([turn])
            for uri in dict.fromkeys(file.uri for file in all_files(turn)):
                access = self.resolve(uri, stored_copy=copies.get(uri))
                yield AccessResolved(self.session_id, turn.id, uri, access)

    def read(
        self,
        state: State,
        reference: str,
        *,
        limit: int,
        within: Iterable[StrPath] | None = None,
        turn_id: str | None = None,
    ) -> bytes:
        """The file's bytes, if it is at most `limit` long and under one of `within`. Raises `Unavailable`.

        If the file is gone, they are those of the copy delivered in `turn_id`, or else of the newest copy.
        """
        session = state.session(self.session_id)
        if session is None or session.generation != self.generation:
            raise Unavailable("stale-generation")
        turns = session.turns if turn_id is None else filter(None, [session.turn(turn_id)])
        path = self._find(reference, _stored_copies(turns).get(reference))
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

    def _find(self, reference: str, stored_copy: str | None) -> Path:
        if reference.startswith(OUTGOING) and not refusal(reference):
            return self._outgoing(reference)
        try:
            return self._locate(reference)
        except Unavailable as error:
            # A copy stands in for a file that is not here, never for one that is refused.
            if stored_copy and str(error) in ("missing", "not-local"):
                with suppress(Unavailable):
                    return self._outgoing(stored_copy)
            raise

    def _locate(self, reference: str) -> Path:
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

    def _outgoing(self, url: str) -> Path:
        """The file behind one of the gateway's own URLs, if its record names this same session."""
        copy = None if self.state_folder is None else find_copy(url, self.state_folder)
        if copy is None:
            raise Unavailable("no-record")
        if self.key is None or any(full_key(key) != full_key(self.key) for key in copy.keys):
            raise Unavailable("other-session")
        written, moved = copy.paths
        with suppress(Unavailable):
            return self._locate(moved)
        return self._locate(written)


def _stored_copies(turns: Iterable[Turn]) -> dict[str, str]:
    files = (file for turn in turns for each in turn.supplements for file in each.attachments)
    return {located(file): file.stored_copy for file in files if file.stored_copy}
