"""Gemini CLI: retries, and a reload that sends its own context and tool results as user messages."""

import re

from ..connection import Connection
from ..json_values import Json
from ..updates import ExtensionUpdate, MessageChunk, Retried, Update
from .dialect import Dialect, Fields, Updates

_OWN_WORDS = re.compile(
    r"(?:\[Function Response: [^\]\n]*+\])++|<session_context>.*</session_context>", re.DOTALL
)


def _aside(session: str, text: str) -> Update | None:
    return (
        ExtensionUpdate(session, "_context", Json.of({"text": text}))
        if _OWN_WORDS.fullmatch(text.strip())
        else None
    )


def _reset(event: Update, fields: Fields, _: Connection) -> Updates:
    """Gemini sets `_meta.reset` on the first chunk after a retry."""
    is_retry = isinstance(event, MessageChunk) and fields.get("value") is True
    return (Retried(event.session_id), event) if is_retry else (event,)


DIALECT = Dialect(meta={"reset": _reset}, marks={"[Function Response: ": _aside, "<session_context>": _aside})
