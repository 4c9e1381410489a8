"""OpenClaw: several sessions may share one stored conversation, which a session key names."""

from ..connection import Connection
from ..copying import changed
from ..json_values import dig_text
from ..updates import SessionInfoUpdate, Update
from .dialect import Dialect, Fields, Updates

KEY_FIELD = "sessionKey"


def full_key(key: str) -> str:
    """Normalise a session key. A key that names no agent belongs to the default agent, `main`."""
    key = key.strip().lower()
    return key if key.startswith("agent:") else f"agent:main:{key}"


def _key(event: Update, fields: Fields, _: Connection) -> Updates:
    if isinstance(event, SessionInfoUpdate) and (key := dig_text(fields, "value")):
        event = changed(event, conversation=full_key(key))
    return (event,)


DIALECT = Dialect(meta={KEY_FIELD: _key})
