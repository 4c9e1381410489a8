"""`reduce`, the one way to change state, and the table that names the handler of each event."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import attrs

from acp_timeline import events as ev
from acp_timeline.events import Event
from acp_timeline.events.copying import changed, copier
from acp_timeline.events.decoding.stream import EventStream

from . import (
    compactions,
    connections,
    family,
    listing,
    logs,
    messages,
    plans,
    prompts,
    questions,
    rewinds,
    sessions,
    spending,
    subagents,
    supplements,
    terminals,
    token_counts,
    tools,
    user_messages,
)
from .containers.vector import Vector, vector
from .history import inheriting, reloads
from .history.phases import Cue
from .state import NO_RELOADS, Session, State
from .turns import with_cursors

Route: TypeAlias = Callable[[State, Any], State]
Handler: TypeAlias = Callable[[Session, Any], Session]

_BLANK = Session("")
_with_sessions: Callable[[State, Vector[Session]], State] = copier(State, "sessions")


def reduce(state: State, event: Event) -> State:
    """The state after `event`. `state` stays as it was, and whatever is untouched is shared."""
    return ROUTES.get(type(event), _unrouted)(state, event)


def _unrouted(state: State, event: object) -> State:
    if not isinstance(event, Event):
        raise TypeError(
            f"expected an event, got {type(event).__name__}; Decoder().feed(message) makes events"
        )
    base = next((cls for cls in type(event).__mro__ if cls in ROUTES), None)
    if base is None:
        return state  # An event of the caller's own, for their projections.
    # State holds only our own classes, so that it can be saved and exported.
    return reduce(state, base(**{each.alias: getattr(event, each.name) for each in attrs.fields(base)}))


def replay(events: Iterable[Event], state: State = State()) -> State:
    """Apply `reduce` to each event. For speed, a recording's consecutive text chunks are joined first."""
    for event in events.joined() if isinstance(events, EventStream) else events:
        state = ROUTES.get(type(event), _unrouted)(state, event)
    return state


def _to_session(handle: Handler, *, builds_turn: bool = False) -> Route:
    """Make a route that applies `handle` to the event's session, and creates the session if it is new.

    During a reload, events that build turns go to its scratch state, as do all events of a new subagent.
    """

    def route(state: State, event: ev.SessionEvent) -> State:
        name = event.session_id
        if state._reloading is not NO_RELOADS and (reload := reloads.reload_of(state, name)):
            if builds_turn or name not in state._places:
                return reloads.feed(state, reload, route, event)
            if reloads.taking(state, name)._cursors.joining and user_messages.ends_prompt(event):
                state = reloads.feed(state, reload, _end_resent_prompt, event)
        if (place := state._places.find(name)) is None:
            return route(
                family.put_session(state, connections.take_over(state, changed(_BLANK, id=name))), event
            )
        session = old = state.sessions[place]
        if session._origin is not state._origin:
            session = connections.take_over(state, session)
        if session._cursors.joining and user_messages.ends_prompt(event):
            session = with_cursors(session, joining=False)
        if (new := handle(session, event)) is old:
            return state
        state = _with_sessions(state, state.sessions.set(place, new))
        if new.parent_id is not None and len(new.turns) > len(old.turns):
            return subagents.adopt_turns(state, new.id, len(old.turns), event)
        return state

    return route


_to_turn = functools.partial(_to_session, builds_turn=True)
# These apply only what every route does: take the session over, and end a streamed prompt.
_touch, _end_resent_prompt = _to_session(lambda session, _: session), _to_turn(lambda session, _: session)


def _to_known_session(handle: Handler) -> Route:
    """Make a route for an event that is not ACP traffic. It is ignored if its session does not exist."""

    def route(state: State, event: ev.SessionEvent) -> State:
        old = state.session(event.session_id)
        return state if old is None or (new := handle(old, event)) is old else family.put_session(state, new)

    return route


def _live(handle: Handler, cue: Cue = "live_work") -> Route:
    """Make a route for an event that is never part of resent history, and so ends any open reload."""
    route = _to_session(handle)
    return lambda state, event: route(reloads.advance(state, event.session_id, cue), event)


def _live_or_resent(handle: Handler) -> Route:
    """Make a route for an event that is resent history while a load awaits its response, else live."""
    resent, live = _to_turn(handle), _live(handle)
    return lambda state, event: (resent if reloads.is_loading(state, event.session_id) else live)(
        state, event
    )


def _by_role(of_agent: Handler, of_user: Handler) -> Route:
    agents, users = _to_turn(of_agent), _to_turn(of_user)

    def route(state: State, event: ev.MessageChunk | ev.MessageUpdate) -> State:
        if event.role == "user" and event.parent_tool_call_id is None:
            return users(reloads.on_user_message(state, event), event)
        return agents(state, event)

    return route


_to_rewound = _live_or_resent(rewinds.rewind)


def _rewind(state: State, event: ev.Rewound) -> State:
    return _to_rewound(state, rewinds.in_fork(state, event))


def _to_prompt(handle: Handler) -> Route:
    route = _to_session(handle)
    return lambda state, event: route(reloads.on_prompt_answer(state, event), event)


_log_in_session = _to_session(logs.log_call)
_open, _stop_work = _to_session(sessions.open_session), _to_session(sessions.stop_work)


def _call(state: State, call: ev.Request | ev.Response) -> State:
    if not logs.is_logged(call):
        return state
    return logs.log_sessionless_call(state, call) if call.session_id is None else _log_in_session(state, call)


_date_resent_turn, _update_info = _to_turn(sessions.update_info), _to_session(sessions.update_info)


def _info(state: State, event: ev.SessionInfoUpdate) -> State:
    """Update the session's info. In a reload, also date the resent turn, which has no other time."""
    if state._reloading is not NO_RELOADS and event.session_id in state._reloading:
        state = _date_resent_turn(state, event)
    return _update_info(state, event)


def _subagent(state: State, event: ev.SubagentUpdate) -> State:
    if reload := reloads.reload_of(state, event.session_id):
        return reloads.feed(state, reload, _subagent, event)
    return subagents.update_subagent(reloads.advance(state, event.child_id, "live_work"), event)


def _reopening(state: State, event: ev.LoadStarted | ev.ResumeStarted) -> State:
    return reloads.on_request(_touch(reloads.advance(state, event.session_id, "disconnect"), event), event)


def _opened(state: State, event: ev.SessionOpened) -> State:
    if event.forked_from is not None:
        state = inheriting.note_fork(_touch(state, event), event.session_id, event.forked_from)
    state = _open(reloads.on_answer(state, event.session_id), event)
    return listing.with_listed_details(state, event.session_id)


def _close(state: State, event: ev.SessionClosed) -> State:
    """Close the session. Also stop its subagents' work, because the agent may not report that itself."""
    state = _live(sessions.close_session)(state, event)
    for child in family.family(state, state.sessions[state._places[event.session_id]])[1:]:
        state = _stop_work(state, changed(event, session_id=child.id))
    return state


def _delete(state: State, event: ev.SessionDeleted) -> State:
    state = listing.unlisted(state, event.session_id)
    closed = ev.SessionClosed(event.session_id, line=event.line, time=event.time)
    return _close(state, closed) if state.session(event.session_id) else state


def _select(state: State, event: ev.SessionSelected) -> State:
    voided = (
        each if each.id == event.session_id else supplements.void_reads(each) for each in state.sessions
    )
    return changed(state, sessions=vector(voided))


ROUTES: dict[type, Route] = {
    ev.MessageChunk: _by_role(messages.append_chunk, user_messages.append_chunk),
    ev.MessageUpdate: _by_role(messages.update_message, user_messages.update_message),
    ev.Steered: _live_or_resent(user_messages.steer),
    ev.Rewound: _rewind,
    ev.RewindPoint: _to_turn(rewinds.note_rewind_point),
    ev.TurnFailed: _to_turn(prompts.fail_turn),
    ev.SteeringSent: _live(user_messages.await_steering),
    ev.WorkEnded: _to_turn(prompts.end_work),
    ev.RequestCounted: _to_turn(token_counts.count_request),
    ev.Retried: _to_turn(messages.void_attempt),
    ev.Interrupted: _to_turn(prompts.interrupt),
    ev.ToolUpdate: _to_turn(tools.update_tool),
    ev.ToolContentChunk: _to_turn(tools.append_content),
    ev.TerminalUpdate: _to_turn(terminals.update_terminal),
    ev.TerminalOutputChunk: _to_turn(terminals.update_terminal),
    ev.PlanUpdate: _to_turn(plans.update_plan),
    ev.PlanRemoved: _to_turn(plans.remove_plan),
    ev.StateUpdate: _to_turn(prompts.update_state),
    ev.CompactionUpdate: _to_turn(compactions.update_compaction),
    ev.CompactionSummaryChunk: _to_turn(compactions.update_compaction),
    ev.TaskUpdate: _to_turn(subagents.update_task),
    ev.PermissionRequested: _live(questions.request_permission),
    ev.PermissionAnswered: _to_session(questions.answer_permission),
    ev.ElicitationRequested: _live(questions.request_elicitation),
    ev.ElicitationAnswered: _to_session(questions.answer_elicitation),
    ev.ElicitationCompleted: _to_session(questions.complete_elicitation),
    ev.CommandsUpdate: _to_session(sessions.change_settings),
    ev.ConfigOptionsUpdate: _to_session(sessions.change_settings),
    ev.ModeUpdate: _to_session(sessions.change_settings),
    ev.SettingsChanged: _to_session(sessions.change_settings),
    ev.SessionInfoUpdate: _info,
    ev.UsageUpdate: _to_session(spending.update_usage),
    ev.Notice: _to_session(logs.log_event),
    ev.ExtensionUpdate: _to_session(logs.log_event),
    ev.ExtraFields: _to_session(logs.log_event),
    ev.PromptSent: _live(prompts.send_prompt, "prompt"),
    ev.SessionOpened: _opened,
    ev.PromptAccepted: _to_prompt(prompts.accept_prompt),
    ev.PromptEnded: _to_prompt(prompts.end_prompt),
    ev.CancelRequested: _to_session(prompts.cancel),
    ev.LoadStarted: _reopening,
    ev.ResumeStarted: _reopening,
    ev.TurnsLeftOut: _to_session(spending.skip_turns),
    ev.LoadFailed: lambda state, event: reloads.advance(state, event.session_id, "failure"),
    ev.ReplayComplete: reloads.on_end_marker,
    ev.SessionClosed: _close,
    ev.SessionDeleted: _delete,
    ev.SessionsListed: listing.note_listed,
    ev.MediaSupplement: _to_known_session(supplements.upsert_supplement),
    ev.AccessResolved: _to_known_session(supplements.resolve_access),
    ev.ReadStarted: _to_known_session(supplements.start_read),
    ev.Request: _call,
    ev.Response: _call,
    ev.SubagentUpdate: _subagent,
    ev.Diagnostic: logs.note_fault,
    **connections.ROUTES,
    ev.SessionSelected: _select,
    ev.Batch: lambda state, _: state,
}
