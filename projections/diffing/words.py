"""Shortens a unified diff for a terminal, and marks the words that differ."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from acp_timeline.reducer.containers.text_diff import compare

from ..safe_text import printable

_WORD = re.compile(r"[A-Za-z0-9_]{1,32}|\s+|.")
_RUN_SHOWN, _LINES_SHOWN, _PIECES_SHOWN = 10, 40, 13
# The number of characters that are kept at each end of a long piece.
_EQUAL_ENDS, _DIFFERING_ENDS = 40, 100


class Piece(NamedTuple):
    text: str
    differs: bool = False


class Row(NamedTuple):
    """`sign` is `-`, `+`, or a space."""

    sign: str
    pieces: list[Piece]


def rows(lines: Sequence[str]) -> Iterator[Row]:
    shown = 0
    for is_equal, run in groupby(enumerate(lines), lambda each: each[1][0] == " "):
        places, group = zip(*run, strict=True)
        if shown >= _LINES_SHOWN:
            yield _more(len(lines) - places[0])
            return
        if is_equal:
            made = [Row(" ", _fitted([Piece(_visible(line[1:]))])) for line in group]
        else:
            old, new = ([line[1:] for line in group if line[0] == sign] for sign in "-+")
            made = [*_side("-", old, new), *_side("+", new, old)]
        shown += len(made)
        yield from made


def _side(sign: str, own: list[str], other: list[str]) -> Iterator[Row]:
    """The rows of one side. Each line is compared with the line at the same index on the other side."""
    for place, line in enumerate(own[:_RUN_SHOWN]):
        words = _WORD.findall(_visible(line))
        against = _WORD.findall(_visible(other[place])) if place < len(other) else []
        spans = compare(words, against) if sign == "-" else compare(against, words)
        ranges = ((span.a if sign == "-" else span.b, span.equal) for span in spans)
        pieces = [Piece("".join(words[at.start : at.stop]), not equal) for at, equal in ranges]
        yield Row(sign, _fitted(pieces))
    if len(own) > _RUN_SHOWN:
        yield _more(len(own) - _RUN_SHOWN)


def _more(count: int) -> Row:
    return Row(" ", [Piece(f"… {count} more lines")])


def _visible(line: str) -> str:
    """Spell out escape sequences, because they may be the only difference between two lines."""
    return printable(line.replace("\x1b", r"\x1b").replace("\r", r"\r"))


def _fitted(pieces: list[Piece]) -> list[Piece]:
    kept = []
    for text, differs in pieces[:_PIECES_SHOWN]:
        ends = _DIFFERING_ENDS if differs else _EQUAL_ENDS
        kept.append(Piece(text if len(text) <= 3 * ends else f"{text[:ends]}…{text[-ends:]}", differs))
    return kept + [Piece("…")] * (len(pieces) > _PIECES_SHOWN)
