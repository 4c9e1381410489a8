"""What a session holds outside its turns."""

from typing import TypeVar

from acp_timeline.events import (
    CommandsUpdate,
    ConfigOptionsUpdate,
    ExtensionUpdate,
    ExtraFields,
    ModeUpdate,
    Notice,
    Request,
    Response,
    SessionClosed,
    SessionInfoUpdate,
    SessionOpened,
    SettingsChanged,
    UsageUpdate,
)

from ._record import changed, patch_of
from ._state import Context, Session, State
from ._turns import change_turn, end_turn, latest_place

Holder = TypeVar("Holder", Session, State)

_SETTINGS = ("current_mode_id", "available_modes", "config_options", "available_commands")


def open_session(session: Session, event: SessionOpened) -> Session:
    if session.turns and session.running is None and not session.turns[-1].replayed:
        session = changed(session, forgotten=len(session.turns))
    given = {"cwd": event.cwd, "request_meta": event.request_meta, "forked_from": event.forked_from}
    return changed(
        session, closed=False, **{name: value for name, value in given.items() if value is not None}
    )


def close_session(session: Session, _: SessionClosed) -> Session:
    while session.running is not None:
        session = end_turn(session, session.running, cancelled=True)
    return changed(session, closed=True)


def change_settings(
    session: Session, event: SettingsChanged | ModeUpdate | CommandsUpdate | ConfigOptionsUpdate
) -> Session:
    if isinstance(event, SettingsChanged) and event.extra:
        session = log_extension(session, ExtraFields(session.id, "result", event.extra, line=event.line))
    return changed(
        session, **{name: value for name in _SETTINGS if (value := getattr(event, name, None)) is not None}
    )


def update_info(session: Session, event: SessionInfoUpdate) -> Session:
    place = latest_place(session)
    if place is not None and isinstance(event.updated_at, str):
        session = change_turn(session, place, updated_during=event.updated_at)
    return changed(session, **patch_of(event, session.meta, "title", "updated_at"))


def update_usage(session: Session, event: UsageUpdate) -> Session:
    context = Context(
        event.used, event.size, event.cost or (session.context.cost if session.context else None)
    )
    place = latest_place(session)
    return changed(
        session if place is None else change_turn(session, place, context=context), context=context
    )


def add_notice(session: Session, event: Notice) -> Session:
    return changed(session, notices=session.notices.append(event))


def log_extension(session: Session, event: ExtensionUpdate | ExtraFields) -> Session:
    # A user's own class may be mutable, and the payload says the same.
    kept = changed(event, value=None) if isinstance(event, ExtensionUpdate) else event
    return changed(session, extensions=session.extensions.append(kept))


def is_logged(call: Request | Response) -> bool:
    """Whether a call holds something that no typed event carries into the timeline."""
    if call.extension or (call.method or "").startswith("fs/"):
        return True
    if isinstance(call, Request) or call.method == "session/prompt":
        return call.method == "elicitation/create" and call.session_id is None
    has_result = call.result is not None and call.result.text not in ("null", "{}")
    return call.error is not None or (has_result and call.method in (None, "session/list"))


def log_call(holder: Holder, call: Request | Response) -> Holder:
    if call.extension:
        return changed(holder, extensions=holder.extensions.append(call))
    return changed(holder, activity=holder.activity.append(call))
