"""Reads many files as one history, one group of linked sessions at a time."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TypeAlias, TypeVar

from attrs import Factory, define

from acp_timeline.events import ConnectionChanged, Decoder, Event
from acp_timeline.events.copying import changed
from acp_timeline.events.decoding.stream import EventStream
from acp_timeline.events.dialects.harbor import SUMMARY_FILE
from acp_timeline.events.joining.parts import MessageRead, Run, Visit, split

from ..compression import ENDINGS
from ..files import InputError, StrPath
from .groups import Group, Grouper
from .links import Links
from .recording import NoAcp, files_of, messages_of, read_frames

T = TypeVar("T")
Reader: TypeAlias = Callable[[str], Iterable[Event]]

_ENDINGS = (".jsonl", ".ndjson", ".json", ".log", ".txt", *ENDINGS)
_DAY = 86_400


def is_folder(path: StrPath) -> bool:
    """The folder of a Harbor run does not count: it stands for the one recording in it."""
    return path != "-" and os.path.isdir(os.path.expanduser(path)) and files_of(path) == [path]


def for_folding(path: str) -> Iterable[Event]:
    """The fastest reader. It joins the consecutive chunks of a message into one event."""
    decoder = Decoder()
    return EventStream(read_frames(path, decoder), decoder).joined()


def with_messages(path: str) -> Iterable[Event]:
    """The reader that `Group.messages` needs."""
    decoder = Decoder()
    for frame, events in messages_of(read_frames(path, decoder), decoder):
        names = (getattr(event, "session_id", None) for event in events)
        yield from events
        yield MessageRead(path, frame, events, next((name for name in names if name is not None), None))


@define
class Folder:
    """The recordings at some paths. Reading goes on past a file that cannot be used.

    Such a file is listed in `errors`. If it contains no ACP and was only found in a folder, not `named` by
    the user, it is listed in `passed_over` instead.
    """

    files: list[str]
    named: set[str]
    errors: dict[str, InputError] = Factory(dict)
    passed_over: list[str] = Factory(list)
    _links: Links = Factory(Links)

    @classmethod
    def at(cls, paths: Iterable[StrPath], track: Callable[[list[str]], Iterable[str]] = iter) -> "Folder":
        """List the files, and search them for links. `track` may show the progress of the search."""
        named, errors = list(map(str, paths)), dict[str, InputError]()
        folder = cls(find_recordings(named, errors), set(named), errors)
        # Skip the search for a single file that the user named, and for pipes, which can be read only once.
        if len(folder.files) > 1 or not folder.named.issuperset(folder.files):
            for path in track([each for each in folder.files if os.path.isfile(os.path.expanduser(each))]):
                folder.attempt(folder._links.search, path)
            folder._links.finish()
        return folder

    def session_ids(self) -> list[str]:
        return sorted(filter(None, self._links.files_by_session()))

    def groups(self, reader: Reader = for_folding) -> Iterator[Group]:
        """Every session is in exactly one group."""
        grouper = self._grouper(reader)
        for path in self.files:
            yield from grouper.starting_at(path) if path in self._links.surveys else self._alone(path, reader)

    def group_of(self, sessions: Iterable[str], reader: Reader = for_folding) -> Group:
        """The sessions whose ids begin with one of these, and those linked to them."""
        return self._grouper(reader).of_sessions(sessions) if self._links.surveys else self.whole(reader)

    def whole(self, reader: Reader = for_folding) -> Group:
        """All sessions as one group."""
        groups = [self._grouper(reader).of_files(self._links.surveys)]
        for path in self.files:
            groups += () if path in self._links.surveys else self._alone(path, reader)
        return Group([path for each in groups for path in each.files], chain(*(g.events for g in groups)))

    def parts(self) -> list["Folder"]:
        """Smaller folders that share no session, so that separate processes can read them."""
        parts = [(sorted(links.surveys), links) for links in self._links.parts()]
        others = (path for path in self.files if path not in self._links.surveys and path not in self.errors)
        parts += (([path], Links()) for path in others)
        return [Folder(files, self.named.intersection(files), links=links) for files, links in parts]

    def require_recordings(self) -> None:
        """Raise `InputError` if there are no files, or if all were passed over."""
        if not self.errors and set(self.passed_over).issuperset(self.files):
            others = f"; files that hold no ACP: {len(self.files)}" if self.files else ""
            raise InputError(f"{', '.join(sorted(self.named))}: no recordings found{others}")

    def attempt(self, work: Callable[[str], T], path: str) -> T | None:
        """The result of `work` on this file. If that fails, the cause is noted and the result is None."""
        with self._noting_errors(path):
            return work(path)
        return None

    @contextmanager
    def _noting_errors(self, path: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if isinstance(error, NoAcp) and path not in self.named:
                self.passed_over.append(path)
            else:  # Copy the error, because its traceback would keep the file's data in memory.
                self.errors[path] = InputError(str(error))
        except MemoryError as error:
            error.__traceback__ = None
            self.errors[path] = InputError(f"{path}: out of memory")

    def _alone(self, path: str, reader: Reader) -> list[Group]:
        """A group for a file that was not searched for links. Its events are streamed to save memory."""

        def events() -> Iterator[Event]:
            yield ConnectionChanged(0, path)
            with self._noting_errors(path):
                for event in reader(path):
                    yield changed(event, file=path) if type(event) is ConnectionChanged else event

        return [] if path in self.errors else [Group([path], events())]

    def _grouper(self, reader: Reader) -> Grouper:
        return Grouper(self._links, functools.partial(self._decode, reader))

    def _decode(self, reader: Reader, path: str) -> tuple[list[Run], list[Visit]]:
        survey = self._links.surveys[path]
        runs, visits = self.attempt(lambda _: split(path, list(reader(path))), path) or ([], [])
        for run in runs:
            run.precedence = survey.masks, -run.size, -survey.size, survey.checksum, len(path), path
            run.is_over = run.is_over or self._has_ended(run)
        return runs, visits

    def _has_ended(self, run: Run) -> bool:
        """Whether the connection has ended. As within one file, it has if another one starts after it.

        The exception is a file with a lock beside it, which may still be being written. A killed recorder
        leaves its lock behind, so the lock is ignored if the newest file starts over a day later.
        """
        last_start = self._links.last_start
        if not run.start or last_start <= run.start or last_start < run.end:
            return False
        return last_start - run.end > _DAY or not os.path.exists(os.path.expanduser(f"{run.file}.lock"))


def find_recordings(paths: Iterable[StrPath], errors: dict[str, InputError] | None = None) -> list[str]:
    """Expand each folder in `paths` to its files with a recording's extension, sorted. Keep other paths.

    A folder that cannot be listed raises `InputError`, or is noted in `errors` if that is given.
    """

    def fail(cause: OSError) -> None:
        error = InputError(f"{cause.filename}: {cause.strerror}")
        if errors is None:
            raise error
        errors[cause.filename] = error

    found: list[str] = []
    for path in map(str, paths):
        if path != "-" and os.path.isdir(top := os.path.expanduser(path)):
            folders = ((Path(place), names) for place, _, names in os.walk(top, onerror=fail))
            inside = (place / name for place, names in folders for name in names if _may_be_recording(name))
            # Pipes and broken links are left out. A file that cannot even be examined stays, and fails later.
            found += sorted(str(each) for each in inside if os.path.isfile(each) or not os.path.lexists(each))
        else:
            found.append(path)
    return list(dict.fromkeys(found))


def _may_be_recording(name: str) -> bool:
    return name.endswith(_ENDINGS) and name != SUMMARY_FILE
