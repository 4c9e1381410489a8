"""Finds out which files and sessions belong together, with a text search that is far faster than decoding.

The search may find too much, which only means that more is read together.
"""

import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from attrs import Factory, define

from acp_timeline.events.framing.lines import frames_of
from acp_timeline.events.tape_format import MAX_LINE
from acp_timeline.projections.redaction import MASK

from ..files import as_text, open_binary
from .recording import files_of

# An id is compared up to its first character that a log might escape.
_PLAIN = r"[-\w:.]*+"
_VALUE = rf"""\\*+["']\s*+:\s*+\\*+["']({_PLAIN})"""
_SESSION = re.compile(rf"ession(?:Id|_id){_VALUE}", re.ASCII)
_CONVERSATION = re.compile(rf"sessionKey{_VALUE}", re.ASCII)
_ITEM = re.compile(rf"Id(?:(?<=toolCallId)|(?<=messageId)){_VALUE}", re.ASCII)
_LIST = re.compile(r'"sessions"\s*:\s*(?=\[)')
_PLAIN_START = re.compile(_PLAIN, re.ASCII)
_BLOCK = 2**20
# An id that more sessions share comes from a counter, as `call_1` does, and is no sign of a fork.
_MAX_FORKS = 32


def plain(name: str) -> str:
    return _PLAIN_START.findall(name)[0]  # type: ignore[no-any-return]


@define
class Survey:
    """What the search found in one file. `start` is the time of its first message."""

    sessions: set[str] = Factory(set)
    start: float = 0
    is_masked: bool = False
    size: int = 0
    checksum: int = 0


class Links:
    """Sessions are linked if they have the same conversation key, or share a message or a tool call."""

    def __init__(self) -> None:
        self._linked: dict[str, set[str]] = {}
        self._owners: dict[str, tuple[str, ...]] = {}

    def survey(self, path: str) -> Survey:
        survey, session = Survey(), ""
        for text in _blocks(path):
            if not survey.size:
                frames = frames_of(text[:_BLOCK].split("\n", 3)[:3])
                survey.start = next((frame.time for frame in frames if frame.time), 0)
            survey.is_masked |= MASK in text
            survey.size += len(text)
            survey.checksum = zlib.crc32(text[-1000:].encode(errors="replace"), survey.checksum)
            for session, part in _by_session(_without_lists(text), session):  # noqa: B020
                survey.sessions.add(session)
                self._note(session, part)
        survey.sessions = survey.sessions - {""} or {""}
        return survey

    def _note(self, session: str, text: str) -> None:
        for key in set(_CONVERSATION.findall(text)):
            self._link(session, key)
        for item in set(_ITEM.findall(text)):
            owners = self._owners.get(item, ())
            if session not in owners and len(owners) <= _MAX_FORKS:
                self._owners[item] = (*owners, session)

    def _link(self, one: str, other: str) -> None:
        self._linked.setdefault(one, set()).add(other)
        self._linked.setdefault(other, set()).add(one)

    def finish(self) -> dict[str, set[str]]:
        """For each session, those that it is directly linked to."""
        for first, *others in set(self._owners.values()):
            for other in others if len(others) < _MAX_FORKS else ():
                self._link(first, other)
        return self._linked


def _blocks(path: str) -> Iterator[str]:
    for each in files_of(path):
        with open_binary(each) as file, as_text(file, each, id) as text, suppress(UnicodeError):
            while block := text.read(_BLOCK):
                yield block + text.readline(MAX_LINE)


def _without_lists(text: str) -> str:
    """The answer to `session/list` names every session, though the file holds nothing of them."""
    kept, end = [], 0
    for found in _LIST.finditer(text):
        with suppress(ValueError, RecursionError):
            if found.start() >= end:
                start, end = end, json.JSONDecoder().raw_decode(text, found.end())[1]
                kept.append(text[start : found.start()])
    return "".join([*kept, text[end:]])


def _by_session(text: str, session: str) -> Iterable[tuple[str, str]]:
    """Each piece of text goes with the session that was named last."""
    names = set(_SESSION.findall(text))
    if len(names) <= 1:
        return [(names.pop() if names else session, text)]
    pieces: dict[str, list[str]] = {}
    parts = [session, *_SESSION.split(text)]
    for name, piece in zip(parts[::2], parts[1::2], strict=True):
        pieces.setdefault(name, []).append(piece)
    return [(name, "".join(each)) for name, each in pieces.items()]
