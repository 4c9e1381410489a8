"""A change to a file as lines to read."""

import re

from acp_timeline.reducer.internals import compare

from ..safe_text import printable
from .phrases import count

LEGEND = "· is a space, → a tab"
_CONTEXT = 3
_NO_WIDTH = "\xad\u200b-\u200f\u2060\ufeff"
_BLANKS = re.compile(rf"[\s{_NO_WIDTH}]+")
_UNSEEN = re.compile(rf"[^\S ]|[{_NO_WIDTH}]")


def file_diff(old: str, new: str) -> str:
    """Hunks with no line numbers: nothing on the wire tells a whole file from a snippet of one."""
    before, after = (printable(text).removesuffix("\n").split("\n") if text else [] for text in (old, new))
    if old == new:
        return "(unchanged)" if old else "(an empty file)"
    if before == after:
        is_last = old.rstrip("\r\n") == new.rstrip("\r\n")
        return f"(only {'the last line end' if is_last else 'line ends or terminal codes'} changed)"
    lines: list[str] = []
    spans = compare(before, after)
    for span in spans:
        removed = before[span.a.start : span.a.stop]
        if span.equal:
            lines += _context(
                removed, 0 if span is spans[0] else _CONTEXT, 0 if span is spans[-1] else _CONTEXT
            )
        else:
            lines += [f"-{line}" for line in removed] + [f"+{after[place]}" for place in span.b]
    return "\n".join(lines)


def _context(equal: list[str], head: int, tail: int) -> list[str]:
    lines = [f" {line}" for line in equal]
    if (skipped := len(lines) - head - tail) > 1:
        lines[head : head + skipped] = [f"@@ {count(skipped, 'unchanged line')} @@"]
    return lines


def with_blanks_shown(diff: str) -> str:
    """Where a removed and an added line differ only in white space, that is drawn."""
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
