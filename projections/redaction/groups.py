"""Secrets that stand apart from their name: in a list, a block or a table."""

import re
from typing import NamedTuple

from .names import KEYWORD, Secrecy, is_stand_in, looks_random, secrecy

_SEPARATOR = r"""\\?["']?[ ]*+[:=]?[ ]*+"""
_BRACKETS = re.compile(rf"{_SEPARATOR}(?<=[:= ])\[(?P<inside>[^\[\]]{{0,2000}}+)")
_DASHES = re.compile(r""":[ \t\r]*+(?P<inside>(?:\n[ \t]*+-[ ][^\n]{0,500}+){1,100}+)""")
_BRACES = re.compile(rf"{_SEPARATOR}\{{(?P<inside>[^{{}}]{{0,600}}+)")
_QUOTED = r"""\\?["']([^"'\\\n]++)\\?["']"""
# Each kind of group, and what a value in it looks like.
_GROUPS = [
    (_BRACKETS, re.compile(_QUOTED)),
    (_DASHES, re.compile(r"""-[ ]++["']?([^\s"']++)(?<!:)""")),
    (_BRACES, re.compile(rf"""\b(?:default|value)\\?["']?[ ]*+[:=][ ]*+{_QUOTED}""")),
]
_LONGEST_ROW = 2000
_CELLS = {
    "|": re.compile(r"(?<![^|│\n])[^|│\n]*+"),
    "\t": re.compile(r"(?<![^\t\n])[^\t\n]*+"),
    ",": re.compile(r'(?<![^,\n])(?:"[^"\n]*+"|[^,\n]*+)'),
}
_HEADING = re.compile(r"[\w .()*`\"-]{0,60}")
_RULE = re.compile(r"[-=:+|─━┼╇├┤┡┩│ \r]++$")
_PADDING = " \t\r*`\"'"


class Group(NamedTuple):
    """`end` is as far as the group reaches, or may reach if the text goes on."""

    secrets: list[tuple[int, int]]
    end: int


def group_after(text: str, name: str, start: int, end: int) -> Group | None:
    """The values that belong to a secret-like name, which stands from `start` to `end`."""
    for group, member in _GROUPS:
        if found := group.match(text, end):
            values = member.finditer(text, *found.span("inside"))
            return Group([each.span(1) for each in values if _is_secret(name, each[1])], found.end() + 2)
    before, after = text[max(start - 40, 0) : start].rstrip(' *`"'), text[end : end + 40].lstrip(' *`"')
    for border in {before[-1:], after[:1]} & {"|", "│", "\t", ","}:
        if table := _in_table(text, name, start, _CELLS.get(border, _CELLS["|"])):
            return table
    return None


def _in_table(text: str, name: str, at: int, cell: re.Pattern[str]) -> Group | None:
    """A name heads its column. As the first cell of a row with no rule under it, it heads that row."""
    line_start = text.rfind("\n", max(at - _LONGEST_ROW, 0), at) + 1
    if at - line_start > _LONGEST_ROW:
        return None
    row, end = _row(text, line_start, cell)
    column = next((place for place, (start, stop) in enumerate(row) if start <= at < stop), None)
    if column is None or text[slice(*row[column])] != name:
        return None
    is_first, is_csv = all(start == stop for start, stop in row[:column]), cell is _CELLS[","]
    if is_first and not is_csv and not _RULE.match(text[end + 1 : end + 200].partition("\n")[0]):
        values = row[column + 1 : column + 2]
    elif all(_HEADING.fullmatch(text, *each) for each in row) and not (
        is_csv and ", " in text[line_start:end]
    ):
        values = []
        while end < len(text) and len((below := _row(text, end + 1, cell))[0]) in (1, len(row)):
            if not _RULE.match(text, end + 1, below[1]):
                if len(below[0]) == 1:
                    break
                values.append(below[0][column])
            end = below[1]
    else:
        return None
    return Group([each for each in values if _is_secret(name, text[slice(*each)])], end + 2)


def _row(text: str, start: int, cell: re.Pattern[str]) -> tuple[list[tuple[int, int]], int]:
    """The cells of the line that begins at `start`, less their padding, and where that line ends."""
    end = found if (found := text.find("\n", start, start + _LONGEST_ROW)) >= 0 else start + _LONGEST_ROW
    cells = []
    for each in cell.finditer(text, start, end):
        first = each.end() - len(each[0].lstrip(_PADDING))
        cells.append((first, first + len(each[0].strip(_PADDING))))
    return cells, min(end, len(text))


def _is_secret(name: str, value: str) -> bool:
    """A list or a table may as well hold the names, types or descriptions of secrets."""
    if is_stand_in(value):
        return False
    is_word = len(value) >= 4 and " " not in value and not (secrecy(value) or KEYWORD.fullmatch(value))
    return looks_random(value) or (is_word and secrecy(name) is Secrecy.CERTAIN)
