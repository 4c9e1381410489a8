"""Gemini CLI: a replay tells its own context, and each tool's answer, as if the user had said them."""

import re

from ..json_values import Json
from ..updates import ExtensionUpdate, Update
from .dialect import Dialect

_OWN_WORDS = re.compile(
    r"(?:\[Function Response: [^\]\n]*+\])++|<session_context>.*</session_context>", re.DOTALL
)


def _aside(session: str, text: str) -> Update | None:
    return (
        ExtensionUpdate(session, "_context", Json.of({"text": text}))
        if _OWN_WORDS.fullmatch(text.strip())
        else None
    )


DIALECT = Dialect(marks={"[Function Response: ": _aside, "<session_context>": _aside})
