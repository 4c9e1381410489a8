"""Logs of notices, file requests, failed calls and vendors' traffic. Each entry names the running turn."""

from collections.abc import Callable, Sequence

from acp_timeline.events import Diagnostic, ExtensionUpdate, ExtraFields, Notice, Request, Response
from acp_timeline.events.copying import changed, copier

from .containers.vector import Vector, appended
from .state import MAX_DIAGNOSTICS, Extension, Session, State

_LOOKBACK = 1000
_FILE_METHODS = ("fs/read_text_file", "fs/write_text_file")
# Some agents put a `_meta` on each chunk of text.
_in_turn: Callable[[ExtraFields, str | None], ExtraFields] = copier(ExtraFields, "turn_id")
_with_extensions: Callable[[Session, Vector[Extension]], Session] = copier(Session, "extensions")


def is_logged(call: Request | Response) -> bool:
    """Whether a call holds something that no typed event carries into the timeline."""
    method = call.method
    if call.extension or method in _FILE_METHODS:
        return True
    if not isinstance(call, Response) or method == "session/prompt":
        return method == "elicitation/create" and call.session_id is None
    has_result = call.result is not None and call.result.text not in ("null", "{}")
    return call.error is not None or (has_result and method in (None, "session/list"))


def log_event(session: Session, event: Notice | ExtensionUpdate | ExtraFields) -> Session:
    turn_id = _running_id(session)
    if isinstance(event, Notice):
        return changed(session, notices=appended(session.notices, changed(event, turn_id=turn_id, sent=None)))
    if isinstance(event, ExtraFields):
        return _with_extensions(session, appended(session.extensions, _in_turn(event, turn_id)))
    # Drop `value`: the user's class may be mutable, and the payload has the same data.
    return _with_extensions(
        session, appended(session.extensions, changed(event, value=None, sent=None, turn_id=turn_id))
    )


def log_call(session: Session, call: Request | Response) -> Session:
    """Log a request or a response. A response belongs to the turn of its request."""
    turn_id = _running_id(session)
    if isinstance(call, Response) and call.request and is_logged(call.request):
        turn_id = _turn_of(call.request, session.extensions if call.extension else session.activity)
    call = _as_kept(call, turn_id)
    if call.extension:
        return _with_extensions(session, appended(session.extensions, call))
    return changed(session, activity=appended(session.activity, call))


def _turn_of(request: Request, log: Sequence[Extension]) -> str | None:
    """The turn id of a logged request. Searches backwards, because it is usually the last entry."""
    for place in reversed(range(max(len(log) - _LOOKBACK, 0), len(log))):
        each = log[place]
        if type(each) is Request and each.request_id == request.request_id and each.sender == request.sender:
            return each.turn_id
    return None


def log_sessionless_call(state: State, call: Request | Response) -> State:
    if call.extension:
        return changed(state, extensions=appended(state.extensions, _as_kept(call)))
    return changed(state, activity=appended(state.activity, _as_kept(call)))


def _as_kept(call: Request | Response, turn_id: str | None = None) -> Request | Response:
    """Drop a response's `request`, which may contain credentials, unless it is a failed file request."""
    if isinstance(call, Request) or (call.error and call.method in _FILE_METHODS):
        return call if turn_id is None else changed(call, turn_id=turn_id)
    return changed(call, request=None, turn_id=turn_id)


def _running_id(session: Session) -> str | None:
    turn = session.running_turn
    return turn.id if turn else None


def note_fault(state: State, fault: Diagnostic) -> State:
    if len(state._faults) >= MAX_DIAGNOSTICS:
        return changed(state, _more_faults=state._more_faults + 1)
    return changed(state, _faults=appended(state._faults, changed(fault, file=state._origin.file)))
