"""Compares text in which OpenClaw has masked likely secrets. It recognises masks, and never predicts them."""

import re
from collections.abc import Iterable, Iterator

from .subsequences import TooMuchWork

_KEY_BODY = "…redacted…"
# OpenClaw masks a short value as stars, and a long one as its first 6 and last 4 characters around `…`.
_MASK = re.compile(rf"(\*{{3,}}|{_KEY_BODY}|…(?<=.{{7}})(?=.{{4}}))")
_KEPT_START, _LEAST_HIDDEN = 6, 8
_QUOTES = ('"', "'", "`")
_MAX_TRIES = 200_000


def has_mask(text: str) -> bool:
    return ("***" in text or "…" in text) and _MASK.search(text) is not None


def stands_for(masked: str, plain: str) -> bool:
    """Whether `masked` could be `plain` with secrets masked. It takes one pass, with no backtracking."""
    if masked == plain or not has_mask(masked):
        return masked == plain
    first, *parts = _MASK.split(masked)
    if not plain.startswith(first) or (masked == "***" and len(plain) <= _LEAST_HIDDEN):
        return False
    start = len(first)
    for place in range(0, len(parts), 2):
        mask, after = parts[place : place + 2]
        # The user may have typed these characters, so a mask can also stand for itself.
        is_typed = plain.startswith(mask + after, start)
        earliest = start + (len(mask) if is_typed else _LEAST_HIDDEN if mask == "…" else 0)
        end = len(plain) - len(after) if place + 2 == len(parts) else plain.find(after, earliest)
        if end < earliest or not plain.startswith(after, end) or not _can_hide(mask, plain, start, end):
            return False
        start = end + len(after)
    return True


def _can_hide(mask: str, plain: str, start: int, end: int) -> bool:
    """Whether a mask can hide this text.

    A mask hides one value. A value has white space only if it is quoted, or is a header's list of
    `name=value`.
    """
    hidden = plain[start:end]
    if mask == _KEY_BODY or not re.search(r"\s", hidden):
        return True
    opening = max(start - _KEPT_START if mask == "…" else start, 0)
    around, inside = plain[max(opening - 1, 0) : opening + 1], re.sub(r"\\.", "", hidden[1:-1])
    is_quoted = any(quote in around and quote not in inside for quote in _QUOTES)
    return is_quoted or bool(re.search(r"[,;]\s+[\w-]+=", hidden) and not re.search(r"\n(?![ \t])", hidden))


def originals(masked: Iterable[str], plain: Iterable[str]) -> dict[str, list[str]]:
    """For each text that has a mask, the plain texts that it can stand for, in their order.

    Only those that share its rarest word are tried, which keeps the work linear.
    """
    clues = {text: set(_clues(text)) for text in masked if has_mask(text)}
    every = list(dict.fromkeys(plain)) if clues else []
    holders: dict[str, list[str]] = {clue: [] for found in clues.values() for clue in found}
    for text in every:
        whole = set(re.findall(r"\w+", text))
        for clue in holders.keys() & {each for word in whole for each in (word, *_ends(word))}:
            holders[clue].append(text)
    candidates = {
        text: min((holders[clue] for clue in sorted(found)), key=len, default=every)
        for text, found in clues.items()
    }
    if sum(map(len, candidates.values())) > _MAX_TRIES + len(every):
        raise TooMuchWork
    return {text: [each for each in tried if stands_for(text, each)] for text, tried in candidates.items()}


def _clues(masked: str) -> Iterator[str]:
    """The words that the original must contain too. For a word that a mask cuts, only the visible end."""
    for word in set(re.findall(r"[\w\0]+", _MASK.sub("\0", masked))):
        yield from (end for end in _ends(word) if "\0" not in end) if "\0" in word else (word,)


def _ends(word: str) -> tuple[str, str]:
    return f"{word[:4]}…", f"…{word[-4:]}"


def revealed(masked: str, plain: str) -> str:
    """`masked`, with each masked line replaced by the line of `plain` that it stands for, if there is one."""
    if not has_mask(masked):
        return masked
    if stands_for(masked, plain):
        return plain
    lines = [line.strip() for line in masked.split("\n")]
    found = originals(lines, (line.strip() for line in plain.split("\n")))
    unused = {line: iter(fitting) for line, fitting in found.items()}
    return "\n".join(next(unused[line], found[line][0]) if found.get(line) else line for line in lines)
