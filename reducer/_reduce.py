"""`reduce`, the one way to change state, and `replay`, which folds with it."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from acp_timeline import events as ev
from acp_timeline.events import Event, MessageChunk
from acp_timeline.events._fast import EventStream

from . import (
    _compactions,
    _loads,
    _messages,
    _plans,
    _prompts,
    _questions,
    _sessions,
    _subagents,
    _supplements,
    _terminals,
    _tools,
    _user_messages,
)
from ._log import Log
from ._record import changed, copier
from ._state import MAX_DIAGNOSTICS, Session, State

Handler: TypeAlias = Callable[[Session, Any], Session]

_with_sessions = copier(State, "sessions")


def _chunk(session: Session, event: MessageChunk) -> Session:
    if event.role == "user":
        return _user_messages.append_chunk(session, event)
    return _messages.append_chunk(changed(session, joining=False) if session.joining else session, event)


def _message(session: Session, event: ev.MessageUpdate) -> Session:
    update = _user_messages.update_message if event.role == "user" else _messages.update_message
    return update(session, event)


# While a load runs, these go to the history that it is rebuilding.
_HISTORY: dict[type, Handler] = {
    MessageChunk: _chunk,
    ev.MessageUpdate: _message,
    ev.ToolUpdate: _tools.update_tool,
    ev.ToolContentChunk: _tools.append_content,
    ev.TerminalUpdate: _terminals.update_terminal,
    ev.TerminalOutputChunk: _terminals.update_terminal,
    ev.PlanUpdate: _plans.update_plan,
    ev.PlanRemoved: _plans.remove_plan,
    ev.StateUpdate: _prompts.update_state,
    ev.CompactionUpdate: _compactions.update_compaction,
    ev.CompactionSummaryChunk: _compactions.update_compaction,
    ev.SubagentUpdate: _subagents.update_subagent,
    ev.PermissionRequested: _questions.request_permission,
    ev.PermissionAnswered: _questions.answer_permission,
    ev.ElicitationRequested: _questions.request_elicitation,
    ev.ElicitationAnswered: _questions.answer_elicitation,
    ev.ElicitationCompleted: _questions.answer_elicitation,
    ev.CommandsUpdate: _sessions.change_settings,
    ev.ConfigOptionsUpdate: _sessions.change_settings,
    ev.ModeUpdate: _sessions.change_settings,
    ev.SettingsChanged: _sessions.change_settings,
    ev.SessionInfoUpdate: _sessions.update_info,
    ev.UsageUpdate: _sessions.update_usage,
    ev.Notice: _sessions.add_notice,
    ev.ExtensionUpdate: _sessions.log_extension,
    ev.ExtraFields: _sessions.log_extension,
    ev.Request: _sessions.log_call,
    ev.Response: _sessions.log_call,
}
# These go to the session as it stands.
_CONTROL: dict[type, Handler] = {
    ev.PromptSent: lambda session, event: _prompts.send_prompt(_loads.finish_load(session), event),
    ev.PromptAccepted: _prompts.accept_prompt,
    ev.PromptEnded: _prompts.end_prompt,
    ev.CancelRequested: _prompts.cancel,
    ev.LoadStarted: _loads.start_load,
    ev.LoadFailed: _loads.fail_load,
    ev.ReplayComplete: lambda session, _: changed(_loads.finish_load(session), replay_due=False),
    ev.SessionOpened: lambda session, event: _sessions.open_session(_loads.finish_load(session), event),
    ev.SessionClosed: _sessions.close_session,
}
# These never create a session.
_SYNTHETIC: dict[type, Handler] = {
    ev.MediaSupplement: _supplements.upsert_supplement,
    ev.AccessResolved: _supplements.resolve_access,
    ev.ReadStarted: _supplements.start_read,
}


def reduce(state: State, event: Event) -> State:
    """The state after `event`. `state` stays as it was, and whatever is untouched is shared."""
    if type(event) is ev.ToolUpdate or (type(event) is MessageChunk and event.role != "user"):
        # Most events are these, for the newest session, so spare them the routing below.
        sessions = state.sessions
        session = sessions.last
        if session and session.id == event.session_id and not (session.loading or session.joining):
            session = (
                _messages.append_chunk(session, event)
                if type(event) is MessageChunk
                else _HISTORY[type(event)](session, event)
            )
            return _with_sessions(state, sessions.set(sessions.size - 1, session))
    kind = type(event)
    if isinstance(event, (ev.Request, ev.Response)):
        if not _sessions.is_logged(event):
            return state
        if event.session_id is None:
            return _sessions.log_call(state, event)
        return _in_session(state, event.session_id, _build_history, event)
    if not isinstance(event, ev.SessionEvent):
        return _outside_sessions(state, event)
    if kind in _HISTORY:
        state = _in_session(state, event.session_id, _build_history, event)
        if type(event) is ev.SubagentUpdate and event.child_id != event.session_id:
            return _in_session(state, event.child_id, _subagents.link_child, event)
        return state
    if kind in _CONTROL:
        return _in_session(state, event.session_id, _CONTROL[kind], event)
    if kind in _SYNTHETIC and event.session_id in state.places:
        return _in_session(state, event.session_id, _SYNTHETIC[kind], event)
    return state


def _in_session(state: State, session_id: str, handle: Handler, event: Event) -> State:
    sessions = state.sessions
    last = sessions.last
    place = sessions.size - 1 if last is not None and last.id == session_id else state.places.find(session_id)
    if place is None:
        places = state.places.set(session_id, len(sessions))
        return changed(state, sessions=sessions.append(handle(Session(session_id), event)), places=places)
    old = sessions[place]
    new = handle(old, event)
    return state if new is old else _with_sessions(state, sessions.set(place, new))


def _build_history(session: Session, event: Event) -> Session:
    if session.loading:
        return changed(session, loading=_build_history(session.loading, event))
    if session.joining and isinstance(event, ev.Update) and not isinstance(event, MessageChunk):
        session = changed(session, joining=False)
    return _HISTORY[type(event)](session, event)


def _outside_sessions(state: State, event: Event) -> State:
    if isinstance(event, ev.Diagnostic):
        if len(state.faults) >= MAX_DIAGNOSTICS:
            return changed(state, more_faults=state.more_faults + 1)
        return changed(state, faults=state.faults.append(event))
    if isinstance(event, ev.Handshake):
        return changed(state, client=event) if event.sender == "client" else changed(state, agent=event)
    if isinstance(event, ev.SessionSelected):
        sessions = (
            each if each.id == event.session_id else _supplements.void_reads(each) for each in state.sessions
        )
        return changed(state, sessions=Log(sessions))
    if not isinstance(event, Event):
        raise TypeError(
            f"expected an event, got {type(event).__name__}; Decoder().feed(message) makes events"
        )
    return state


def replay(events: Iterable[Event], state: State = State()) -> State:
    """The same value as folding with `reduce`. From a recording, each run of text is folded at once."""
    return functools.reduce(reduce, events.joined() if isinstance(events, EventStream) else events, state)
