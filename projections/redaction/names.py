"""Decides whether a name, such as `DB_PASS`, suggests that its value is a secret."""

import re
from enum import Enum
from functools import lru_cache


class Secrecy(Enum):
    """What a name suggests about its value."""

    POSSIBLE = "a secret if it looks like one"
    CERTAIN = "a secret"


_LONGEST_NAME = 100
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# These patterns match a name as lower-case words, with a space after each.
_CERTAIN = re.compile(
    r"""(?: pass\ ?(?:words?|wd|phrase|code) | secret | credentials? | authorization | cookie
          | (?:api|access|private|secret|signing|encryption|master|license|account|auth)\ ?keys? )[ ]
      | (?: token | \b(?:pass|pwd|pw|psk|otp) )\ $""",
    re.VERBOSE,
)
_POSSIBLE = re.compile(
    r"token |(?:key|\bpass|\bpwd) |\b(?:auth|pat|pin|jwt|salt|sig|signature|dsn|secrets) $"
)
_ABOUT_A_SECRET = re.compile(
    r"""^(?:is|has|use|max|min|num|no)\ \b | (?:public|idempotency|cache)\ key\ $
      | \b(?: ids?|names?|type|kind|file|path|dir|url|uri|endpoint|env|var|field|label|prompt|hint|error
            | count|length|len|size|limit|budget|usage|ttl|timeout|expiry|at|mode|method|policy|helper|store
            | provider|prefix|pattern|regex|enabled|required|stdin )\ $""",
    re.VERBOSE,
)
_STAND_IN = re.compile(
    r"""\$[{(] | \$[A-Z_][A-Z_0-9]*+$ | \$[a-z_]++$ | \{\{ | \{[\w.]*+[}\[(] | <[\w -]++>$ | %\w++%$ | %s$
      | \[redacted | \[masked | [*.…]*+$ | (?i:true|false|null|none|nil|undefined|yes|no)$""",
    re.VERBOSE,
)
KEYWORD = re.compile(
    r"(?i:str|string|bytes|bool|boolean|number|object|secretstr|await|lambda|function|self|required|optional)"
)
_PATH = re.compile(r"[~.]*+/(?:[a-z.]++|Users)(?:/|$)")
_NAMESPACED = re.compile(r"[a-z_]++:(?:[a-z]++:|[0-9a-f]{8}-)")
_RUN = re.compile(r"[A-Za-z0-9+]{10,}")
_MIXED = re.compile(r"\d[A-Za-z]++\d|[A-Za-z]\d++[A-Za-z]|[a-z][A-Z]{2}[a-z]{1,2}[A-Z]")


def secrecy(name: str) -> Secrecy | None:
    return _secrecy(name) if len(name) <= _LONGEST_NAME else None


@lru_cache(maxsize=4096)
def _secrecy(name: str) -> Secrecy | None:
    words = "".join(f"{word.lower()} " for word in _WORD.findall(name))
    if _ABOUT_A_SECRET.search(words) or name.endswith("--"):  # `--` ends a PEM header or footer.
        return None
    if name != "PASS" and _CERTAIN.search(words):  # Test runners print `PASS`.
        return Secrecy.CERTAIN
    return Secrecy.POSSIBLE if _POSSIBLE.search(words) else None


def names_a_secret(line: str) -> bool:
    """Whether any word of a line is a name such as `password`."""
    return any(secrecy(name) is Secrecy.CERTAIN for name in re.findall(r"[\w-]+", line))


def is_stand_in(value: str) -> bool:
    """Whether a value is only a placeholder: a variable, template field, boolean, file path or mask."""
    return bool(_STAND_IN.match(value) or (_PATH.match(value) and not looks_random(value)))


def looks_random(value: str) -> bool:
    """A looser test than `randomness`, for a value whose name is already suspect.

    A namespaced key such as `agent:main:<uuid>` is an identifier, and does not count.
    """
    return not _NAMESPACED.match(value) and any(_MIXED.search(run) for run in _RUN.findall(value))


def is_secret(name: str, value: str) -> bool:
    """Whether a named value is a secret. The value must be known to be data, and not code."""
    level = secrecy(name)
    if level is None or is_stand_in(value):
        return False
    is_variable = name.isupper() and len(value) >= 6
    return level is Secrecy.CERTAIN or is_variable or looks_random(value)
