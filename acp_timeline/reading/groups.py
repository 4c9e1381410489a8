"""Collects linked sessions from their files, and keeps in memory only what a later group still needs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeAlias

from attrs import frozen

from acp_timeline.events import ConnectionChanged, Diagnostic, Disconnected, Event
from acp_timeline.events.framing.frame import Frame
from acp_timeline.events.joining.ordering import joined
from acp_timeline.events.joining.parts import MessageRead, Run, Visit
from acp_timeline.projections import redaction

from .links import Links, plain

Load: TypeAlias = Callable[[str], tuple[list[Run], list[Visit]]]


@frozen
class Group:
    """Sessions that must be folded together, and the `files` that they come from. Read `events` only once."""

    files: list[str]
    events: Iterable[Event]

    def messages(self) -> Iterator[tuple[str | None, Frame | None, list[Event]]]:
        """Each message with its file and events. An event that joining added has no file and no frame."""
        for event in self.events:
            if type(event) is MessageRead:
                yield event.file, event.frame, event.events
            elif event.line is None and type(event) in (ConnectionChanged, Disconnected):
                yield None, None, [event]


class Grouper:
    """Decodes each file once, when a group first needs it, and keeps its other sessions for later groups."""

    def __init__(self, links: Links, load: Load) -> None:
        self._files_of: Mapping[str, list[str]] = links.files_by_session()
        self._linked, self._load, self._loaded = links.linked, load, set[str]()
        # Decoded but not yet in a group: each session's visits, and each file's runs and sessions.
        self._visits: dict[str, list[Visit]] = {}
        self._runs: dict[str, list[Run]] = {}
        self._sessions: dict[str, set[str]] = {}

    def starting_at(self, path: str) -> Iterator[Group]:
        """Yield the group of this file's sessions, and then groups for the other sessions decoded so far."""
        self._decode(path)
        while self._runs:
            first = next(iter(self._runs))
            yield self._take(self._sessions[first], [first])

    def of_sessions(self, prefixes: Iterable[str]) -> Group:
        starts = tuple(map(plain, prefixes))
        return self._take([name for name in self._files_of if name.startswith(starts)], [])

    def of_files(self, paths: Iterable[str]) -> Group:
        for path in paths:
            self._decode(path)
        return self._take(self._visits, list(self._runs))

    def _decode(self, path: str) -> None:
        if path in self._loaded:
            return
        self._loaded.add(path)
        runs, visits = self._load(path)
        if runs:
            self._runs[path], self._sessions[path] = runs, set()
        for visit in visits:
            for name in _names(visit):
                self._visits.setdefault(name, []).append(visit)
                self._sessions[path].add(name)

    def _take(self, sessions: Iterable[str], files: list[str]) -> Group:
        waiting, taken, visits = sorted(sessions), set[str](), dict[Visit, None]()
        while waiting:
            if (name := waiting.pop()) in taken:
                continue
            taken.add(name)
            for path in self._files_of.get(name, ()):
                self._decode(path)
            waiting += sorted(self._linked.get(name, ()))
            for visit in self._visits.pop(name, ()):
                if visit not in visits:
                    visits[visit] = None
                    waiting += sorted(_names(visit))
        paths = sorted({*files, *(visit.run.file for visit in visits)})
        events = list(joined([run for path in paths for run in self._runs[path]], visits, redaction.MASK))
        for run in {visit.run for visit in visits}:  # Report a shared diagnostic in the first group only.
            run.shared = [entry for entry in run.shared if type(entry[2]) is not Diagnostic]
        for path in paths:
            self._runs[path] = [run for run in self._runs[path] if run.has_sessions]
            self._sessions[path] -= taken
            if not self._sessions[path]:
                del self._runs[path], self._sessions[path]
        return Group(paths, events)


def _names(visit: Visit) -> set[str]:
    return set(map(plain, visit.members | visit.forked_from))
