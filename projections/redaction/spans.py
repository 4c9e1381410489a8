"""Finds the spans of all secrets in a text, and replaces them with masks."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import TypeAlias

from ..safe_text import ESCAPE
from .assignments import assigned_secrets
from .patterns import cut_tokens, pattern_secrets
from .randomness import random_strings

MASK = "[redacted]"
CHANGED = "[redacted: changed]"

Span: TypeAlias = tuple[int, int]

_PATCH_MARK = re.compile(r"\n[ +-]?")


# The margin that tools print before each line: a file name, a line number, or a diff or quote mark.
_MARGIN = re.compile(
    r"""^(?: [\w./-]{1,200}? [:-]\d++[:-] | [\w./-]{0,200}[./]\w{1,20}+[:-]
           | [ ]*+ \d++ (?:[\t→:-]|[ ]?[|│]|[ ]) )?+ [-+<>\#]?+ (?<=[^\n])""",
    re.MULTILINE | re.VERBOSE,
)


def secret_spans(
    text: str,
    patterns: Iterable[re.Pattern[str]] = (),
    *,
    known_ids: Container[str] = (),
    may_go_on: bool = False,
    homes: bool = True,
) -> list[Span]:
    """Sorted spans with no overlap. If the text `may_go_on`, a token that is cut off at its end counts."""

    def find(text: str) -> Iterable[Span]:
        own = (found.span() for pattern in patterns for found in pattern.finditer(text))
        if len(text) < 16 and text.isidentifier() and not may_go_on:  # A shortcut for most JSON keys.
            return own
        named = _with_and_without(_MARGIN, assigned_secrets, text)
        return chain(
            own,
            random_strings(text, known_ids),
            pattern_secrets(text, homes=homes),
            named,
            cut_tokens(text) if may_go_on else (),
        )

    # A colour code may split a secret, and an escape such as a hyperlink may contain one.
    return merged(_with_and_without(ESCAPE, find, text))


def _with_and_without(
    noise: re.Pattern[str], find: Callable[[str], Iterable[Span]], text: str
) -> Iterator[Span]:
    """The spans that `find` gives in the text as it is, and in the text with its `noise` removed."""
    yield from find(text)
    plain = noise.split(text)
    if len(plain) == 1:
        return
    places = list(accumulate(map(len, plain[:-1])))
    shifts = [0, *accumulate(len(each) for each in noise.findall(text))]
    for start, end in find("".join(plain)):
        yield start + shifts[bisect_right(places, start)], end + shifts[bisect_left(places, end)]


def merged(spans: Iterable[Span]) -> list[Span]:
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        elif start < end:
            result.append((start, end))
    return result


def masked(text: str, spans: Iterable[Span], changed: Iterable[Span] = (), mask: str = MASK) -> str:
    masks = dict.fromkeys(changed, CHANGED)
    parts, done = [], 0
    for span in spans:
        parts += [text[done : span[0]], masks.get(span, mask)]
        done = span[1]
    return "".join(parts) + text[done:]


def masked_pieces(pieces: Sequence[str], spans: Sequence[Span]) -> list[str]:
    """Mask `spans` of the joined pieces. Each mask goes into the piece where its secret begins."""
    result, offset, passed = [], 0, 0
    for piece in pieces:
        parts, done = [], 0
        while passed < len(spans) and spans[passed][0] < offset + len(piece):
            start, end = spans[passed]
            if start >= offset:
                parts += [piece[done : start - offset], MASK]
            done = end - offset
            if done > len(piece):
                break
            passed += 1
        result.append("".join(parts) + piece[done:])
        offset += len(piece)
    return result


def changed_spans(old: str, old_spans: list[Span], new: str, new_spans: list[Span]) -> Iterator[Span]:
    """The spans in `new` of secrets that replaced another. They get their own mask, so a diff shows them."""
    before = _by_lead(old, old_spans)
    for lead, spans in _by_lead(new, new_spans).items():
        secrets = [old[start:end] for start, end in before.get(lead, ())]
        known = set(secrets)
        for place, (start, end) in enumerate(spans if secrets else ()):
            secret = new[start:end]
            is_kept = secret == secrets[place] if len(secrets) == len(spans) else secret in known
            if not is_kept:
                yield start, end


def _by_lead(text: str, spans: list[Span]) -> dict[str, list[Span]]:
    """Group the spans by the text that precedes them on their line."""
    groups, done = defaultdict(list), 0
    for start, end in spans:
        groups[text[done:start].rpartition("\n")[2]].append((start, end))
        done = end
    return groups


def within_patch_lines(patch: str, spans: Iterable[Span]) -> Iterator[Span]:
    """Split the spans at line ends, so that each line of a patch keeps its `+` or `-`."""
    for start, end in spans:
        for mark in _PATCH_MARK.finditer(patch, start, end):
            yield start, mark.start()
            start = mark.end()
        yield start, end
