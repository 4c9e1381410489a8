"""Detects a recording that mixes two connections which were open at the same time, as in two windows."""

from ..base import Diagnostic, Event, RequestId
from ..connection import Connection
from ..requests import Request

_REOPENERS = ("session/load", "session/resume", "session/fork")


def of_request(call: Request, connection: Connection) -> list[Event]:
    """Check a request for signs of a second connection. Call this before adding it to the open requests."""
    if call.method == "initialize":
        connection.handshakes += 1
        connection.left_behind |= connection.opened
        connection.opened = set()
    elif call.method in _REOPENERS:
        connection.left_behind.discard(call.session_id)
    if call.request_id in connection.requests.by_id and _shares_its_id(call, connection):
        if call.sender == "agent" and call.request_id not in connection.ambiguous:
            connection.ambiguous.append(call.request_id)
        return _flagged(connection)
    if call.sender == "agent" and call.request_id in connection.ambiguous:
        connection.ambiguous.remove(call.request_id)
    is_old = call.sender == "agent" and call.session_id in connection.left_behind
    return of_old_session(connection) if is_old else []


def of_old_session(connection: Connection) -> list[Event]:
    """Flag traffic for an earlier connection's session, unless a pending `session/new` may explain it."""
    is_known = connection.is_interleaved or connection.requests.of_method("session/new")
    return [] if is_known else _flagged(connection)


def of_unpaired_response(request_id: RequestId | None, connection: Connection) -> list[Event]:
    """Flag a response to an earlier connection's request, which shows that connection is still open."""
    return _flagged(connection) if request_id in connection.abandoned else []


def _shares_its_id(call: Request, connection: Connection) -> bool:
    others = connection.requests.with_id(call.request_id)
    return any(each.sender == call.sender and each.session_id != call.session_id for each in others)


def _flagged(connection: Connection) -> list[Event]:
    if connection.is_interleaved:
        return []
    connection.is_interleaved = True
    cause = "two connections seem to be mixed in this recording, so turns may be cut short or lack answers"
    return [Diagnostic("interleaved-connections", f"{cause}; give each its own file (record -o FOLDER/)")]
