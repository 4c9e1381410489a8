"""Finds out which files and sessions belong together, with a text search that is far faster than decoding.

The search may find false links. They are harmless, and only cause more files to be read together.
"""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress

from attrs import Factory, define

from acp_timeline.events.dialects.openclaw import KEY_FIELD, full_key
from acp_timeline.events.framing.scan import scan_line
from acp_timeline.events.joining.starts import UNIQUE_LENGTH
from acp_timeline.events.tape_format import MAX_LINE
from acp_timeline.projections import redaction

from ..files import as_text, open_binary
from .recording import files_of

# An id is compared up to its first character that a log might escape.
_PLAIN = r"[-\w:.]*+"
_VALUE = rf"""\\*+["']\s*+:\s*+\\*+["']({_PLAIN})"""
# The first letter is left out, so that this also finds keys such as `childSessionId`.
_SESSION = re.compile(rf"ession(?:Id|_id){_VALUE}", re.ASCII)
_CONVERSATION = re.compile(rf"{KEY_FIELD}{_VALUE}", re.ASCII)
_ITEM = re.compile(rf"Id(?:(?<=toolCallId)|(?<=messageId)){_VALUE}", re.ASCII)
_LIST = re.compile(r'"sessions"\s*:\s*(?=\[)')
_PLAIN_START = re.compile(_PLAIN, re.ASCII)
_HEAD, _BLOCK = 2**16, 2**20
# An id shared by more sessions than this probably comes from a counter, like `call_1`, and not from a fork.
# Long ids in files that only load sessions, as pulled files do, have no such limit.
_MAX_FORKS = 32


def plain(name: str) -> str:
    """The part of an id that the search compares."""
    return str(_PLAIN_START.findall(name)[0])


@define
class Survey:
    """What the search found in one file. The three numbers help to tell an original from its copies."""

    sessions: set[str] = Factory(set)
    masks: int = 0
    size: int = 0
    checksum: int = 0


@define
class Links:
    """Sessions are `linked` if they have the same conversation key, or share a message or a tool call.

    `last_start` is the time at which the newest file begins.
    """

    surveys: dict[str, Survey] = Factory(dict)
    linked: dict[str, set[str]] = Factory(dict)
    last_start: float = 0
    # Until `finish`: the sessions that have each message id or tool call id.
    _owners: dict[str, tuple[str, ...]] = Factory(dict)
    # Until `finish`: the first session that has each long id, in a file that creates no session.
    _first_copies: dict[str, str] = Factory(dict)

    def search(self, path: str) -> None:
        survey, creates_sessions = Survey(), False
        session: str | None = None
        for text in _blocks(path):
            if not survey.size:
                self.last_start = max(self.last_start, _start_of(text))
            survey.masks += text.count(redaction.MASK)
            survey.size += len(text)
            survey.checksum = zlib.crc32(text[-1000:].encode(errors="replace"), survey.checksum)
            creates_sessions = creates_sessions or "session/new" in text
            pieces, session = _by_session(_without_lists(text), session)
            for name, piece in pieces.items():
                if name is not None:
                    survey.sessions.add(name)
                    self._note_ids(name, piece, may_be_fork=not creates_sessions)
        survey.sessions = survey.sessions or {""}
        self.surveys[path] = survey

    def finish(self) -> None:
        for first, *others in set(self._owners.values()):
            for other in others if len(others) < _MAX_FORKS else ():
                self._link(first, other)
        self._owners, self._first_copies = {}, {}

    def files_by_session(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for path, survey in self.surveys.items():
            for name in survey.sessions:
                files.setdefault(name, []).append(path)
        return files

    def parts(self) -> Iterator["Links"]:
        """Split into independent `Links`, so that no session or link connects the files of two of them."""
        files, surveys, linked = self.files_by_session(), dict(self.surveys), dict(self.linked)
        for first in self.surveys:
            part = Links(last_start=self.last_start)
            waiting = list(surveys[first].sessions) if first in surveys else []
            while waiting:
                if (name := waiting.pop()) in linked:
                    waiting += part.linked.setdefault(name, linked.pop(name))
                for path in filter(surveys.__contains__, files.pop(name, ())):
                    waiting += part.surveys.setdefault(path, surveys.pop(path)).sessions
            if part.surveys:
                yield part

    def _note_ids(self, session: str, text: str, *, may_be_fork: bool) -> None:
        for key in set(_CONVERSATION.findall(text)):
            self._link(session, full_key(key))
        for item in set(_ITEM.findall(text)):
            if may_be_fork and len(item) >= UNIQUE_LENGTH:
                first = self._first_copies.setdefault(item, session)
                if first != session:
                    self._link(first, session)
                    continue
            owners = self._owners.get(item, ())
            if session not in owners and len(owners) <= _MAX_FORKS:
                self._owners[item] = (*owners, session)

    def _link(self, one: str, other: str) -> None:
        self.linked.setdefault(one, set()).add(other)
        self.linked.setdefault(other, set()).add(one)


def _start_of(text: str) -> float:
    """The time of the first message, if that is on one of the first lines."""
    frames = (frame for line in text[:_HEAD].split("\n", 3)[:3] for frame in scan_line(line))
    return next((frame.time for frame in frames if frame.time), 0)


def _blocks(path: str) -> Iterator[str]:
    for each in files_of(path):
        with open_binary(each) as file, as_text(file, each, id) as text, suppress(UnicodeError):
            while block := text.read(_BLOCK):
                yield block + text.readline(MAX_LINE)


def _without_lists(text: str) -> str:
    """Remove the results of `session/list`, which name sessions whose traffic is not in this file."""
    kept, end = [], 0
    for found in _LIST.finditer(text):
        with suppress(ValueError, RecursionError):
            if found.start() >= end:
                start, end = end, json.JSONDecoder().raw_decode(text, found.end())[1]
                kept.append(text[start : found.start()])
    return "".join([*kept, text[end:]])


def _by_session(text: str, latest: str | None) -> tuple[dict[str | None, str], str | None]:
    """Split the text by the session that was last named, starting with `latest`. Also return the last one."""
    names = set(_SESSION.findall(text)) or {latest}
    if len(names) == 1:
        return dict.fromkeys(names, text), names.pop()
    pieces: dict[str | None, list[str]] = {}
    parts = _SESSION.split(text)
    for name, piece in zip([latest, *parts[1::2]], parts[::2], strict=True):
        pieces.setdefault(name, []).append(piece)
    return {name: "".join(each) for name, each in pieces.items()}, parts[-2]
