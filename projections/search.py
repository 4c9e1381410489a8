"""Search in the joined text of prompts, messages, thoughts, tools' input and output, and errors."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, TypeAlias

from attrs import frozen

from acp_timeline.events.internals import dig

from .document.export import exported
from .document.texts import block_text, said
from .document.types import Document, Session, ToolContent, Turn
from .safe_text import one_line, without_escapes
from .views.parts import failures

_AROUND, _MAX_MATCH = 40, 200
# A line, what stands there, and its texts.
_Place: TypeAlias = tuple[int | None, str, Iterable[str]]


@frozen
class Hit:
    """`line` is where the prompt, message or call began, and `where` says which it is.

    It has a `session_id` only where there are several sessions.
    """

    line: int | None
    session_id: str | None
    turn: int
    where: str
    words: str


def search(data: Document, pattern: re.Pattern[str]) -> list[Hit]:
    """A hit for each line of text that matches, in the recording's order."""
    sessions = [each for each in exported(data)["sessions"] if each["turns"]]
    hits = [
        Hit(line, session["id"] if len(sessions) > 1 else None, turn["number"], where, words)
        for session in sessions
        for turn, (line, where, texts) in _places_in(session)
        for words in _found(texts, pattern)
    ]
    return sorted(hits, key=lambda hit: hit.line or 0)


def _places_in(session: Session) -> Iterator[tuple[Turn, _Place]]:
    turns = {turn["id"]: turn for turn in session["turns"]}
    yield from ((turn, place) for turn in turns.values() for place in _places(turn))
    for failure in failures(session["activity"]):
        if failure.path is not None and failure.turn_id in turns:
            yield turns[failure.turn_id], (failure.line, "error", [failure.text])


def _places(turn: Turn) -> Iterator[_Place]:
    if turn["prompt"]:
        yield turn["line"], "prompt", [said(turn["prompt"])]
    for item in turn["items"]:
        if item["kind"] == "tool":
            yield item["line"], "tool input", _leaves([item["title"], item["raw_input"]])
            yield item["line"], "tool output", chain(_contents(item["content"]), _leaves(item["raw_output"]))
        elif item["kind"] == "permission":
            yield item["line"], "permission", _contents(item["content"])
        elif "text" in item and item["kind"] != "restated":
            kind = str(item.get("role", item["kind"]))
            yield dig(item, "line"), kind.replace("_", " "), [said(item)]  # type: ignore[arg-type]
    for terminal in turn["terminals"]:
        yield terminal["line"], "terminal", _leaves([terminal["command"], terminal["output"]])
    if turn["error"]:
        yield turn["line"], "error", _leaves([turn["error"]["message"], turn["error"].get("data")])


def _contents(contents: list[ToolContent]) -> Iterator[str]:
    for each in contents:
        if "content" in each:
            yield block_text(each["content"])
        yield from _leaves([each.get("path"), [change.get("path") for change in each.get("changes", ())]])
        yield from _leaves([each.get("old_text"), each.get("new_text"), dig(each, "patch", "text")])


def _leaves(value: Any) -> Iterator[str]:
    """A payload's strings and numbers, as they read without JSON's escapes."""
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _found(texts: Iterable[str], pattern: re.Pattern[str]) -> Iterator[str]:
    """A tool often has the same line as its content and in its raw output, and that is one hit."""
    seen: set[str] = set()
    for text in texts:
        found = [words for words in _excerpts(without_escapes(text), pattern) if words not in seen]
        seen.update(found)
        yield from found


def _excerpts(text: str, pattern: re.Pattern[str]) -> Iterator[str]:
    place = 0
    while place < len(text) and (match := pattern.search(text, place)):
        first, last = match.start(), max(match.start(), match.end() - 1)
        line_start = text.rfind("\n", 0, first) + 1
        line_end = len(text) if (found := text.find("\n", last)) < 0 else found
        start = max(line_start, first - _AROUND)
        end = min(line_end, min(match.end(), first + _MAX_MATCH) + _AROUND)
        yield "…" * (start > line_start) + one_line(text[start:end]) + "…" * (end < line_end)
        place = line_end + 1
