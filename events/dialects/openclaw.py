"""OpenClaw: several sessions may share one stored conversation, which a session key names."""

from ..connection import Connection
from ..json_values import dig_text
from ..requests import ConversationNamed
from ..updates import Update
from .dialect import Dialect, Fields, Updates

KEY_FIELD = "sessionKey"


def full_key(key: str) -> str:
    """A key without an agent belongs to the default agent."""
    key = key.strip().lower()
    return key if key.startswith("agent:") else f"agent:main:{key}"


def _key(event: Update, fields: Fields, _: Connection) -> Updates:
    key = dig_text(fields, "value")
    return (event, ConversationNamed(event.session_id, full_key(key))) if key else (event,)


DIALECT = Dialect(meta={KEY_FIELD: _key})
