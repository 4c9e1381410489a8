"""Format the old and new text of a file as a diff."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from acp_timeline.reducer.containers.text_diff import compare

from ..safe_text import printable
from .phrases import count

LEGEND = "· is a space, → a tab"
_CONTEXT = 3
_NO_WIDTH = "\xad\u200b-\u200f\u2060\ufeff"
_BLANKS = re.compile(rf"[\s{_NO_WIDTH}]+")
_UNSEEN = re.compile(rf"[^\S ]|[{_NO_WIDTH}]")
_LINE_END = re.compile(r"(\r\n|\r|\n)")
_ENDINGS = {"\r\n": "CRLF", "\n": "LF", "\r": "CR"}


class _Line(NamedTuple):
    raw: str
    shown: str
    ending: str


def file_diff(old: str, new: str) -> str:
    """Hunks without line numbers, since the protocol does not say whether a text is a whole file.

    Changes that the lines do not show, such as other line endings, come first as notes.
    """
    if old == new:
        return "(unchanged)" if old else "(an empty file)"
    before, after = _lines(old), _lines(new)
    spans = compare([line.shown for line in before], [line.shown for line in after])
    hunks: list[str] = []
    for span in () if all(span.equal for span in spans) else spans:
        removed = [before[place].shown for place in span.a]
        if span.equal:
            head, tail = (0 if span is end else _CONTEXT for end in (spans[0], spans[-1]))
            hunks += _context(removed, head, tail)
        else:
            hunks += [f"-{line}" for line in removed] + [f"+{after[place].shown}" for place in span.b]
    pairs = [(before[a], after[b]) for span in spans for a, b in zip(span.a, span.b, strict=False)]
    if len({line.ending for line in before} - {""}) == 1:  # Compare added lines with the file's own style.
        added = (after[place] for span in spans for place in span.b[len(span.a) :])
        pairs += [(line._replace(ending=before[0].ending), line) for line in added]
    return "\n".join([*(f"\\ {note}" for note in _unseen_changes(before, after, pairs)), *hunks])


def _lines(text: str) -> list[_Line]:
    pieces = _LINE_END.split(text)
    lines = zip(pieces[::2], [*pieces[1::2], ""], strict=True)
    return [_Line(raw, printable(raw), ending) for raw, ending in lines if raw or ending]


def _unseen_changes(
    before: list[_Line], after: list[_Line], pairs: list[tuple[_Line, _Line]]
) -> Iterator[str]:
    endings = Counter((old.ending, new.ending) for old, new in pairs if old.ending and new.ending)
    for (old, new), number in endings.items():
        if old != new:
            yield f"Line endings changed from {_ENDINGS[old]} to {_ENDINGS[new]} on {count(number, 'line')}"
    if before and after and bool(before[-1].ending) != bool(after[-1].ending):
        yield f"The final newline was {'added' if after[-1].ending else 'removed'}"
    if number := sum(old.shown == new.shown and old.raw != new.raw for old, new in pairs):
        yield f"Terminal codes changed on {count(number, 'line')}"


def _context(equal: list[str], head: int, tail: int) -> list[str]:
    lines = [f" {line}" for line in equal]
    if (skipped := len(lines) - head - tail) > 1:
        lines[head : head + skipped] = [f"@@ {count(skipped, 'unchanged line')} @@"]
    return lines


def with_blanks_shown(diff: str) -> str:
    """Make white space visible where a removed and an added line differ in nothing else."""
    lines = diff.split("\n")
    sides: dict[str, dict[str, set[str]]] = {}
    for line in lines:
        if line.startswith(("-", "+")):
            sides.setdefault(_BLANKS.sub("", line[1:]), {}).setdefault(line[0], set()).add(line[1:])
    alike = (each for each in sides.values() if len(each) == 2 and each["-"] != each["+"])
    marked = {sign + text for each in alike for sign, texts in each.items() for text in texts}
    return "\n".join(_drawn(line) if line in marked else line for line in lines)


def _drawn(line: str) -> str:
    seen = line.rstrip()
    spaced = seen + line[len(seen) :].replace(" ", "·")
    return _UNSEEN.sub(lambda found: "→" if found[0] == "\t" else ascii(found[0])[1:-1], spaced)
