"""When a replay begins and ends. Meanwhile its events are folded into a state of its own."""

from collections.abc import Callable
from typing import Any

from acp_timeline import events as ev
from acp_timeline.events.internals import changed

from ..containers.vector import EMPTY, vector
from ..cursors import Cursors
from ..family import lineage, put_session
from ..items import Prompt, ToolCall
from ..logs import note_fault
from ..placing import find_message
from ..state import NO_REPLAYS, WORKING, Replay, Session, State, Turn
from ..subagents import cycle
from ..turn_ids import generation_and_number
from ..turns import change_turn, close_the_past, end_turn, with_cursors
from .matching import marks_of
from .merging import merged
from .plan import plan_for
from .previewing import holds_nothing, previewed, without_preview


def replay_of(state: State, session_id: str) -> Replay | None:
    """The replay that takes a session's updates: its own, or that of a session that it works for."""
    root = None if state._replayed_with is NO_REPLAYS else state._replayed_with.find(session_id)
    return None if root is None else state._replays[root]


def feed(state: State, replay: Replay, route: Callable[[State, Any], State], event: Any) -> State:
    before = replay.state
    if isinstance(event, ev.SubagentUpdate) and before.session(event.child_id) is None:
        child = state.session(event.child_id)
        if any(each is child for each in lineage(state, _root(replay))):
            return note_fault(state, cycle(event))
        state = state if child and child.id in before._places else finish(state, event.child_id)
        state, replay = _with_child(state, replay, event.child_id)
    told = replay.state.session(event.session_id)
    # The time of a replay says nothing of the work.
    event = changed(event, time=None) if told and told.loading else event
    if (after := route(replay.state, event)) is before:
        return state
    state, replay = previewed(state, changed(replay, state=after), before)
    return _with_replay(state, replay)


# Beginning.


def start_load(state: State, event: ev.LoadStarted) -> State:
    state, held = _reopened(state, event.session_id)
    held = with_cursors(changed(held, generation=held.generation + 1), replay_due=None)
    return _begin(state, held, awaited=True)


def start_resume(state: State, event: ev.ResumeStarted) -> State:
    state, held = _reopened(state, event.session_id)
    return put_session(state, with_cursors(held, replay_due="resume"))


def begin_if_due(state: State, prompt: ev.MessageChunk | ev.MessageUpdate) -> State:
    """Nothing announces a replay in a resume, after a load's answer, or with the agent's side alone."""
    held = state.session(prompt.session_id)
    if held is None or replay_of(state, prompt.session_id) or not _is_due(state, held, prompt):
        return state
    is_used = any(generation_and_number(turn.id)[0] == held.generation for turn in held.turns)
    held = changed(held, generation=held.generation + (is_used or not held.generation))
    return _begin(state, held, awaited=held._cursors.replay_due == "resume")


def _is_due(state: State, held: Session, prompt: ev.MessageChunk | ev.MessageUpdate) -> bool:
    if held._cursors.replay_due:
        return True
    if state.client or held.loading or held.state or not (held.turns and held.turns[-1].stop_reason):
        return False
    # This agent has echoed no prompt so far, or it repeats one that it has answered.
    found = find_message(held, (Prompt, prompt.message_id))
    echoed = held.turns[found[0]].prompt if found else None
    return held.turns[-1].prompt is None or bool(echoed and not echoed.sent)


def _reopened(state: State, session_id: str) -> tuple[State, Session]:
    name = (state.session(session_id) or Session(session_id)).id
    state = interrupt(state, name) if name in state._replays else finish(state, name)
    held = state.session(name) or Session(name)
    return state, close_the_past(changed(held, agent=state._agent, _origin=state._origin))


def _begin(state: State, held: Session, *, awaited: bool) -> State:
    replay = Replay(
        put_session(State(client=state.client, _agent=state._agent, _origin=state._origin), _blank(held)),
        awaited,
    )
    state = put_session(state, changed(held, loading=awaited))
    state = changed(state, _replayed_with=state._replayed_with.set(held.id, held.id))
    return _with_replay(state, replay if awaited else _as_late(replay, held))


def _with_child(state: State, replay: Replay, name: str) -> tuple[State, Replay]:
    """A subagent's history is replayed with its parent's, though no request names it."""
    held = state.session(name) or Session(name)
    told, members = replay.state, state._replayed_with.set(name, _root(replay)).set(held.id, _root(replay))
    if held.id not in told._places:
        child = _blank(changed(held, generation=held.generation + 1))
        told = put_session(told, changed(child, loading=not replay.complete))
    told = changed(told, _places=told._places.set(name, told._places[held.id]))  # It may have two ids.
    return changed(state, _replayed_with=members), changed(replay, state=told)


def _blank(held: Session) -> Session:
    return changed(held, turns=EMPTY, loading=True, updated_at=None, state=None, _cursors=Cursors())


def _as_late(replay: Replay, held: Session) -> Replay:
    turns = () if holds_nothing(held, replay.state.sessions[0]) else held.turns
    return changed(
        replay, awaited=False, known=frozenset(mark for turn in turns for mark in marks_of(turn).every)
    )


# Ending.


def answer(state: State, session_id: str) -> State:
    """The load or the resume has succeeded. Some agents answer a load first, and go on replaying."""
    replay, held = state._replays.find(session_id), state.session(session_id)
    if replay is None or held is None or not replay.awaited or held._cursors.replay_due == "resume":
        return finish(state, session_id)
    told = replay.state.sessions[0]
    if replay.complete or told.state:
        return finish(state, session_id)
    if _stops_short(held, told):
        return _with_replay(put_session(state, changed(held, loading=False)), _as_late(replay, held))
    return _expect_more(finish(state, session_id), session_id)


def _stops_short(held: Session, told: Session) -> bool:
    """Whether the replay has only come as far as the middle of a prompt, or of the turns that we hold."""
    if holds_nothing(held, told):
        return told._cursors.joining
    plan = plan_for(held, told.turns)
    reached = plan.repeats.get(len(told.turns) - 1)
    if plan.new or reached is None or held.running_turn:
        return False
    return told._cursors.joining or any(turn.items for turn in held.turns[reached + 1 :])


def finish_for_live_work(state: State, session_id: str) -> State:
    """Live work cannot wait in a replay. If the load is not over, its history may go on afterwards."""
    if (replay := replay_of(state, session_id)) is None:
        return state
    state = finish(state, session_id)
    return _expect_more(state, _root(replay)) if replay.awaited and not replay.complete else state


def _expect_more(state: State, session_id: str) -> State:
    held = state.sessions[state._places[session_id]]
    return put_session(state, with_cursors(held, replay_due="late"))


def complete(state: State, event: ev.ReplayComplete) -> State:
    replay, name = replay_of(state, event.session_id), event.session_id
    is_inferred = event.sent is None  # With the agent's side alone, it is any answer that ends no turn.
    if replay and (replay.awaited or name != _root(replay)):
        told = changed(_at_rest(replay.state.sessions[replay.state._places[name]]), loading=False)
        before, is_complete = replay.state, replay.complete or name == _root(replay)
        state, replay = previewed(
            state, changed(replay, state=put_session(before, told), complete=is_complete), before
        )
        return _with_replay(state, replay)
    state = finish(state, name)
    if (held := state.session(name)) is None:
        return state
    if not is_inferred:
        return put_session(state, with_cursors(held, replay_due=None))
    return put_session(state, with_cursors(held, unprompted=True) if replay else _as_history(held))


def _as_history(held: Session) -> Session:
    """The recording began with a replay, which shows only now that it is over."""
    turns = held.turns
    if (
        not held.running_turn
        or held._cursors.is_whole
        or held.state
        or not any(turn.prompt for turn in turns)
    ):
        return held
    if any(
        turn.stop_reason or turn.error or turn.replayed or (turn.prompt and turn.prompt.sent)
        for turn in turns
    ):
        return held
    held = _at_rest(changed(held, turns=vector(map(_undated, turns))))
    return with_cursors(held, unprompted=True, spent=None)


def _undated(turn: Turn) -> Turn:
    items = (
        changed(each, time=None, ended_at=None) if isinstance(each, ToolCall) else changed(each, time=None)
        for each in turn.items
    )
    return changed(turn, items=vector(items), replayed=True, started_at=None, model=None)


def fail(state: State, session_id: str) -> State:
    """Drop the replay of a load that failed. The held turns stay."""
    if replay := state._replays.find(session_id):
        state = _without(state, replay)
    held = state.session(session_id) or Session(session_id)
    return put_session(state, with_cursors(changed(held, loading=False), replay_due=None))


def interrupt(state: State, session_id: str) -> State:
    """A load that is cut off changes no turn. With none held, what it brought is all that we have."""
    replay, held = state._replays[session_id], state.sessions[state._places[session_id]]
    if not replay.awaited or replay.complete:
        return finish(state, session_id)
    if not holds_nothing(held, replay.state.sessions[0]):
        return fail(state, session_id)
    return finish(_with_last_turn(state, replay, cut_off=True), session_id)


def finish_at_live_answer(state: State, event: ev.PromptEnded | ev.PromptAccepted) -> State:
    """An answer to a prompt that we did not see shows that the last turn was no history."""
    replay = replay_of(state, event.session_id)
    held = replay and state.session(event.session_id)
    if not (replay and held) or held.id != _root(replay) or event.request_id in held._cursors.requests:
        return state
    if event.request_id in held._cursors.retries:
        return finish(state, event.session_id)  # It may turn out to be a new turn.
    return finish(
        state if replay.awaited else _with_last_turn(state, replay, replayed=False), event.session_id
    )


def finish(state: State, session_id: str) -> State:
    """Merge the replay that the session is part of, if there is one."""
    if (replay := replay_of(state, session_id)) is None:
        return state
    told = changed(replay.state, sessions=vector(map(_at_rest, replay.state.sessions)))
    for fault in told._faults:
        state = note_fault(state, fault)
    return merged(_without(state, replay), told)


def _at_rest(told: Session) -> Session:
    """A replay's last turn is over, unless the agent says that it is at work."""
    turn, place = told.running_turn, told._cursors.running
    if turn is None or place is None or not turn.replayed or told.state in WORKING:
        return told
    return end_turn(told, place)


def _with_last_turn(state: State, replay: Replay, **fields: bool) -> State:
    told = replay.state.sessions[0]
    if told._cursors.running is None:
        return state
    told = change_turn(told, told._cursors.running, **fields)
    return _with_replay(state, changed(replay, state=put_session(replay.state, told)))


def _root(replay: Replay) -> str:
    return replay.state.sessions[0].id


def _with_replay(state: State, replay: Replay) -> State:
    return changed(state, _replays=state._replays.set(_root(replay), replay))


def _without(state: State, replay: Replay) -> State:
    others = state._replayed_with
    for name in replay.state._places.unordered():
        others = others.set(name, None)
    return changed(
        without_preview(state, replay),
        _replays=state._replays.set(_root(replay), None),
        _replayed_with=others or NO_REPLAYS,
    )


def taking(state: State, session_id: str) -> Session:
    """The session as its next update finds it: during a replay, the one that is being rebuilt."""
    replay = replay_of(state, session_id)
    return (replay.state if replay else state).session(session_id) or Session(session_id)


def is_loading(state: State, session_id: str) -> bool:
    """Whether a load or a resume that is replaying the session awaits its answer."""
    replay = replay_of(state, session_id)
    return replay is not None and replay.awaited


def expects_history(state: State, session_id: str) -> bool:
    return bool(replay_of(state, session_id) or taking(state, session_id)._cursors.replay_due)


def original_of(session: Session, turn_id: str) -> str:
    """For a turn of the last replay, the id of the held turn that it repeated, or else its own."""
    return session._cursors.repeats.find(turn_id) or turn_id
