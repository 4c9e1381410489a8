"""Masks the credentials that ACP itself carries: logins, MCP servers and a terminal's variables.

They are never written to a recording, journal or cut. `--redact` also masks them in other tools' logs.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from .names import is_secret, looks_random
from .spans import Span, masked, merged, secret_spans

LOGIN_METHODS = ("authenticate", "auth/login", "providers/set")
MASKED = "[masked]"

# These methods start a program or a connection. In any other, `env` may be a field of a tool or a form.
_STARTERS = ("session/new", "session/load", "session/resume", "session/fork", "terminal/create")
_SETTING_FLAGS = ("-e", "--env", "-H", "--header", "--headers")
_SETTING = re.compile(r"[^:=]*+[:=] *+(.+)", re.DOTALL)
_QUERY_VALUE = re.compile(r"[?&#][\w.%-]++=([^&#\s]++)")
_WORD = re.compile(r"[\w+-]{16,}+")


def without_credentials(method: object, payload: Any) -> Any:
    """A call's params or its result, with credentials masked. `method` is None where it is not known."""
    if method in LOGIN_METHODS:
        return _all_masked(payload)
    if method in ("session/update", "session/prompt", "session/request_permission"):
        return payload  # The conversation itself is recorded unchanged.
    return _settings_masked(payload, starts=method in _STARTERS, is_server=False)


def _settings_masked(value: Any, *, starts: bool, is_server: bool) -> Any:
    if isinstance(value, list):
        return [_settings_masked(each, starts=starts, is_server=is_server) for each in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for key, field in value.items():
        if key in ("env", "headers") and (starts or is_server):
            result[key] = _all_masked(field)
        elif is_server and key == "args" and isinstance(field, list):
            result[key] = [_argument(before, word) for before, word in pairwise(["", *field])]
        elif is_server and (key == "url" or (isinstance(field, str) and is_secret(key, field))):
            result[key] = _argument(f"--{key}", field)
        else:
            result[key] = _settings_masked(field, starts=starts, is_server=is_server or key == "mcpServers")
    return result


def _argument(before: Any, word: Any) -> Any:
    """Mask one argument of an MCP server. Its name and switches stay, because they identify the server."""
    if not isinstance(word, str):
        return word
    follows_flag = isinstance(before, str) and before.startswith("-") and "=" not in before
    if follows_flag and not word.startswith("-") and is_secret(before, word):
        return MASKED
    return masked(word, merged(_secrets_of_argument(before, word)), mask=MASKED)


def _secrets_of_argument(before: Any, word: str) -> Iterator[Span]:
    yield from secret_spans(word, homes=False)
    yield from (found.span(1) for found in _QUERY_VALUE.finditer(word))
    yield from (found.span() for found in _WORD.finditer(word) if looks_random(found[0]))
    if before in _SETTING_FLAGS and (setting := _SETTING.fullmatch(word)):
        yield setting.span(1)


def _all_masked(value: Any) -> Any:
    """Mask every string, except the names of variables and the id of the login method."""
    if isinstance(value, dict):
        kept = ("methodId", "name") if "value" in value else ("methodId",)
        return {key: field if key in kept else _all_masked(field) for key, field in value.items()}
    if isinstance(value, list):
        return [_all_masked(each) for each in value]
    return MASKED if isinstance(value, str) else value
