"""Runs a reload through its phases. While it is open, its turns are folded into a scratch state.

Only events that build turns go there. Titles, settings, usage and logs go straight to the session.
"""

from collections.abc import Callable
from typing import Any

from acp_timeline import events as ev
from acp_timeline.events.copying import changed

from ..containers.index import Index
from ..containers.vector import vector
from ..family import lineage, put_session
from ..logs import note_fault
from ..numbering import Numbering, generation_and_number, is_variant
from ..sessions import forget_message_ids
from ..spending import note_reload
from ..state import NO_RELOADS, Reload, Session, State
from ..subagents import cycle
from ..turns import change_turn, close_the_past, next_number, with_cursors, with_history
from .evidence import marks_of
from .lookup import indexed
from .merging import merged
from .one_sided import as_history, at_rest, looks_resent
from .phases import TRANSITIONS, Action, Cue, Phase
from .plan import plan_for
from .preview import previewed, without_preview


def advance(state: State, session_id: str, cue: Cue, *, is_partial: bool = False) -> State:
    """Apply a cue to a session's reload. Every reload begins and ends here."""
    reload, session = reload_of(state, session_id), state.session(session_id)
    if reload and (session is None or session.id != reload.session_id):
        # A cue for a subagent's session counts as live work for its parent's reload.
        return advance(advance(state, reload.session_id, "live_work"), session_id, cue)
    step = session and TRANSITIONS[reload.phase if reload else session._history.phase].get(cue)
    if session is None or not step:
        return state
    action, phase = step
    if action == "begin":
        return _begin(state, session, phase, cue, is_partial)
    if reload and action == "wait":
        reload = changed(reload, phase=phase)
        return _with_reload(put_session(state, changed(session, loading=reload.is_awaited)), reload)
    state = _end(state, reload, action) if reload else state
    return put_session(
        state, with_history(changed(state.session(session_id) or session, loading=False), phase=phase)
    )


def _begin(state: State, session: Session, phase: Phase, cue: Cue, is_partial: bool) -> State:
    is_read, generation = cue == "read", session.generation
    last = next(
        (generation_and_number(turn.id)[0] for turn in reversed(session.turns) if not is_variant(turn.id)),
        None,
    )
    if cue == "load" or (not is_read and generation in (0, last, session._numbering.used_generation)):
        session = changed(session, generation=generation + 1)
    resent = _scratch(session, is_read)
    scratch = put_session(State(client=state.client, _agent=state._agent, _origin=state._origin), resent)
    reload = Reload(scratch, phase, not session.turns, is_read, is_partial)
    state = state if reload.is_first else indexed(state)
    session = with_history(session, phase="idle")
    state = put_session(state, changed(session, loading=reload.is_awaited))
    return _with_reload(changed(state, _reloading=state._reloading.set(session.id, session.id)), reload)


def _scratch(session: Session, is_read: bool) -> Session:
    """A session without turns, which has just what a new turn takes from its session."""
    return Session(
        session.id,
        loading=True,
        generation=session.generation,
        cwd=session.cwd,
        background=session.background,
        parent_id=session.parent_id,
        plans=session.plans,
        model=session.model,
        agent=session.agent,
        _origin=session._origin,
        _numbering=Numbering(least=next_number(session) if is_read else 0),
    )


def _end(state: State, reload: Reload, action: Action) -> State:
    reloading = state._reloading
    for name in reload.state._places.unordered():
        reloading = reloading.set(name, None)
    state = without_preview(state, reload)
    if reloading:
        state = changed(state, _reloads=state._reloads.set(reload.session_id, None), _reloading=reloading)
    else:
        state = changed(state, _reloads=Index(), _reloading=NO_RELOADS)
    if action == "drop" or (action == "cut_off" and not reload.is_first):
        return state
    scratch = (_with_last_turn(reload, cut_off=True) if action == "cut_off" else reload).state
    for fault in scratch._faults:
        state = note_fault(state, fault)
    return merged(
        state, changed(reload, state=changed(scratch, sessions=vector(map(at_rest, scratch.sessions))))
    )


def feed(state: State, reload: Reload, route: Callable[[State, Any], State], event: Any) -> State:
    """Fold one event into the reload's scratch state."""
    before = reload.state
    if isinstance(event, ev.SubagentUpdate) and before.session(event.child_id) is None:
        child = state.session(event.child_id)
        if any(each is child for each in lineage(state, reload.session_id)):
            return note_fault(state, cycle(event))
        if not (child and child.id in before._places):
            state = advance(state, event.child_id, "live_work")
        state, reload = _with_child(state, reload, event.child_id)
    resent = reload.state.session(event.session_id)
    # The time of a reload says nothing about when the work was done.
    event = changed(event, time=None) if resent and resent.loading else event
    if (after := route(reload.state, event)) is before:
        return state
    reload = changed(reload, state=after)
    return _with_reload(previewed(state, reload, before), reload)


def _with_child(state: State, reload: Reload, name: str) -> tuple[State, Reload]:
    """A subagent's history is resent with its parent's, although no request names it."""
    child, scratch = state.session(name) or Session(name), reload.state
    if child.id not in scratch._places:
        resent = _scratch(changed(child, generation=child.generation + (not reload.is_read)), reload.is_read)
        scratch = put_session(scratch, changed(resent, loading=reload.phase != "complete"))
    scratch = changed(
        scratch, _places=scratch._places.set(name, scratch._places[child.id])
    )  # A reload may give the subagent a second id.
    reloading = state._reloading.set(name, reload.session_id).set(child.id, reload.session_id)
    return changed(state, _reloading=reloading), changed(reload, state=scratch)


def _with_last_turn(reload: Reload, **fields: bool) -> Reload:
    resent = reload.state.sessions[0]
    if resent._cursors.running is None:
        return reload
    return changed(
        reload, state=put_session(reload.state, change_turn(resent, resent._cursors.running, **fields))
    )


def _with_reload(state: State, reload: Reload) -> State:
    return changed(state, _reloads=state._reloads.set(reload.session_id, reload))


# From events to cues.


def on_request(state: State, event: ev.LoadStarted | ev.ResumeStarted) -> State:
    session = close_the_past(state.sessions[state._places[event.session_id]])
    if isinstance(event, ev.LoadStarted):
        cue: Cue = "read" if event.is_read else "load"
        return advance(put_session(state, note_reload(session)), session.id, cue, is_partial=event.is_partial)
    session = (
        session if session.turns else with_history(session, has_start=session._history.has_start or False)
    )
    return advance(put_session(state, session), session.id, "resume")


def on_user_message(state: State, message: ev.MessageChunk | ev.MessageUpdate) -> State:
    session = state.session(message.session_id)
    if session is None or reload_of(state, message.session_id):
        return state
    if session._history.phase != "idle":
        return advance(state, session.id, "user_message", is_partial=session._history.phase == "resuming")
    is_resent = state.client is None and looks_resent(session, message)
    return advance(state, session.id, "repeated_prompt") if is_resent else state


def on_answer(state: State, session_id: str) -> State:
    reload, session = state._reloads.find(session_id), state.session(session_id)
    if session and not reload and session._history.phase == "resuming":
        state = put_session(state, forget_message_ids(session))
    if session and reload and reload.phase == "loading":
        if reload.state.sessions[0].state:  # In v2, the history ends with the session's state.
            state = advance(state, session_id, "end_marker")
        elif _stops_short(state, session, reload):
            return advance(state, session_id, "early_answer")
    return advance(state, session_id, "answer")


def _stops_short(state: State, session: Session, reload: Reload) -> bool:
    """Whether the history has only reached the middle of a prompt, or the middle of the existing turns."""
    resent = reload.state.sessions[0]
    if reload.is_first:
        return resent._cursors.joining
    plan = plan_for(state, session, resent.turns)
    reached = plan.repeats.get(len(resent.turns) - 1)
    if plan.new or reached is None or session.running_turn:
        return False
    if resent._cursors.joining and not plan.marks[-1].prompt.endswith(
        marks_of(session.turns[reached]).prompt
    ):
        return True
    if any(session.turns[place].cut_off for place in plan.repeats.values()):
        return False  # Merge now, because the preview cannot complete a cut-off turn.
    first = reached + (not resent._cursors.joining)
    later = map(session.turns.__getitem__, range(first, len(session.turns)))
    return any(turn.items and not turn.undone for turn in later)


def on_end_marker(state: State, event: ev.ReplayComplete) -> State:
    name, reload = event.session_id, reload_of(state, event.session_id)
    if reload and (reload.is_awaited or name != reload.session_id):
        before = reload.state
        resent = changed(at_rest(before.sessions[before._places[name]]), loading=False)
        reload = changed(reload, state=put_session(before, resent))
        state = _with_reload(previewed(state, reload, before), reload)
        return advance(state, name, "end_marker") if name == reload.session_id else state
    if event.sent is not None:
        return advance(state, name, "end_marker")
    state = advance(state, name, "other_answer")
    if (session := state.session(name)) is None:
        return state
    return put_session(state, with_cursors(session, unprompted=True) if reload else as_history(session))


def on_prompt_answer(state: State, event: ev.PromptEnded | ev.PromptAccepted) -> State:
    """An answer to a prompt that we did not see shows that the last turn was live, and not history."""
    session = state.session(event.session_id)
    if session is None or session._cursors.requests.find(event.request_id):
        return state
    reload = reload_of(state, event.session_id)
    if reload and reload.session_id != session.id:
        return state
    if reload and not reload.is_awaited and event.request_id not in session._retries.open:
        state = _with_reload(state, _with_last_turn(reload, replayed=False))
    return advance(state, session.id, "prompt")


# Queries about reloads.


def reload_of(state: State, session_id: str) -> Reload | None:
    """The open reload that takes a session's turns: its own, or that of a session that it works for."""
    root = None if state._reloading is NO_RELOADS else state._reloading.find(session_id)
    return None if root is None else state._reloads[root]


def taking(state: State, session_id: str) -> Session:
    """The session that takes the next update to a turn. During a reload, that is the scratch session."""
    reload = reload_of(state, session_id)
    return (reload.state if reload else state).session(session_id) or Session(session_id)


def is_loading(state: State, session_id: str) -> bool:
    """Whether a request that resends the session's history awaits its answer."""
    reload = reload_of(state, session_id)
    return reload is not None and reload.is_awaited


def expects_history(state: State, session_id: str) -> bool:
    return reload_of(state, session_id) is not None or taking(state, session_id)._history.phase != "idle"


def original_of(session: Session, turn_id: str) -> str:
    """For a turn of the last reload, the id that it has in the timeline."""
    return session._history.originals.find(turn_id) or turn_id
