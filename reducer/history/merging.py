"""A finished replay into the timeline: its new turns at their places, and nothing twice."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from msgspec.structs import replace

from acp_timeline.events import Event
from acp_timeline.events.internals import changed

from ..containers.index import Index
from ..containers.vector import Vector, vector
from ..cursors import Key
from ..family import put_session
from ..items import Message, Prompt, Subagent
from ..placing import find_item
from ..sessions import forget_message_ids
from ..state import WORKING, Session, State, Turn
from ..turn_ids import generation_and_number
from ..turns import close_the_past, end_turn, reopen_turn, start_turn, with_cursors
from .completing import completed
from .plan import MergePlan, plan_for
from .renaming import with_held_names

# For each replayed turn that repeats a held one, by its session's id and its own: the held turn.
_Originals: TypeAlias = dict[tuple[str | None, str | None], Turn]


def merged(state: State, replayed: State) -> State:
    """`replayed` holds the session, and after it the subagents that its replay named."""
    originals: _Originals = {}
    for told in replayed.sessions:
        held, name = state.session(told.id), told.id
        settled: set[int] = set()
        if told is not replayed.sessions[0]:
            parent = state.session(told.parent_id) if told.parent_id is not None else None
            if held is None and not (parent and find_item(parent, Subagent, name)):
                continue  # We saw the turn that it is said to have worked for, and it was not there.
            told, settled = _under_held_turns(told, parent, originals)
        held = held or Session(name)
        plan = plan_for(held, told.turns, settled)
        pairs = [(told.turns[theirs], held.turns[ours]) for theirs, ours in plan.repeats.items()]
        originals |= {(name, turn.id): original for turn, original in pairs}
        state, told = with_held_names(state, told, pairs)
        state = put_session(state, _merged(held, told, plan))
    return state


def _under_held_turns(
    told: Session, parent: Session | None, originals: _Originals
) -> tuple[Session, set[int]]:
    """The subagent, with each run under the held turn that it worked for, and its runs for settled turns."""
    homes = [originals.get((told.parent_id, turn.parent_turn_id)) for turn in told.turns]
    turns = (
        changed(turn, parent_turn_id=home.id) if home else turn
        for turn, home in zip(told.turns, homes, strict=True)
    )
    settled = {place for place, home in enumerate(homes) if home and _is_settled(home)}
    return changed(told, turns=vector(turns), parent_id=parent.id if parent else None), settled


def _is_settled(turn: Turn) -> bool:
    """Its end was seen, so a replay has nothing to add to it."""
    return turn.ended and not turn.cut_off


def with_news(held: Session, told: Session) -> Session:
    """The held turns, and all else that the replay has said of the session."""
    return changed(
        told,
        id=held.id,
        turns=held.turns,
        loading=held.loading,
        updated_at=told.updated_at or held.updated_at,
        state=told.state or (held.state if held.running_turn else None),
        cwd=held.cwd or told.cwd,
        request_meta=held.request_meta,
        closed=held.closed,
        _cursors=held._cursors,
        _recovered=held._recovered,
    )


def _merged(held: Session, told: Session, plan: MergePlan) -> Session:
    session = changed(with_news(held, told), loading=False)
    session = _with_new_turns(session, told, plan) if told.turns else forget_message_ids(session)
    parts: dict[str, list[Turn]] = {}
    for theirs, ours in plan.repeats.items():
        parts.setdefault(held.turns[ours].id, []).append(told.turns[theirs])
    repeats = {part.id: name for name, each in parts.items() for part in each}
    settled = {name for name in parts if (turn := held.turn(name)) and _is_settled(turn)}
    for name in parts:
        if name not in settled and (place := session.place_of(name)) is not None:
            session = completed(session, place, parts[name])
    session = changed(
        session,
        notices=_relogged(told.notices, repeats, set()),
        activity=_relogged(told.activity, repeats, set()),
        extensions=_relogged(told.extensions, repeats, settled),
    )
    if running := told.running_turn:
        session = _going_on(session, repeats.get(running.id, running.id), running)
    # Turns that we did not see have cost something too.
    spent = told._cursors.spent or (None if plan.new else held._cursors.spent)
    children = Index(
        [*held._cursors.children.unordered().items(), *told._cursors.children.unordered().items()]
    )
    return close_the_past(
        with_cursors(session, spent=spent, children=children, repeats=Index(repeats.items()))
    )


def _with_new_turns(session: Session, told: Session, plan: MergePlan) -> Session:
    order = sorted(
        [(place, True, place) for place in range(len(session.turns))]
        + [(before, False, theirs) for theirs, before in plan.new.items()]
    )
    ours, theirs = (
        {old: new for new, (_, is_held, old) in enumerate(order) if is_held is side} for side in (True, False)
    )
    turns = [(session if is_held else told).turns[old] for _, is_held, old in order]
    numbers = [generation_and_number(turn.id)[1] for turn in turns]
    cursors = session._cursors
    streams = [
        ((moves[place], parent), stream)
        for side, moves in ((session, ours), (told, theirs))
        for (place, parent), stream in side._cursors.streams.unordered().items()
        if place in moves
    ]
    cursors = replace(
        cursors,
        running=None if cursors.running is None else ours[cursors.running],
        queued=tuple(ours[each] for each in cursors.queued),
        unawaited=None if cursors.unawaited is None else ours[cursors.unawaited],
        forgotten=(),
        places=Index(_places(session, told, plan, ours, theirs)),
        streams=Index(streams),
        questions=Index((key, (ours[place], index)) for key, (place, index) in cursors.questions.items()),
        next_number=max([0, *(numbers[place] + 1 for place in theirs.values())]),
        shifted=Index((turns[place].id, place) for place, number in enumerate(numbers) if number != place),
    )
    return changed(session, turns=vector(turns) if plan.new else session.turns, _cursors=cursors)


def _places(
    held: Session, told: Session, plan: MergePlan, ours: dict[int, int], theirs: dict[int, int]
) -> Iterator[tuple[Key, tuple[int, ...]]]:
    """A message's id counts only if the replay used it, since the agent may issue the others again."""
    named = told._cursors.places.unordered()
    for key, (place, *rest) in held._cursors.places.unordered().items():
        if key[0] not in (Message, Prompt) or key in named or not held.turns[place].ended:
            yield key, (ours[place], *rest)
    for key, (place, *rest) in named.items():
        if place in theirs:
            yield key, (theirs[place], *rest)
        elif key[0] is Prompt and place in plan.repeats:
            yield key, (ours[plan.repeats[place]],)


def _relogged(log: Vector[Any], repeats: dict[str, str], dropped: set[str]) -> Vector[Any]:
    """What was logged in a turn that repeats one of ours is that one's."""
    if not any(each.turn_id in repeats for each in log):
        return log
    kept = (each for each in log if repeats.get(each.turn_id) not in dropped)
    return vector(
        changed(each, turn_id=repeats[each.turn_id]) if each.turn_id in repeats else each for each in kept
    )


def _going_on(session: Session, turn_id: str, told: Turn) -> Session:
    """The agent was at work when the replay ended."""
    place = session.place_of(turn_id)
    if session.running_turn:
        return end_turn(session, place) if place is not None and turn_id == told.id else session
    if place is None and session.turns and session.turns[-1].cut_off:
        place = len(session.turns) - 1
    if place is not None and not _is_settled(session.turns[place]):
        return reopen_turn(session, place)
    return start_turn(session, None, Event(line=told.line)) if session.state in WORKING else session
