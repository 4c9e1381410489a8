"""`reduce`, the one way to change state, and the table that names the handler of each event."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import attrs

from acp_timeline import events as ev
from acp_timeline.events import Event
from acp_timeline.events.internals import EventStream, changed, copier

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
from .history import replays
from .state import NO_REPLAYS, Session, State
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
    """The same value as folding with `reduce`. From a recording, each run of text is folded at once."""
    for event in events.joined() if isinstance(events, EventStream) else events:
        state = ROUTES.get(type(event), _unrouted)(state, event)
    return state


def _to_session(handle: Handler, *, history: bool = False) -> Route:
    """To the event's session, which begins with its first event. `history` may be part of a replay."""

    def route(state: State, event: ev.SessionEvent) -> State:
        name = event.session_id
        if (
            history
            and state._replayed_with is not NO_REPLAYS
            and (root := state._replayed_with.find(name)) is not None
        ):
            return replays.feed(state, state._replays[root], route, event)
        if (place := state._places.find(name)) is None:
            return route(
                family.put_session(state, connections.take_over(state, changed(_BLANK, id=name))), event
            )
        session = old = state.sessions[place]
        if session._origin is not state._origin:
            session = connections.take_over(state, session)
        if session._cursors.joining and history and user_messages.ends_prompt(event):
            session = with_cursors(session, joining=False)
        if (new := handle(session, event)) is old:
            return state
        state = _with_sessions(state, state.sessions.set(place, new))
        if new.parent_id is not None and len(new.turns) > len(old.turns):
            return subagents.adopt_turns(state, new.id, len(old.turns), event)
        return state

    return route


_to_history = functools.partial(_to_session, history=True)


def _to_known_session(handle: Handler) -> Route:
    """For an event that no agent sent."""

    def route(state: State, event: ev.SessionEvent) -> State:
        old = state.session(event.session_id)
        return state if old is None or (new := handle(old, event)) is old else family.put_session(state, new)

    return route


def _after_replay(handle: Handler) -> Route:
    """For live work, which ends a replay."""
    route = _to_session(handle)
    return lambda state, event: route(replays.finish_for_live_work(state, event.session_id), event)


def _by_role(of_agent: Handler, of_user: Handler) -> Route:
    agents, users = _to_history(of_agent), _to_history(of_user)

    def route(state: State, event: ev.MessageChunk | ev.MessageUpdate) -> State:
        if event.role == "user" and event.parent_tool_call_id is None:
            return users(replays.begin_if_due(state, event), event)
        return agents(state, event)

    return route


def _to_prompt(handle: Handler) -> Route:
    route = _to_session(handle)
    return lambda state, event: route(replays.finish_at_live_answer(state, event), event)


_log_in_session, _steer = _to_history(logs.log_call), _to_history(user_messages.steer)
_open, _stop_work = _to_session(sessions.open_session), _to_session(sessions.stop_work)


def _call(state: State, call: ev.Request | ev.Response) -> State:
    if not logs.is_logged(call):
        return state
    return logs.log_sessionless_call(state, call) if call.session_id is None else _log_in_session(state, call)


def _steered(state: State, event: ev.Steered) -> State:
    replay = replays.replay_of(state, event.session_id)
    return _steer(replays.finish(state, event.session_id) if replay and not replay.awaited else state, event)


def _subagent(state: State, event: ev.SubagentUpdate) -> State:
    if replay := replays.replay_of(state, event.session_id):
        return replays.feed(state, replay, _subagent, event)
    return subagents.update_subagent(replays.finish_for_live_work(state, event.child_id), event)


def _opened(state: State, event: ev.SessionOpened) -> State:
    return listing.with_listed_title(_open(replays.answer(state, event.session_id), event), event.session_id)


def _close(state: State, event: ev.SessionClosed) -> State:
    """The subagents' work stops too, and the agent need not say so."""
    state = _after_replay(sessions.close_session)(state, event)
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
    ev.Steered: _steered,
    ev.SteeringSent: _after_replay(user_messages.await_steering),
    ev.WorkEnded: _to_history(prompts.end_work),
    ev.RequestCounted: _to_history(token_counts.count_request),
    ev.Retried: _to_history(messages.void_attempt),
    ev.Interrupted: _to_history(prompts.interrupt),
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
    ev.PermissionRequested: _after_replay(questions.request_permission),
    ev.PermissionAnswered: _to_session(questions.answer_permission),
    ev.ElicitationRequested: _after_replay(questions.request_elicitation),
    ev.ElicitationAnswered: _to_session(questions.answer_elicitation),
    ev.ElicitationCompleted: _to_session(questions.complete_elicitation),
    ev.CommandsUpdate: _to_history(sessions.change_settings),
    ev.ConfigOptionsUpdate: _to_history(sessions.change_settings),
    ev.ModeUpdate: _to_history(sessions.change_settings),
    ev.SettingsChanged: _to_history(sessions.change_settings),
    ev.SessionInfoUpdate: _to_history(sessions.update_info),
    ev.UsageUpdate: _to_history(spending.update_usage),
    ev.Notice: _to_history(logs.log_event),
    ev.ExtensionUpdate: _to_history(logs.log_event),
    ev.ExtraFields: _to_history(logs.log_event),
    ev.PromptSent: _after_replay(prompts.send_prompt),
    ev.SessionOpened: _opened,
    ev.PromptAccepted: _to_prompt(prompts.accept_prompt),
    ev.PromptEnded: _to_prompt(prompts.end_prompt),
    ev.CancelRequested: _to_session(prompts.cancel),
    ev.LoadStarted: replays.start_load,
    ev.ResumeStarted: replays.start_resume,
    ev.TurnsLeftOut: _to_history(spending.skip_turns),
    ev.LoadFailed: lambda state, event: replays.fail(state, event.session_id),
    ev.ReplayComplete: replays.complete,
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
