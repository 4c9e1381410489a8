"""How `--follow` writes: under the right headings, and growing text only as far as is safe."""

import re
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from ...formats.table import Style
from ...redaction import Redactor, settled_length
from ...safe_text import printable, without_escapes
from ..text import CHILD_LEAD, TextView
from ..tool_sections import LAST_LINES

# The start of a terminal escape, or of a line end.
_UNFINISHED = re.compile(r"(?:\x1b[^\n]{0,2000}|\r)\Z")
_CARRIED = 8000
_SENTENCE_END = re.compile(r"(?:^|\s)[A-Za-z][a-z]*+[.!?]\s*+\Z")


class Heading(NamedTuple):
    name: Hashable
    lines: Callable[[], list[str]]


class Where(NamedTuple):
    """Whose work a line is: its headings from the session down, and whether it is a subagent's."""

    headings: tuple[Heading, ...] = ()
    is_childs: bool = False

    def under(self, heading: Heading, *, is_childs: bool = False) -> "Where":
        return Where((*self.headings, heading), self.is_childs or is_childs)


class Pen:
    """`last` is the owner of the last thing written."""

    def __init__(self, write: Callable[[str], object], style: Style, redactor: Redactor | None) -> None:
        self._write = write
        self.view, self.full, self.redactor = (
            TextView(colour=style.colour, full=style.full),
            style.full,
            redactor,
        )
        self.last: object = None
        self._names: list[Hashable] = []
        self._is_open = False

    def masked(self, data: Any) -> Any:
        return self.redactor.data(data) if self.redactor else data

    def aside(self, where: Where, text: str) -> None:
        is_within = self._names[: len(where.headings)] == [each.name for each in where.headings]
        self.lines(Where() if is_within else where, None, [self.view.aside(self.masked(text))])

    def lines(self, where: Where, owner: object, lines: Iterable[str]) -> None:
        for line in lines:
            self._begin_line(where, owner)
            self._write(line + "\n")

    def words(self, where: Where, owner: object, text: str, lead: str, style: str) -> None:
        """Goes on with the owner's line, if that is still the open one."""
        if not (self._is_open and self.last is owner):
            self._begin_line(where, owner)
            text = lead + text
        self._write(self.view.paint(text, style))
        self._is_open = True

    def end_line(self) -> None:
        if self._is_open:
            self._write("\n")
            self._is_open = False

    def _begin_line(self, where: Where, owner: object) -> None:
        self.end_line()
        names = [heading.name for heading in where.headings]
        if names and names != self._names:
            for heading in where.headings[shared_length(names, self._names) :]:
                self._write("".join(line + "\n" for line in heading.lines()))
            self._names = names
        self.last = owner
        self._write(self.view.paint(CHILD_LEAD, "dim") if where.is_childs else "")


def shared_length(a: Iterable[object], b: Iterable[object]) -> int:
    length = 0
    for one, other in zip(a, b, strict=False):
        if one != other:
            break
        length += 1
    return length


class Stream:
    """Text that grows at its end. Past `limit` lines it is only counted, and its last lines kept."""

    def __init__(self, pen: Pen, lead: str, style: str, limit: int | None = None) -> None:
        self.last_lines: deque[str] = deque(maxlen=LAST_LINES)
        self._pen, self._lead, self._style, self._limit = pen, lead, style, limit
        self._rest = self._early = self._before = ""
        self._line = self._breaks = 0

    def go_on_from(self, earlier: "Stream") -> None:
        """A secret may have begun in the last line of what the same speaker said before."""
        self._before = (earlier._before + earlier._rest)[-_CARRIED:]

    def restart(self) -> None:
        """The text was replaced."""
        self._rest = self._early = ""
        self._breaks = 1

    @property
    def left_out(self) -> int:
        return 0 if self._limit is None else max(self._line - self._limit, 0)

    @property
    def ends_a_sentence(self) -> bool:
        """Whether what is held ends in a plain word and a stop, and so in no part of a key."""
        return _SENTENCE_END.search(self._rest[-40:]) is not None

    def take(self, text: str, *, is_whole: bool) -> str:
        """What can be shown now that `text` has come."""
        self._rest += text
        if self._pen.redactor:
            return self._masked(self._pen.redactor, is_whole)
        plain = without_escapes(self._rest)
        cut = found.start() if not is_whole and (found := _UNFINISHED.search(plain)) else len(plain)
        self._rest = plain[cut:]
        return plain[:cut]

    def _masked(self, redactor: Redactor, is_whole: bool) -> str:
        """An unfinished line may end in half a secret, which no pattern would know, so it waits.

        A text that seemed whole may go on after all. So its last line is kept; `_early` is as shown.
        """
        settled = settled_length(self._rest)
        ready, self._rest = redactor.text(self._rest[:settled], after=self._before), self._rest[settled:]
        self._before = "" if settled else self._before
        unsettled = redactor.text(self._rest, may_go_on=True, after=self._before) if is_whole else ""
        new = (ready + unsettled)[shared_length(ready + unsettled, self._early) :]
        self._early = unsettled if is_whole else self._early[len(ready) :]
        return new

    def write(self, where: Where, text: str) -> None:
        """Line ends wait for the text after them, so that none stands at either end."""
        for number, part in enumerate(printable(text).split("\n")):
            self._breaks += number > 0
            if not part:
                continue
            breaks, self._breaks = self._breaks if self._line else 1, 0
            self._line += breaks
            if self.left_out:
                self.last_lines.extend([""] * min(breaks, self.left_out))
                self.last_lines[-1] = (self.last_lines[-1] + part)[:_CARRIED]
                continue
            if breaks:
                self._pen.end_line()
                self._pen.lines(
                    where, self, [self._pen.view.paint(self._lead.rstrip(), "dim")] * (breaks - 1)
                )
            self._pen.words(where, self, part, self._lead, self._style)
