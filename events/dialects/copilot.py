"""GitHub Copilot: subagents inside their parent's session, and tokens as a running total of the process."""

from ..connection import Connection
from ..json_values import dig_text
from ..updates import Update
from .dialect import Dialect, Fields, Updates
from .launches import note_launch, of_child


def _launch(event: Update, given: Fields, connection: Connection) -> Updates:
    return (note_launch(event, given, connection, is_blocking=given.get("mode") == "sync"),)


def _meta(event: Update, fields: Fields, connection: Connection) -> Updates:
    connection.usage_scope = "total since opening"  # The recording may lack the handshake.
    return (of_child(event, dig_text(fields, "agentId"), None, connection),)


DIALECT = Dialect(
    meta={"github.com/copilot": _meta},
    inputs={"agent_type": _launch},
    scopes={"copilot": "total since opening"},
    harmless_loads={"copilot": True},
)
