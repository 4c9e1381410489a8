"""Searches prompts, messages, thoughts, tools' input and output, errors, and the names of sent files."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import chain
from typing import Any, TypeAlias

from attrs import frozen

from acp_timeline.events.json_values import dig

from .document.derived import date_of
from .document.export import exported
from .document.texts import block_text, said
from .document.types import Document, Session, Tool, ToolContent, Turn
from .safe_text import one_line, without_escapes
from .views.phrases import failures

_CONTEXT, _MAX_MATCH = 40, 200
# A line of the recording, the kind of thing that begins there, and the excerpts that match in it.
_Found: TypeAlias = tuple[int | None, str, list[str]]


@frozen
class Hit:
    """`line` is where the prompt, message or call began, and `where` says which of those it is.

    `file` is None unless the turn was read from a folder. `day` is None for a turn with no date.
    """

    file: str | None
    line: int | None
    day: date | None
    session_id: str
    turn: int
    where: str
    words: str


def search(data: Document, pattern: re.Pattern[str]) -> list[Hit]:
    """Return a hit for each line of text that matches, in the order of sessions and turns.

    An inherited turn is left out, since it is found in the session that ran it.
    """
    return [hit for session in exported(data)["sessions"] for hit in _hits_in(session, pattern)]


def _hits_in(session: Session, pattern: re.Pattern[str]) -> Iterator[Hit]:
    file_errors: dict[str | None, list[_Found]] = {}
    for failure in failures(session["activity"]):
        if failure.path is not None:
            found = failure.line, "error", _matches(pattern, failure.text)
            file_errors.setdefault(failure.turn_id, []).append(found)
    for turn in (each for each in session["turns"] if not each["inherited"]):
        started = date_of(turn["started_at"])
        day = started.date() if started else None
        for line, where, excerpts in chain(_in_turn(turn, pattern), file_errors.get(turn["id"], ())):
            for words in excerpts:
                yield Hit(turn["file"], line, day, session["id"], turn["number"], where, words)


def _in_turn(turn: Turn, pattern: re.Pattern[str]) -> Iterator[_Found]:
    if turn["prompt"]:
        yield turn["line"], "prompt", _matches(pattern, said(turn["prompt"]))
    for item in turn["items"]:
        # An item without a time in a timed turn was added by a reload, which may be in another file.
        line = turn["line"] if turn["started_at"] and not dig(item, "time") else dig(item, "line")
        if item["kind"] == "tool":
            yield from _in_tool(item, line, pattern)
        elif item["kind"] == "permission":
            yield line, "permission", _matches(pattern, *_contents(item["content"]))
        elif item["kind"] == "supplement":
            yield turn["line"], "caption", _matches(pattern, item.get("caption"))
        elif "text" in item and item["kind"] != "restated":
            kind = str(item.get("role", item["kind"])).replace("_", " ")
            yield line, kind, _matches(pattern, said(item))  # type: ignore[arg-type]
    for terminal in turn["terminals"]:
        yield terminal["line"], "terminal", _matches(pattern, terminal["command"], terminal["output"])
    for file in turn["attachments"]:
        # The address of a file that came over ACP has been searched with its message.
        uri = None if file["source"] == "acp" or file["uri"].startswith("data:") else file["uri"]
        name = None if file["source"] == "acp" and file["name"] in file["uri"] else file["name"]
        yield turn["line"], "file", _matches(pattern, name) or _matches(pattern, uri)
    if turn["error"]:
        yield turn["line"], "error", _matches(pattern, turn["error"]["message"], turn["error"].get("data"))


def _in_tool(tool: Tool, line: int | None, pattern: re.Pattern[str]) -> Iterator[_Found]:
    """Searches a call's input and output without reporting a match twice.

    The title is searched only if the input has no match, and the raw output adds only new matches.
    """
    inputs = _matches(pattern, tool["raw_input"]) or _matches(pattern, tool["title"])
    outputs = _matches(pattern, *_contents(tool["content"]))
    shown = "\n".join((*inputs, *outputs))
    raw = [words for words in _matches(pattern, tool["raw_output"], seen=outputs) if words not in shown]
    yield line, "tool input", inputs
    yield line, "tool output", outputs + raw


def _contents(contents: list[ToolContent]) -> Iterator[str]:
    for each in contents:
        if "content" in each:
            yield block_text(each["content"])
        yield from _leaves([each.get("path"), [change.get("path") for change in each.get("changes", ())]])
        yield from _leaves([each.get("old_text"), each.get("new_text"), dig(each, "patch", "text")])


def _leaves(value: Any) -> Iterator[str]:
    """Yield a payload's strings and numbers, so that a pattern need not allow for JSON's escapes."""
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _matches(pattern: re.Pattern[str], *values: Any, seen: Iterable[str] = ()) -> list[str]:
    """An excerpt of each matching line in `values`, except those in `seen` or found in an earlier string."""
    known, excerpts = set(seen), list[str]()
    for text in _leaves(list(values)):
        new = [words for words in _excerpts(without_escapes(text), pattern) if words not in known]
        known.update(new)
        excerpts += new
    return excerpts


def _excerpts(text: str, pattern: re.Pattern[str]) -> Iterator[str]:
    place = 0
    while place < len(text) and (match := pattern.search(text, place)):
        first, last = match.start(), max(match.start(), match.end() - 1)
        line_start = text.rfind("\n", 0, first) + 1
        line_end = len(text) if (found := text.find("\n", last)) < 0 else found
        start = max(line_start, first - _CONTEXT)
        end = min(line_end, min(match.end(), first + _MAX_MATCH) + _CONTEXT)
        yield "…" * (start > line_start) + one_line(text[start:end]) + "…" * (end < line_end)
        place = line_end + 1
