"""`reduce`, the one way to change state, and the table that names the handler of each event."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from acp_timeline import events as ev
from acp_timeline.events import Event
from acp_timeline.events.internals import EventStream

from . import (
    compactions,
    loads,
    messages,
    plans,
    prompts,
    questions,
    restarts,
    sessions,
    subagents,
    supplements,
    terminals,
    tools,
    user_messages,
)
from .containers.copying import changed, copier
from .containers.vector import appended, vector
from .state import MAX_DIAGNOSTICS, Session, State
from .turns import moved

Route: TypeAlias = Callable[[State, Any], State]
Handler: TypeAlias = Callable[[Session, Any], Session]

_BLANK = Session("")
_with_sessions, _named = copier(State, "sessions"), copier(Session, "id")


def reduce(state: State, event: Event) -> State:
    """The state after `event`. `state` stays as it was, and whatever is untouched is shared."""
    return ROUTES.get(type(event), _unrouted)(state, event)


def _unrouted(state: State, event: object) -> State:
    if not isinstance(event, Event):
        raise TypeError(
            f"expected an event, got {type(event).__name__}; Decoder().feed(message) makes events"
        )
    return state  # An event of the caller's own, for their projections.


def replay(events: Iterable[Event], state: State = State()) -> State:
    """The same value as folding with `reduce`. From a recording, each run of text is folded at once."""
    for event in events.joined() if isinstance(events, EventStream) else events:
        state = reduce(state, event)
    return state


def _to_session(handle: Handler, *, history: bool = False) -> Route:
    """To the event's session, which begins with its first event."""

    def route(state: State, event: ev.SessionEvent) -> State:
        sessions, place = state.sessions, state._places.find(event.session_id)
        if place is None:
            places = state._places.set(event.session_id, len(sessions))
            new = handle(_named(_BLANK, event.session_id), event)
            return changed(state, sessions=appended(sessions, new), _places=places)
        old = sessions[place]
        is_replaying = history and (old.loading is not None or old._cursors.joining)
        new = _in_replay(old, event, handle) if is_replaying else handle(old, event)
        return state if new is old else _with_sessions(state, sessions.set(place, new))

    return route


_to_history = functools.partial(_to_session, history=True)


def _in_replay(session: Session, event: Event, handle: Handler) -> Session:
    """While a load runs, history goes to the session that it rebuilds. Prompts then come in chunks."""
    if session.loading:
        loading = _in_replay(session.loading, event, handle)
        return session if loading is session.loading else changed(session, loading=loading)
    if session._cursors.joining and user_messages.ends_prompt(event):
        session = moved(session, joining=False)
    return handle(session, event)


def _to_known_session(handle: Handler) -> Route:
    route = _to_session(handle)
    return lambda state, event: state if state.session(event.session_id) is None else route(state, event)


def _chunk(session: Session, event: ev.MessageChunk) -> Session:
    if event.role == "user" and event.parent_tool_call_id is None:
        return user_messages.append_chunk(session, event)
    return messages.append_chunk(session, event)


def _message(session: Session, event: ev.MessageUpdate) -> Session:
    if event.role == "user" and event.parent_tool_call_id is None:
        return user_messages.update_message(session, event)
    return messages.update_message(session, event)


_log_in_session, _point_to_child = _to_history(sessions.log_call), _to_history(subagents.update_pointer)


def _call(state: State, call: ev.Request | ev.Response) -> State:
    if not sessions.is_logged(call):
        return state
    return sessions.log_call(state, call) if call.session_id is None else _log_in_session(state, call)


def _subagent(state: State, event: ev.SubagentUpdate) -> State:
    state = _point_to_child(state, event)
    if subagents.closes_cycle(state, event):
        doubt = (
            f"session {event.child_id[:80]} cannot work for itself or its own subagent, so it is not linked"
        )
        return _diagnostic(state, ev.Diagnostic("subagent-cycle", doubt, line=event.line))
    cwd = state.sessions[state._places[event.session_id]].cwd
    link = _to_session(lambda child, _: subagents.link_child(child, event, cwd))
    return link(state, ev.SessionEvent(event.child_id))


def _close(state: State, event: ev.SessionClosed) -> State:
    """The subagents' work stops too, and the agent need not say so."""
    for child in subagents.descendants(state, event.session_id):
        state = _to_session(sessions.stop_work)(state, changed(event, session_id=child))
    return _to_session(sessions.close_session)(state, event)


def _diagnostic(state: State, event: ev.Diagnostic) -> State:
    if len(state._faults) >= MAX_DIAGNOSTICS:
        return changed(state, _more_faults=state._more_faults + 1)
    return changed(state, _faults=appended(state._faults, event))


def _handshake(state: State, event: ev.Handshake) -> State:
    if event.sender == "client":
        return changed(restarts.restart(state), client=event)
    # With the agent's side alone, its answer is the only sign of a new connection.
    return changed(state if state.client else restarts.restart(state), agent=event)


def _select(state: State, event: ev.SessionSelected) -> State:
    sessions = (
        each if each.id == event.session_id else supplements.void_reads(each) for each in state.sessions
    )
    return _with_sessions(state, vector(sessions))


def _after_load(handle: Handler) -> Route:
    return _to_session(lambda session, event: handle(loads.finish_load(session), event))


ROUTES: dict[type, Route] = {
    ev.MessageChunk: _to_history(_chunk),
    ev.MessageUpdate: _to_history(_message),
    ev.Steered: _to_history(user_messages.steer),
    ev.ToolUpdate: _to_history(tools.update_tool),
    ev.ToolContentChunk: _to_history(tools.append_content),
    ev.TerminalUpdate: _to_history(terminals.update_terminal),
    ev.TerminalOutputChunk: _to_history(terminals.update_terminal),
    ev.PlanUpdate: _to_history(plans.update_plan),
    ev.PlanRemoved: _to_history(plans.remove_plan),
    ev.StateUpdate: _to_history(prompts.update_state),
    ev.CompactionUpdate: _to_history(compactions.update_compaction),
    ev.CompactionSummaryChunk: _to_history(compactions.update_compaction),
    ev.TaskUpdate: _to_history(subagents.update_task),
    ev.PermissionRequested: _to_history(questions.request_permission),
    ev.PermissionAnswered: _to_history(questions.answer_permission),
    ev.ElicitationRequested: _to_history(questions.request_elicitation),
    ev.ElicitationAnswered: _to_history(questions.answer_elicitation),
    ev.ElicitationCompleted: _to_history(questions.complete_elicitation),
    ev.CommandsUpdate: _to_history(sessions.change_settings),
    ev.ConfigOptionsUpdate: _to_history(sessions.change_settings),
    ev.ModeUpdate: _to_history(sessions.change_settings),
    ev.SettingsChanged: _to_history(sessions.change_settings),
    ev.SessionInfoUpdate: _to_history(sessions.update_info),
    ev.UsageUpdate: _to_history(sessions.update_usage),
    ev.Notice: _to_history(sessions.add_notice),
    ev.ExtensionUpdate: _to_history(sessions.log_extension),
    ev.ExtraFields: _to_history(sessions.log_extension),
    ev.PromptSent: _after_load(prompts.send_prompt),
    ev.SessionOpened: _after_load(sessions.open_session),
    ev.PromptAccepted: _to_session(prompts.accept_prompt),
    ev.PromptEnded: _to_session(prompts.end_prompt),
    ev.CancelRequested: _to_session(prompts.cancel),
    ev.LoadStarted: _to_session(loads.start_load),
    ev.LoadFailed: _to_session(loads.fail_load),
    ev.ReplayComplete: _to_session(loads.complete_replay),
    ev.SessionClosed: _close,
    ev.MediaSupplement: _to_known_session(supplements.upsert_supplement),
    ev.AccessResolved: _to_known_session(supplements.resolve_access),
    ev.ReadStarted: _to_known_session(supplements.start_read),
    ev.Request: _call,
    ev.Response: _call,
    ev.SubagentUpdate: _subagent,
    ev.Diagnostic: _diagnostic,
    ev.Handshake: _handshake,
    ev.SessionSelected: _select,
    ev.Batch: lambda state, _: state,
}
