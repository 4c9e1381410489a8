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
from acp_timeline.events.internals import maker

from .containers.copying import changed, copier, kept, patched_meta
from .containers.index import Index
from .containers.vector import appended
from .state import Context, Session, State, Turn, chosen
from .turns import change_turn, end_turn, latest_place, moved

Holder = TypeVar("Holder", Session, State)

_SETTINGS = ("current_mode_id", "available_modes", "config_options", "available_commands")
_turn_with_context, _with_context = copier(Turn, "context"), copier(Session, "context", "turns")
_updated_during = copier(Turn, "updated_during")
_with_info = copier(Session, "turns", "title", "updated_at", "meta")
_with_extensions, _new_context = copier(Session, "extensions"), maker(Context)


def open_session(session: Session, event: SessionOpened) -> Session:
    if session.turns and session._cursors.running is None and not session.turns[-1].replayed:
        session = moved(session, forgotten=(len(session.turns) - 1, len(session.turns[-1].items)))
    given = {"cwd": event.cwd, "request_meta": event.request_meta, "forked_from": event.forked_from}
    return changed(
        session, closed=False, **{name: value for name, value in given.items() if value is not None}
    )


def close_session(session: Session, event: SessionClosed) -> Session:
    return changed(stop_work(session, event), closed=True)


def stop_work(session: Session, _: SessionClosed) -> Session:
    while session._cursors.running is not None:
        place = session._cursors.running
        session = end_turn(session, place, changed(session.turns[place], ended=True, cancelled=True))
    return moved(session, children=Index())


def change_settings(
    session: Session, event: SettingsChanged | ModeUpdate | CommandsUpdate | ConfigOptionsUpdate
) -> Session:
    if isinstance(event, SettingsChanged) and event.extra:
        session = log_extension(session, ExtraFields(session.id, "result", event.extra, line=event.line))
    settings = {name: value for name in _SETTINGS if (value := getattr(event, name, None)) is not None}
    model = (
        chosen(settings.get("config_options", ()), "model") or getattr(event, "model", None) or session.model
    )
    running = session._cursors.running
    if model and running is not None and session.turns[running].model is None:
        session = change_turn(session, running, model=model)
    return changed(session, model=model, **settings)


def update_info(session: Session, event: SessionInfoUpdate) -> Session:
    place, turns = latest_place(session), session.turns
    if place is not None and isinstance(event.updated_at, str):
        turns = turns.set(place, _updated_during(turns[place], event.updated_at))
    title, updated_at = kept(session.title, event.title), kept(session.updated_at, event.updated_at)
    return _with_info(session, turns, title, updated_at, patched_meta(session.meta, event))


def update_usage(session: Session, event: UsageUpdate) -> Session:
    cost = session.context.cost if session.context and not event.clears_cost else None
    context = _new_context(event.used, event.size, event.cost or cost)
    place, turns = latest_place(session), session.turns
    if place is not None:
        turns = turns.set(place, _turn_with_context(turns[place], context))
    return _with_context(session, context, turns)


def add_notice(session: Session, event: Notice) -> Session:
    """A copy holds the event's fields alone, and nothing that its sender could change."""
    return changed(session, notices=appended(session.notices, changed(event)))


def log_extension(session: Session, event: ExtensionUpdate | ExtraFields) -> Session:
    # A user's own class may be mutable, and the payload says the same.
    logged = changed(event, value=None) if isinstance(event, ExtensionUpdate) else event
    return _with_extensions(session, appended(session.extensions, logged))


def is_logged(call: Request | Response) -> bool:
    """Whether a call holds something that no typed event carries into the timeline."""
    method = call.method
    if call.extension or method in ("fs/read_text_file", "fs/write_text_file"):
        return True
    if type(call) is not Response or method == "session/prompt":
        return method == "elicitation/create" and call.session_id is None
    has_result = call.result is not None and call.result.text not in ("null", "{}")
    return call.error is not None or (has_result and method in (None, "session/list"))


def log_call(holder: Holder, call: Request | Response) -> Holder:
    if call.extension:
        return changed(holder, extensions=appended(holder.extensions, call))
    return changed(holder, activity=appended(holder.activity, call))
