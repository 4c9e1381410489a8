"""Finds short passwords that stand apart from their name: in a list, a block or a table."""

import re
from collections.abc import Iterator

from .names import KEYWORD, Secrecy, is_stand_in, looks_random, secrecy

_ASSIGN = r"""\\?["']?[ ]*+[:=]?[ ]*+"""
_QUOTED = r"""\\?["']([^"'\\\n]++)\\?["']"""
# Each kind of group that may follow a name, and what a value in it looks like.
_GROUPS = [
    (re.compile(group), re.compile(value))
    for group, value in (
        (rf"{_ASSIGN}(?<=[:= ])\[([^\[\]]{{0,2000}}+)", _QUOTED),
        (r":[ \t\r]*+((?:\n[ \t]*+-[ ][^\n]{0,500}+){1,100}+)", r"""-[ ]++["']?([^\s"']++)(?<!:)"""),
        (rf"{_ASSIGN}\{{([^{{}}]{{0,600}}+)", rf"""\b(?:default|value)\\?["']?[ ]*+[:=][ ]*+{_QUOTED}"""),
    )
]
_ROW = re.compile(r"(?m)^[ \t]*+[|│]?(.*+)")
# A comma with a space after it belongs to prose or code.
_CELL = re.compile(r'(?<![^|│\t,])(?:"[^"]*+"|(?:[^|│\t,]|,[ ])*+)')
_RULE = re.compile(r"(?m)[-=:+|─━┼╇├┤┡┩│ \r]++$")
_HEADING = re.compile(r"[\w.-]{0,40}(?: [\w()]{1,20}){0,2}")
_PADDING = " \r*`\"'"


def listed_secrets(text: str, name: re.Match[str]) -> Iterator[tuple[int, int]]:
    for group, value in _GROUPS:
        if found := group.match(text, name.end()):
            values = value.finditer(text, *found.span(1))
            yield from (each.span(1) for each in values if _is_secret(name[1], each[1]))


def tabled_secrets(text: str) -> Iterator[tuple[int, int]]:
    """The cell after a first cell such as `password`, and the cells under such a heading."""
    headings: list[str] = []
    for row in _ROW.finditer(text):
        cells = _cells(row)
        words = [text[start:end] for start, end in cells]
        if len(words) == len(headings):
            yield from (cell for cell, *pair in zip(cells, headings, words, strict=True) if _is_secret(*pair))
        elif not _RULE.match(text, row.start()):
            is_header = sum(map(bool, words)) > 1 and all(map(_HEADING.fullmatch, words))
            headings = words if is_header else []
        is_pair = len(words) > 1 and not ("," in row[0] or _RULE.match(text, row.end() + 1))
        if is_pair and _HEADING.fullmatch(words[0]) and _is_secret(*words[:2]):
            yield cells[1]


def _cells(row: re.Match[str]) -> list[tuple[int, int]]:
    cells = []
    for each in _CELL.finditer(row[1]):
        start = row.start(1) + each.end() - len(each[0].lstrip(_PADDING))
        cells.append((start, start + len(each[0].strip(_PADDING))))
    return cells


def _is_secret(name: str, value: str) -> bool:
    """A list or a table may also hold the names, types or descriptions of secrets."""
    if not secrecy(name) or is_stand_in(value):
        return False
    is_word = len(value) >= 4 and " " not in value and not (secrecy(value) or KEYWORD.fullmatch(value))
    return looks_random(value) or (is_word and secrecy(name) is Secrecy.CERTAIN)
