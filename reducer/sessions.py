"""A session's own fields: opening and closing it, its settings and its title."""

from collections.abc import Callable

from acp_timeline.events import (
    CommandsUpdate,
    ConfigOptionsUpdate,
    ExtraFields,
    Json,
    ModeUpdate,
    SessionClosed,
    SessionInfoUpdate,
    SessionOpened,
    SettingsChanged,
)
from acp_timeline.events.copying import changed, copier

from .containers.index import Index
from .containers.vector import Vector
from .logs import log_event
from .patching import kept, patched_meta
from .spending import note_opening, start_at_zero
from .state import Session, Turn, chosen
from .turns import change_turn, end_turn, latest_place, with_history, with_positions

_SETTINGS = ("current_mode_id", "available_modes", "config_options", "available_commands")
# Some agents send this update in every turn.
_dated: Callable[[Turn, str], Turn] = copier(Turn, "updated_during")
_with_info: Callable[[Session, Vector[Turn], str | None, str | None, Json | None], Session] = copier(
    Session, "turns", "title", "updated_at", "meta"
)


def open_session(session: Session, event: SessionOpened) -> Session:
    is_new = not (session.turns or session.generation or event.forked_from) and event.is_new
    if event.is_new and session.turns and event.forked_from is None:  # Some agents reuse one session id.
        session = start_at_zero(forget_message_ids(session))
    return changed(
        from_the_start(session) if is_new else note_opening(session, event),
        closed=False,
        cwd=session.cwd if event.cwd is None else event.cwd,
        request_meta=event.request_meta or session.request_meta,
        forked_from=session.forked_from if event.forked_from is None else event.forked_from,
    )


def forget_message_ids(session: Session) -> Session:
    """Forget the ids of earlier messages, because a restarted agent may use them again."""
    return session if session.running_turn else with_positions(session, messages=Index())


def from_the_start(session: Session) -> Session:
    """The session begins here, so it has no earlier turns and has cost nothing."""
    return with_history(session if session._spending.cost.latest else start_at_zero(session), has_start=True)


def close_session(session: Session, event: SessionClosed) -> Session:
    return changed(stop_work(session, event), closed=True)


def stop_work(session: Session, _: SessionClosed) -> Session:
    while session._cursors.running is not None:
        place = session._cursors.running
        session = end_turn(session, place, changed(session.turns[place], ended=True, cancelled=True))
    return session


def change_settings(
    session: Session, event: SettingsChanged | ModeUpdate | CommandsUpdate | ConfigOptionsUpdate
) -> Session:
    if isinstance(event, SettingsChanged) and event.extra:
        session = log_event(session, ExtraFields(session.id, "result", event.extra, line=event.line))
    settings = {name: value for name in _SETTINGS if (value := getattr(event, name, None)) is not None}
    option = chosen(settings.get("config_options", ()), "model")
    # The value `default` means that the agent chooses, so it names no model.
    model = (None if option == "default" else option) or getattr(event, "model", None) or session.model
    is_in_use = isinstance(event, SettingsChanged) and event.is_in_use
    place = latest_place(session) if is_in_use else session._cursors.running
    if (
        model
        and place is not None
        and (turn := session.turns[place]).model != model
        and (is_in_use or not turn.model)
    ):
        session = change_turn(session, place, model=model)
    return changed(session, model=model, **settings)


def update_info(session: Session, event: SessionInfoUpdate) -> Session:
    if event.conversation is not None and event.conversation != session.conversation:
        session = _in_conversation(session, event.conversation)
    place, turns = latest_place(session), session.turns
    if place is not None and isinstance(event.updated_at, str):
        turns = turns.set(place, _dated(turns[place], event.updated_at))
    title, updated_at = kept(session.title, event.title), kept(session.updated_at, event.updated_at)
    return _with_info(session, turns, title, updated_at, patched_meta(session.meta, event))


def _in_conversation(session: Session, key: str) -> Session:
    """Set the conversation of the session and its running turn. Earlier turns keep their own."""
    place = session._cursors.running
    return changed(
        session if place is None else change_turn(session, place, conversation=key), conversation=key
    )
