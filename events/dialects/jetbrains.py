"""JetBrains' capabilities, which Claude and Codex implement: rewinds, and failures in `_meta`."""

from collections.abc import Iterator

from ..base import Event
from ..connection import Connection
from ..content import RpcError
from ..json_values import Json, dig, dig_text
from ..requests import Request, RewindPoint, Rewound
from ..updates import Notice, SessionInfoUpdate, Update
from .dialect import Dialect, Fields, Updates


def _cursor(session: str, update: Fields, _: Connection) -> Iterator[Event]:
    """Report a cursor that allows a rewind. The other cursors come after a turn, and are only for forks."""
    name = dig_text(update, "cursorId")
    if name and (name.startswith("before:") or dig(update, "capabilities", "rewind") is not None):
        yield RewindPoint(session, name)


def _rewound(call: Request, result: Fields, _: Connection) -> Iterator[Event]:
    if call.session_id is not None and result.get("rewound") is True:
        yield Rewound(call.session_id, dig_text(call.params, "cursorId"))


def _failure(fields: Fields) -> RpcError | None:
    failure = dig(fields, "air", "sessionFailure")
    if dig(failure, "severity") != "error":
        return None
    details = dig_text(failure, "details")
    return RpcError(
        None, dig_text(failure, "title") or "", Json.of({"details": details}) if details else None
    )


def _meta(event: Update, fields: Fields, _: Connection) -> Updates:
    failure = dig(fields, "air", "sessionFailure")
    if isinstance(event, SessionInfoUpdate) and (title := dig_text(failure, "title")):
        severity = dig_text(failure, "severity") or "warning"
        return event, Notice(event.session_id, severity, title, dig_text(failure, "details"))
    return (event,)


DIALECT = Dialect(
    meta={"jetbrains": _meta},
    failures={"jetbrains": _failure},
    updates={"cursor_update": _cursor},
    results={"_session/rewind": _rewound},
)
