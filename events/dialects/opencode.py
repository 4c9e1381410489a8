"""opencode, and Kilo, which is built on it: from version 2, subagents work in their parent's session."""

from ..connection import Connection
from ..json_values import dig_text
from ..updates import Update
from .dialect import Dialect, Fields, Updates
from .launches import note_launch, of_child

_CHILD = "opencode/child-session"


def _launch(event: Update, given: Fields, connection: Connection) -> Updates:
    return (note_launch(event, given, connection),)


def _child(event: Update, fields: Fields, connection: Connection) -> Updates:
    return (of_child(event, dig_text(fields, "id"), dig_text(fields, "title"), connection),)


def _child_update(params: Fields) -> tuple[str, Fields] | None:
    """Unwrap a child's update, which opencode sends under this method if the client opts in.

    Status notifications are ignored, because the tool call that started the child has the same status.
    """
    session = dig_text(params, "rootSessionId") or dig_text(params, "parentSessionId")
    if session is None or dig_text(params, "update", "sessionUpdate") is None:
        return None
    child = {"id": params["childSessionId"], "title": params.get("title")}
    return session, {**params["update"], "_meta": {_CHILD: child, **(params["update"].get("_meta") or {})}}


DIALECT = Dialect(
    meta={_CHILD: _child},
    inputs={"agent": _launch},
    wrappers={"opencode/session/child_update": _child_update},
    # In a turn without a `usage_update`, only the agent's name shows what `usage` counts.
    scopes={"opencode": "last request", "opencode 2": "turn", "kilo": "last request"},
    harmless_loads={"opencode": True, "kilo": True},
)
