"""Reads many files as one history, one group of linked sessions at a time."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from attrs import Factory, define, frozen

from acp_timeline.events import ConnectionChanged, Decoder, Diagnostic, Disconnected, Event
from acp_timeline.events.decoding.stream import EventStream
from acp_timeline.events.dialects.harbor import SUMMARY_FILE
from acp_timeline.events.framing.frame import Frame
from acp_timeline.events.joining.ordering import joined
from acp_timeline.events.joining.parts import MessageRead, Run, Visit, split
from acp_timeline.projections.redaction import MASK

from ..compression import ENDINGS
from ..files import InputError, StrPath
from .links import Links, Survey, plain
from .recording import NoAcp, files_of, messages_of, read_frames

T = TypeVar("T")
Reader = Callable[[str], Iterable[Event]]

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".log", ".txt", *ENDINGS)


def is_folder(path: StrPath) -> bool:
    """The folder of a Harbor run stands for the one recording in it."""
    return path != "-" and Path(path).expanduser().is_dir() and files_of(path) == [path]


def for_folding(path: str) -> Iterable[Event]:
    """The fastest reader: a message's consecutive chunks come as one."""
    decoder = Decoder()
    return EventStream(read_frames(path, decoder), decoder).joined()


def with_messages(path: str) -> Iterable[Event]:
    """The reader that `Group.messages` needs."""
    decoder = Decoder()
    for frame, events in messages_of(read_frames(path, decoder), decoder):
        names = (getattr(event, "session_id", None) for event in events)
        yield from events
        yield MessageRead(path, frame, events, next((name for name in names if name is not None), None))


@frozen
class Group:
    """Sessions that must be folded together, with all that the `files` hold of them."""

    files: list[str]
    events: list[Event]

    def messages(self) -> Iterator[tuple[str | None, Frame | None, list[Event]]]:
        """Each message with its file and events. What joining adds comes with no file and no frame."""
        for event in self.events:
            if type(event) is MessageRead:
                yield event.file, event.frame, event.events
            elif event.line is None and type(event) in (ConnectionChanged, Disconnected):
                yield None, None, [event]


@define
class Folder:
    """The recordings at some paths. Reading goes on past a file that cannot be used.

    Such a file is noted in `errors`, or in `passed_over` if it holds no ACP and the user did not name it.
    """

    files: list[str]
    named: set[str]
    errors: dict[str, InputError] = Factory(dict)
    passed_over: list[str] = Factory(list)
    _surveys: dict[str, Survey] = Factory(dict)
    _links: Mapping[str, set[str]] = Factory(dict)
    _last_start: float = 0

    @classmethod
    def at(cls, paths: Iterable[StrPath], track: Callable[[list[str]], Iterable[str]] = iter) -> "Folder":
        """List and search the files. `track` may show the progress of the search."""
        given, errors = list(map(str, paths)), dict[str, InputError]()
        folder = cls(find_recordings(given, errors), set(given), errors)
        # One file that the user named is read as it is, and a pipe can be read only once.
        if len(folder.files) > 1 or not folder.named.issuperset(folder.files):
            links = Links()
            for path in track([each for each in folder.files if os.path.isfile(os.path.expanduser(each))]):
                if survey := folder.attempt(links.survey, path):
                    folder._surveys[path] = survey
            folder._links = links.finish()
            folder._last_start = max((each.start for each in folder._surveys.values()), default=0)
        return folder

    def session_ids(self) -> list[str]:
        return sorted({name for survey in self._surveys.values() for name in survey.sessions if name})

    def require_recordings(self) -> None:
        """After reading, raise `InputError` if there was nothing but files to pass over."""
        if not self.errors and set(self.passed_over).issuperset(self.files):
            others = f"; files that hold no ACP: {len(self.files)}" if self.files else ""
            raise InputError(f"{', '.join(sorted(self.named))}: no recordings found{others}")

    def groups(self, reader: Reader = for_folding) -> Iterator[Group]:
        """Every session is in exactly one group, and every file is decoded once."""
        pending = _Pending(self, reader)
        for path in self.files:
            if path not in self._surveys:
                yield from self._alone(path, reader)
                continue
            pending.load(path)
            while pending.runs:  # What is already in memory goes first.
                first = next(iter(pending.runs))
                yield pending.take(pending.names[first], [first])

    def group_of(self, sessions: Iterable[str], reader: Reader = for_folding) -> Group:
        """The sessions whose ids begin with one of these, and those linked to them. No other file is read."""
        if not self._surveys:
            return self.whole(reader)
        pending, starts = _Pending(self, reader), tuple(map(plain, sessions))
        return pending.take([name for name in pending.holders if name.startswith(starts)])

    def whole(self, reader: Reader = for_folding) -> Group:
        """All sessions as one group."""
        pending = _Pending(self, reader)
        for path in self._surveys:
            pending.load(path)
        groups = [pending.take(list(pending.visits), list(pending.runs))]
        groups += (
            each for path in self.files if path not in self._surveys for each in self._alone(path, reader)
        )
        return Group([path for each in groups for path in each.files], [e for g in groups for e in g.events])

    def parts(self) -> list["Folder"]:
        """Smaller folders that share no session, so that separate processes can read them."""
        holders, left, parts = self._holders(), dict.fromkeys(self.files), []
        links = dict(self._links)
        for first in self.files:
            part, names, paths = Folder([], set()), list[str](), [first]
            part._links, part._last_start = (own := dict[str, set[str]]()), self._last_start
            while paths or names:
                if names:
                    name = names.pop()
                    paths += holders.pop(name, ())
                    if name in links:
                        names += own.setdefault(name, links.pop(name))
                elif (path := paths.pop()) in left and path not in self.errors:
                    del left[path]
                    part.files.append(path)
                    if survey := self._surveys.get(path):
                        part._surveys[path] = survey
                        names += survey.sessions
            part.files.sort()
            part.named = self.named.intersection(part.files)
            parts += [part] if part.files else []
        return parts

    def _holders(self) -> dict[str, list[str]]:
        holders: dict[str, list[str]] = {}
        for path, survey in self._surveys.items():
            for name in survey.sessions:
                holders.setdefault(name, []).append(path)
        return holders

    def _alone(self, path: str, reader: Reader) -> Iterator[Group]:
        if path not in self.errors and (events := self.attempt(lambda _: list(reader(path)), path)):
            yield Group([path], [ConnectionChanged(0, path), *events])

    def _split(self, path: str, reader: Reader) -> tuple[list[Run], list[Visit]]:
        runs, visits = self.attempt(lambda _: split(path, list(reader(path))), path) or ([], [])
        survey = self._surveys[path]
        for run in runs:
            run.precedence = survey.is_masked, -run.size, -survey.size, survey.checksum, len(path), path
            # A file that a recorder still writes to has a lock beside it.
            is_old = run.start < self._last_start and 0 < run.end <= self._last_start
            run.is_over |= is_old and not os.path.exists(f"{path}.lock")
        return runs, visits

    def attempt(self, work: Callable[[str], T], path: str) -> T | None:
        result = attempt(work, path)
        if not isinstance(result, InputError):
            return result
        if isinstance(result, NoAcp) and path not in self.named:
            self.passed_over.append(path)
        else:
            self.errors[path] = result
        return None


class _Pending:
    """What has been decoded, but not yet given out in a group."""

    def __init__(self, folder: Folder, reader: Reader) -> None:
        self._folder, self._reader, self._loaded = folder, reader, set[str]()
        self.holders = folder._holders()
        self.visits: dict[str, list[Visit]] = {}
        # By file: its runs, and the sessions in it that are still pending.
        self.runs: dict[str, list[Run]] = {}
        self.names: dict[str, set[str]] = {}

    def load(self, path: str) -> None:
        if path in self._loaded:
            return
        self._loaded.add(path)
        runs, visits = self._folder._split(path, self._reader)
        if runs:
            self.runs[path], self.names[path] = runs, set()
        for visit in visits:
            for name in _names(visit):
                self.visits.setdefault(name, []).append(visit)
                self.names[path].add(name)

    def take(self, names: Iterable[str], files: Iterable[str] = ()) -> Group:
        waiting, seen, visits = sorted(names), set[str](), dict[Visit, None]()
        while waiting:
            if (name := waiting.pop()) not in seen:
                seen.add(name)
                for path in self.holders.get(name, ()):
                    self.load(path)
                found = [visit for visit in self.visits.pop(name, ()) if visit not in visits]
                visits |= dict.fromkeys(found)
                waiting += [*self._folder._links.get(name, ()), *(n for each in found for n in _names(each))]
        paths = sorted({*files, *(visit.run.file for visit in visits)})
        runs = [run for path in paths for run in self.runs[path]]
        events = list(joined(runs, visits, lambda text: MASK in text))
        for run in {visit.run for visit in visits}:  # A fault is reported with the file's first group only.
            run.shared = [entry for entry in run.shared if type(entry[2]) is not Diagnostic]
        for path in paths:
            self.runs[path] = [run for run in self.runs[path] if run.sessions]
            self.names[path] -= seen
            if not self.names[path]:
                del self.runs[path], self.names[path]
        return Group(paths, events)


def _names(visit: Visit) -> set[str]:
    return set(map(plain, visit.members | visit.forked_from))


def find_recordings(paths: Iterable[StrPath], errors: dict[str, InputError] | None = None) -> list[str]:
    """Files as given, and under each folder, sorted, the files whose ending a recording may have.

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
            inside = (Path(place, name) for place, _, names in os.walk(top, onerror=fail) for name in names)
            found += sorted(str(each) for each in inside if _may_be_recording(each))
        else:
            found.append(path)
    return list(dict.fromkeys(found))


def _may_be_recording(path: Path) -> bool:
    """A file that cannot be examined is kept, so that reading it reports the cause."""
    is_special = os.path.exists(path) and not os.path.isfile(path)
    return path.suffix in _SUFFIXES and path.name != SUMMARY_FILE and not is_special


def attempt(work: Callable[[str], T], path: str) -> T | InputError:
    """Return the error that keeps one file from being read, so that the rest can go on."""
    try:
        return work(path)
    except InputError as error:
        return type(error)(str(error))  # Without the traceback, which holds all that was read.
    except MemoryError:
        pass  # The memory is freed only after this clause.
    return InputError(f"{path}: out of memory")
