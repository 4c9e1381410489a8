"""Finds an attached file on disk. A path from a recording or transcript is checked before every read."""

import functools
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

from attrs import evolve, field, frozen

from acp_timeline.events import Access, AccessResolved, Attachment
from acp_timeline.events.dialects.openclaw import full_key
from acp_timeline.projections.document.attachments import all_files, located
from acp_timeline.projections.document.references import (
    OUTGOING,
    digest,
    is_web,
    normalized,
    path_of,
    refusal,
)
from acp_timeline.projections.openclaw.evidence import overwritten
from acp_timeline.projections.openclaw.parsing import parse_transcript
from acp_timeline.projections.openclaw.sessions import session_key, turns_by_key
from acp_timeline.reducer import Session, State, Turn

from ..files import InputError, StrPath
from .source import open_source
from .stored_copies import find_copy, state_folder_of

_READ_WITHOUT_BLOCKING = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
TODAYS_VERSION = "today's version, as no copy was kept"


class Unavailable(Exception):
    """A reference cannot be read. The message is a reason code."""


@frozen
class Found:
    """A file that may be read: a copy that was made when it was sent, or else the current file."""

    path: Path
    is_copy: bool

    def open(self) -> IO[bytes]:
        try:
            # The path may have become a pipe since it was checked, and opening one would block.
            descriptor = os.open(self.path, _READ_WITHOUT_BLOCKING)
        except OSError as error:
            raise Unavailable("unreadable") from error
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise Unavailable("not-a-file")
        return os.fdopen(descriptor, "rb")

    def read(self, limit: int) -> bytes:
        try:
            with self.open() as file:
                data = file.read(limit + 1)
        except OSError as error:
            raise Unavailable("unreadable") from error
        if len(data) > limit:
            raise Unavailable("too-large")
        return data


class _Knowledge:
    """Facts that are slow to gather. The resolvers of one command share them."""

    def __init__(self, location: StrPath | None) -> None:
        self._location = location
        self._state_folder: Path | None = None
        self._last_turns: tuple[Session | None, dict[str, Turn]] = None, {}

    @property
    def state_folder(self) -> Path | None:
        """OpenClaw's state folder. Each call searches until it is found, since it may be created later."""
        if self._state_folder is None and self._location is not None:
            self._state_folder = state_folder_of(self._location)
        return self._state_folder

    @functools.cached_property
    def overwritten(self) -> set[tuple[str, str]]:
        """The evidence id and path of each file whose path was sent again later.

        All of OpenClaw's conversations count, recorded or not, since they share the agent's workspace.
        """
        try:
            histories = () if self._location is None else open_source(self._location).histories()
            return overwritten(parse_transcript(each.records) for each in histories)
        except InputError:  # A state folder may hold copies and no transcript.
            return set()

    def last_turns(self, session: Session) -> dict[str, Turn]:
        """The last turn of the session that sent each path."""
        if self._last_turns[0] is not session:
            sent = ((file.uri, turn) for turn in session.turns for file in all_files(turn))
            self._last_turns = session, {normalized(uri, session.cwd): turn for uri, turn in sent}
        return self._last_turns[1]


@frozen
class Resolver:
    """Finds the files of one session, until its next load. It never fetches a URL.

    `folders` maps recorded folders to local ones. `state_folder` is OpenClaw's. It is needed for OpenClaw's
    own media URLs, and for its copies of the files that it delivered.
    """

    session_id: str
    generation: int
    cwd: str | None
    _keys: frozenset[str]
    folders: Mapping[str, StrPath]
    _known: _Knowledge = field(eq=False, repr=False)

    @classmethod
    def of(
        cls,
        session: Session,
        *,
        folders: Mapping[str, StrPath] | None = None,
        state_folder: StrPath | None = None,
    ) -> Self:
        return cls("", 0, None, frozenset(), dict(folders or {}), _Knowledge(state_folder)).for_session(
            session
        )

    def for_session(self, session: Session) -> Self:
        """A resolver for another session, with the same folders."""
        keys = {session_key(session), *turns_by_key(session)}
        full_keys = frozenset(full_key(key) for key in keys if key)
        return evolve(
            self, session_id=session.id, generation=session.generation, cwd=session.cwd, keys=full_keys
        )

    def resolve(self, reference: str, *, stored_copy: str | None = None) -> Access:
        return self._access(Attachment(reference, stored_copy=stored_copy))

    def events(self, turns: Iterable[Turn]) -> Iterator[AccessResolved]:
        """An `AccessResolved` event for each of the agent's files in `turns`."""
        for turn in turns:
            sent = self._sent([turn])
            for uri in dict.fromkeys(file.uri for file in all_files(turn)):
                yield AccessResolved(self.session_id, turn.id, uri, self._access(self._as_sent(uri, sent)))

    def read(
        self,
        state: State,
        reference: str,
        *,
        limit: int,
        within: Iterable[StrPath] | None = None,
        turn_id: str | None = None,
    ) -> bytes:
        """The bytes that `open` gives, if there are at most `limit`. Raises `Unavailable`."""
        return self.find(state, reference, within=within, turn_id=turn_id).read(limit)

    def open(
        self,
        state: State,
        reference: str | Attachment,
        *,
        within: Iterable[StrPath] | None = None,
        turn_id: str | None = None,
    ) -> IO[bytes]:
        """Opens the file that `find` gives. Raises `Unavailable`."""
        return self.find(state, reference, within=within, turn_id=turn_id).open()

    def find(
        self,
        state: State,
        reference: str | Attachment,
        *,
        within: Iterable[StrPath] | None = None,
        turn_id: str | None = None,
        evidence_id: str | None = None,
    ) -> Found:
        """The file as it was sent in `turn_id` or by `evidence_id`, or else as it was last sent.

        Returns the copy that OpenClaw made when it sent the file. Without a copy, returns the current file,
        unless the same path was sent again later. The file or its copy must be in one of the folders
        `within`, if given. Raises `Unavailable`.
        """
        session = state.session(self.session_id)
        if session is None or session.generation != self.generation:
            raise Unavailable("stale-generation")
        if isinstance(reference, Attachment):
            file = evolve(reference, uri=located(reference))
        else:
            turns = session.turns if turn_id is None else filter(None, [session.turn(turn_id)])
            file = self._as_sent(reference, self._sent(turns))
        copy = self._copy_of(file)
        path = copy or self._find(file)
        if within is not None and not self._is_allowed(file, path, within):
            raise Unavailable("outside-folders")
        is_copy = bool(copy or file.copied_from) or file.uri.startswith(OUTGOING)
        if not is_copy and self._was_sent_again(session, file, turn_id, evidence_id):
            raise Unavailable("overwritten")
        return Found(path, is_copy)

    def own_folders(self, workspaces: Iterable[str] = ()) -> list[Path]:
        """The mapped folders, the state folder, and the local paths of the cwd and of `workspaces`."""
        found = [Path(each).expanduser().resolve() for each in self.folders.values()]
        for folder in filter(None, (self.cwd, *workspaces)):
            with suppress(Unavailable):
                # The cwd comes from the recording, and a cwd of `/` would allow reading the whole disk.
                if (path := self._locate(folder)) != path.parent:
                    found.append(path)
        return [*found, *filter(None, [self._root])]

    @property
    def _root(self) -> Path | None:
        return self._known.state_folder

    def _was_sent_again(
        self, session: Session, file: Attachment, turn_id: str | None, evidence_id: str | None
    ) -> bool:
        """Whether a later turn of the session, or any later transcript record, sent the same path."""
        path, turn = normalized(file.uri, self.cwd), session.turn(turn_id or "")
        files = [each for each in all_files(turn) if normalized(each.uri, self.cwd) == path] if turn else []
        if files and self._known.last_turns(session)[path] is not turn:
            return True
        ids = [each for each in (evidence_id, *(each.evidence_id for each in files)) if each]
        return bool(ids) and all((each, path) in self._known.overwritten for each in ids)

    def _sent(self, turns: Iterable[Turn]) -> dict[str, Attachment]:
        """What is known of each file, from the last of `turns` that sent it."""
        known: dict[str, Attachment] = {}
        for turn in turns:
            known |= {normalized(file.uri, self.cwd): Attachment(file.uri) for file in all_files(turn)}
            recovered = [file for each in turn.supplements for file in each.attachments]
            for file in sorted(recovered, key=lambda file: file.stored_copy is not None):
                known[normalized(located(file), self.cwd)] = file
        return known

    def _as_sent(self, reference: str, sent: Mapping[str, Attachment]) -> Attachment:
        return evolve(sent.get(normalized(reference, self.cwd), Attachment(reference)), uri=reference)

    def _access(self, file: Attachment) -> Access:
        """The file's identity, or why it is unavailable. Paths to the same local file get one identity."""
        if is_web(file.uri) and not (refusal(file.uri) or file.masked):
            return Access(digest(normalized(file.uri)))
        try:
            return Access(digest(str(self._find(file))))
        except Unavailable as error:
            copy = self._copy_of(file)
            return Access(digest(str(copy))) if copy else Access(reason=str(error))

    def _find(self, file: Attachment) -> Path:
        if file.uri.startswith(OUTGOING) and not refusal(file.uri):
            return self._outgoing(file.uri)
        try:
            return self._locate(file.uri)  # A name that looks masked may be the file's real name.
        except Unavailable as error:
            if file.masked and str(error) in ("missing", "not-local"):
                raise Unavailable("masked") from error
            raise

    def _copy_of(self, file: Attachment) -> Path | None:
        """The path of OpenClaw's copy of the file. None if there is no copy, or the reference is refused."""
        if file.stored_copy and not (refusal(file.uri) or refusal(normalized(file.uri, self.cwd))):
            with suppress(Unavailable):
                return self._outgoing(file.stored_copy)
        return None

    def _is_allowed(self, file: Attachment, path: Path, within: Iterable[StrPath]) -> bool:
        """Whether the file, or the original of a copy in the state folder, is in an allowed folder."""
        places = [path]
        is_in_store = self._root is not None and path.is_relative_to(self._root)
        for source in (file.uri, file.copied_from) if is_in_store else ():
            if source and path_of(source) is not None and not refusal(source):
                with suppress(OSError, ValueError, RuntimeError):
                    if (original := self._mapped(normalized(source, self.cwd)).expanduser()).is_absolute():
                        places.append(original.resolve())
        folders = [Path(each).expanduser().resolve() for each in within]
        return any(place.is_relative_to(folder) for place in places for folder in folders)

    def _locate(self, reference: str) -> Path:
        if reason := refusal(reference):
            raise Unavailable(reason)
        if path_of(reference) is None:
            raise Unavailable("not-local")
        recorded = normalized(reference, self.cwd)
        if reason := refusal(recorded):  # The cwd comes from the recording, so check the full path too.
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
        copy = None if self._root is None else find_copy(url, self._root)
        if copy is None:
            raise Unavailable("no-record")
        if not self._keys.issuperset(map(full_key, copy.keys)):
            raise Unavailable("other-session")
        written, moved = copy.paths
        with suppress(Unavailable):
            return self._locate(moved)
        return self._locate(written)
