"""Finds secrets by a fixed pattern: a known prefix, or a place in a URL, header or command.

Every repeat is bounded or possessive, so that even hostile text takes linear time.
"""

import re
from collections.abc import Iterator

from .names import is_stand_in, looks_random

_KEY_MARK = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
# The lookahead skips code that only tests for a key's first line. With no END line, the key is taken to reach
# the end of the text.
_PRIVATE_KEY = re.compile(rf"""-----BEGIN {_KEY_MARK}(?!["']\)|`)(?s:.*?)(?:-----END {_KEY_MARK}|\Z)""")
# Tokens with these prefixes are masked even where they do not look random.
_TOKEN = re.compile(
    r"""(?=[sgrxeA]) (?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=[0-9\[]m))  # Also after an escape.
    (?: [sr]k[-_][\w-]{16,} | gh[pousr]_\w{20,} | xox[a-z]-[\w-]{10,} | (?:AKIA|ASIA)[0-9A-Z]{16}
      | eyJ[\w-]{8,}+\.[\w.-]{8,} )""",
    re.VERBOSE | re.ASCII,
)
_ANY_ENDING = "0" * 20
_LAST_WORD = re.compile(r"[\w.+/-]++\Z", re.ASCII)
_WORD = r"""[^\s\0-\x1f"'`\\]"""
_ARGUMENT = rf"""(?:"[^"\n]{{1,200}}+"|'[^'\n]{{1,200}}+'|{_WORD}++)"""
_GAP = r"""(?:[ ]++|["'],[ ]?["'])"""  # Between arguments, in a command or in a list.
_HEADER_END = r"""\\?["']?\]?[ ]?[:=][ ]*+\\?["']?"""
_PAIR = rf"""[\w.%-]{{1,100}}+=(?:"[^"\s]{{1,500}}+"|{_WORD}*+)"""
_PAIRS = rf"{_PAIR}(?:[;,]?[ ]?{_PAIR})*+"
# In each pattern, the group is the secret and the rest is its context.
_PLACES = [
    re.compile(pattern, re.VERBOSE)
    for pattern in (
        r"(?:[Bb]earer|BEARER|Basic)[ ](?=[A-Za-z]*+[\d._~+/=-]\S|[A-Za-z]{20})([\w.~+/=-]{8,})",
        rf"(?i:authorization){_HEADER_END}[\w-]{{1,30}}+[ ]({_PAIRS}|(?=[A-Za-z]*+\d)[\w.~+/=:-]{{8,}})",
        rf"(?:(?i:cookie){_HEADER_END}|[ ]-(?:b|-cookie)[ ][\"']?)({_PAIRS})",
        r"://[^\s/:@\[]{0,200}+:([^\s/\"]{1,2000}(?=@)|(?!\d++/|port/)[^\s@\"]{1,200}+)@",
        r"://((?=[A-Za-z_-]{0,200}+\d)[\w-]{12,}+|[\w-]{20,}+)(?::[^\s/@]{0,200}+)?@",
        r"[?&](?i:code|session|session_?id|sid|ticket)=([\w.%~-]{12,})",
        rf"""-(?<![\w-]-)(?:u|-user|-proxy-user)(?:{_GAP}|=)?["']?(?!\d++:)[\w.@-]{{1,100}}+:(?!//)({_WORD}++)""",
        rf"""(?:mysql|mariadb)[^\n|;&]{{0,200}}?[ "']-p(?!["'],)({_ARGUMENT})""",
        rf"""(?:sshpass|login(?=[ "'])|mongosh)[^\n|;&]{{0,200}}?[ "']-p{_GAP}({_ARGUMENT})""",
        rf"""redis-cli[^\n|;&]{{0,200}}?[ "']-a{_GAP}({_ARGUMENT})""",
        r"(?i:with[ ]password|identified[ ]by)[ ]'([^'\n]{1,200}+)'",
        rf"machine[ ]{_WORD}{{1,200}}+[ ]login[ ]{_WORD}{{1,200}}+[ ]password[ ]({_WORD}++)",
    )
]
_HOMES = [
    re.compile(pattern)
    for pattern in (
        r"""(?:/home/|/Users/|\\Users\\{1,2})([^\s\0-\x1f/\\"'`:,;)\]]++)""",
        r"""(?<![^\s"'`])(?:home|Users)/([\w.-]++)/""",  # A title may give a path with no leading slash.
        r"/-(?:home|Users)-(\w++)",  # Some agents name a folder after the project's path.
    )
]


def pattern_secrets(text: str, *, homes: bool) -> Iterator[tuple[int, int]]:
    for pattern in (_PRIVATE_KEY, _TOKEN):
        yield from (found.span() for found in pattern.finditer(text))
    for pattern in _PLACES + _HOMES if homes else _PLACES:
        for found in pattern.finditer(text):
            if not is_stand_in(found[1].strip("\"'")):
                yield found.span(1)


def cut_tokens(text: str) -> Iterator[tuple[int, int]]:
    """The spans of tokens, including one that is cut off at the end of a text that may continue."""
    spans = (found.span() for found in _TOKEN.finditer(text + _ANY_ENDING))
    yield from ((start, min(end, len(text))) for start, end in spans if start < len(text))
    if (last := _LAST_WORD.search(text, max(len(text) - 40, 0))) and looks_random(last[0]):
        yield last.span()
