"""Finds strings that look random, whatever syntax surrounds them.

A string looks random if it has 16 or more letters and digits and does not split into words. That is
measured on adjacent characters. In `requestTimeout`, only `tT` is an unusual pair. In `Zq8mT4vN`, all are.
"""

import re
from collections.abc import Container, Iterator
from functools import lru_cache
from itertools import groupby, pairwise

from .names import names_a_secret

_SHORTEST = 16
# A longer string is encoded data, and is judged as a whole by its start.
_BLOB = 400
# Each letter, and the letters that commonly follow it: the 220 most frequent pairs in the words of
# Python's standard library.
_FOLLOWERS = """a:bcdgiklmnprstuvy b:aeijlosu c:aehiklortu d:aeilorsu e:acdfglmnpqrstvwxy f:aeiloru g:einrsu
    h:aeio i:abcdefglmnoprstvxz k:es l:adefiostuy m:abeiopsu n:acdefgikostuv o:bcdfgiklmnprstuvw p:aeilorstuy
    q:u r:acdegimnostuy s:acehiloptuy t:acehiloprsuy u:abcefilmnprst v:aei w:aehior x:cpt y:pst z:e"""
_USUAL_PAIRS = {
    spell(row[0] + follower)
    for row in _FOLLOWERS.split()
    for follower in row[2:]
    for spell in (str.lower, str.upper, str.capitalize)
}
# Letters and digits, with the symbols of base64 and of generated passwords. The first two alternatives
# skip escapes, whose last character would otherwise join the string.
_CANDIDATE = re.compile(rf"\\[nrt]|\x1b\[[\d;]*+m|([\w+/!#$%&*@^~-]{{{_SHORTEST},}}+)", re.ASCII)
_HEX = "[0-9a-fA-F]"
_IDENTIFIER = rf"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}|(?<!_)[0-9a-f]{{40}}"  # A UUID or a commit.
_PIECE = re.compile(rf"%{_HEX}{{2}}|(?P<piece>(?P<identifier>{_IDENTIFIER})(?![^\W_])|[^\W_]++)", re.ASCII)
_HEX_NUMBER = re.compile(r"(?=\d*+[a-f])(?=[a-f]*+\d)[0-9a-f]++", re.IGNORECASE)
_CAMEL_CASE = re.compile(r"[a-z]*+(?:[A-Z][a-z]{2,}+|Id|To|Of|In|On|By|As|Is|At){2,}+")
_SNAKE_CASE = re.compile(r"[a-z\d]++(?:_++[a-z\d]++)++|[A-Z\d]++(?:_++[A-Z\d]++)++")
# PNG, JPEG, GIF and WebP in base64.
_IMAGE_STARTS = ("iVBORw0KGg", "/9j/", "R0lGOD", "UklGR")
_PUBLIC_LABEL = re.compile(r"(?:data:image/[\w.+-]++;base64,|\bsha(?:256|384|512)[:=]|\bcommit )\Z")
_INTEGRITY_STARTS = ("sha256-", "sha384-", "sha512-")


def random_strings(text: str, known_ids: Container[str] = ()) -> Iterator[tuple[int, int]]:
    """The spans of random strings, except images, labelled checksums and the pieces of `known_ids`."""
    for found in _CANDIDATE.finditer(text):
        if (
            not found[1]
            or (len(found[1]) <= _BLOB and _is_all_words(found[1]))
            or _is_public(text, found.start())
        ):
            continue
        if len(found[1]) > _BLOB and _is_random(found[1][:_BLOB]):
            yield found.span()
            continue
        pieces = [each for each in _PIECE.finditer(text, *found.span()) if each["piece"]]
        for is_readable, group in groupby(pieces, lambda each: _is_readable(each, known_ids)):
            run = [] if is_readable else list(group)
            if run and _is_random(text[run[0].start() : run[-1].end()]):
                yield run[0].start(), run[-1].end()
            else:
                yield from (each.span() for each in run if _is_random(each[0]))


def pieces_of(string: str) -> list[str]:
    """The runs of letters and digits in a string. A UUID is one piece."""
    return [each[0] for each in _PIECE.finditer(string) if each["piece"]] or [""]


@lru_cache(4096)
def _is_all_words(candidate: str) -> bool:
    """Whether every piece reads as a word. This quick test rules out most paths and names."""
    return all(map(_is_word, re.findall(r"[^\W_]{3,}", candidate)))


def _is_public(text: str, start: int) -> bool:
    is_labelled = _PUBLIC_LABEL.search(text, max(start - 40, 0), start) is not None
    return is_labelled or text.startswith(_IMAGE_STARTS + _INTEGRITY_STARTS, start)


def _is_readable(piece: re.Match[str], known_ids: Container[str]) -> bool:
    if piece[0] in known_ids:
        return True
    if piece["identifier"]:  # Some API keys look like a UUID or a commit, so the preceding words decide.
        before = piece.string[max(piece.start() - 80, 0) : piece.start()].rstrip(" \t\"'")
        if not piece.string.startswith((" ", "\t"), piece.end()):  # In `git log`, text follows the hash.
            before = before.removesuffix("\n")
        return not names_a_secret(before.rpartition("\n")[2])
    return len(piece[0]) >= 4 and not piece[0].isdigit() and _is_word(piece[0])


@lru_cache(4096)
def _is_word(piece: str) -> bool:
    usual, unusual = _count_pairs(piece)
    return unusual * 2 <= usual or (unusual <= 2 * usual and _CAMEL_CASE.fullmatch(piece) is not None)


def _is_random(string: str) -> bool:
    if len(string) < _SHORTEST or _SNAKE_CASE.fullmatch(string):
        return False
    if _HEX_NUMBER.fullmatch(string):
        return len(set(string)) > 5  # A bit mask such as `ffff0000ffff0000` has few different digits.
    usual, unusual = map(sum, zip(*map(_count_pairs, pieces_of(string)), strict=True))
    return unusual >= 7 and unusual >= 0.9 * usual


def _count_pairs(piece: str) -> tuple[int, int]:
    """The numbers of usual and of unusual pairs. Two digits, or a doubled letter, count as neither."""
    pairs = [a + b for a, b in pairwise(piece) if a != b and not (a + b).isdigit()]
    usual = sum(pair in _USUAL_PAIRS for pair in pairs)
    return usual, len(pairs) - usual
