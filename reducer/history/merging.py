"""Merges a finished reload into the timeline: new turns at their places, and nothing twice."""

from typing import TypeAlias

from acp_timeline.events import Event
from acp_timeline.events.copying import changed

from .. import spending
from ..containers.index import Index
from ..containers.vector import vector
from ..family import ancestors, put_session
from ..items import Subagent
from ..placing import find_item
from ..sessions import forget_message_ids
from ..state import WORKING, Reload, Session, State, Turn
from ..turns import began_live, change_turn, close_the_past, end_turn, reopen_turn, start_turn, with_history
from . import naming
from .completing import completed
from .evidence import may_grow
from .inserting import with_new_turns
from .lookup import index_again, indexed
from .plan import MergePlan, plan_for
from .renaming import with_existing_names

# By a resent turn's session and id: the turn that stands for it in the timeline.
_Homes: TypeAlias = dict[tuple[str | None, str | None], Turn]
_BLANK = Session("")


def merged(state: State, reload: Reload) -> State:
    """Merge each session of the reload: first the loaded session, and then its subagents."""
    state, homes = indexed(state), dict[tuple[str | None, str | None], Turn]()
    for resent in reload.state.sessions:
        closed: set[int] = set()
        if resent is not reload.state.sessions[0]:
            parent = None if resent.parent_id is None else state.session(resent.parent_id)
            if not (state.session(resent.id) or (parent and find_item(parent, Subagent, resent.id))):
                continue  # Its parent turn was seen in full, and had no such subagent.
            resent, closed = _under_parents_turns(resent, parent, homes)
        session = carried_over(state, resent)
        plan = plan_for(state, session, resent.turns, closed, is_partial=reload.is_partial)
        pairs = [(resent.turns[index], session.turns[place]) for index, place in plan.repeats.items()]
        state, resent = with_existing_names(state, resent, pairs)
        names = [turn.id for turn in resent.turns]
        ids, numbering = (naming.after_read if reload.is_read else naming.after_load)(session, resent, plan)
        session = changed(session, _numbering=numbering) if resent.turns else session
        for index, name in ids.items():
            resent = change_turn(resent, index, id=name, conversation=session.conversation)
        state, session, resent = _with_inherited(state, session, resent, plan)
        standing = {index: resent.turns[index] for index in plan.new}
        standing |= {index: session.turns[place] for index, place in plan.repeats.items()}
        homes |= {(resent.id, names[index]): turn for index, turn in standing.items()}
        originals = Index(
            (names[index], turn.id) for index, turn in standing.items() if turn.id != names[index]
        )
        state = index_again(state, session, min(plan.new.values(), default=len(session.turns)))
        session = with_history(
            session, originals=originals, stable_ids=plan.stable_ids, aliases=_aliases(session, plan)
        )
        state = put_session(state, _merged(changed(session, loading=False), resent, plan, reload))
    return state


def _aliases(session: Session, plan: MergePlan) -> Index[str, tuple[str, str]]:
    """Remember the matches, so that they hold even if a later reload shows that the agent keeps its ids."""
    aliases = session._history.aliases
    for index, place in sorted(plan.repeats.items(), reverse=True):
        for first in plan.marks[index].ids[:1] if index < len(plan.marks) else ():
            aliases = aliases.set(session.turns[place].id, first)
    return aliases


def carried_over(state: State, resent: Session) -> Session:
    """The existing session, updated with the plans, subagents and work state from the reload."""
    # A subagent known only from the reload has all of its data in `resent`.
    session = state.session(resent.id) or changed(
        resent, turns=_BLANK.turns, loading=False, _cursors=_BLANK._cursors, _positions=_BLANK._positions
    )
    children = session._children
    for name in resent._children.unordered() if resent._children is not children else ():
        children = children.set(name, True)
    return changed(
        session,
        generation=resent.generation,
        parent_id=session.parent_id or resent.parent_id,
        cwd=session.cwd or resent.cwd,
        plans=resent.plans,
        state=resent.state or (session.state if session.running_turn else None),
        background=resent.background,
        _children=children if session._children else resent._children,
    )


def _under_parents_turns(resent: Session, parent: Session | None, homes: _Homes) -> tuple[Session, set[int]]:
    """Point a subagent's resent turns at their parent turns in the timeline.

    Also return the indexes of those whose parent turn is complete, so that they must not be added.
    """
    closed = set()
    for index, turn in enumerate(resent.turns):
        if home := homes.get((resent.parent_id, turn.parent_turn_id)):
            resent = change_turn(resent, index, parent_turn_id=home.id, inherited=home.inherited)
            if home.id != turn.parent_turn_id and not may_grow(home):
                closed.add(index)
    return changed(resent, parent_id=parent.id if parent else None), closed


def _with_inherited(
    state: State, session: Session, resent: Session, plan: MergePlan
) -> tuple[State, Session, Session]:
    """Mark the new turns that another session ran. The last of those shows where a fork came from."""
    source = None
    for index, (owner, place) in sorted(plan.origins.items()):
        if index not in plan.new:
            continue
        owner = state.session(owner.id) or owner
        original = owner.turns[place]
        is_own_fork = any(each.id == session.id for each in ancestors(state, owner))
        if is_own_fork and original.replayed:  # The fork was loaded first, and has the copy.
            state = put_session(state, change_turn(owner, place, inherited=True))
            continue
        if original.cut_off:  # Outputs take the turn from its owner, so that one needs all of the work.
            state = put_session(state, completed(owner, place, [resent.turns[index]]))
        resent = change_turn(resent, index, inherited=True)
        if not is_own_fork and original.conversation is None:
            source = owner.id
    # A prompt with no reply between two copies is one that the agent inserted, such as a summary.
    copies = [index for index in plan.new if resent.turns[index].inherited]
    for index in range(min(copies, default=0), max(copies, default=0)):
        if index in plan.new and not resent.turns[index].items:
            resent = change_turn(resent, index, inherited=True)
    return state, changed(session, forked_from=session.forked_from or source), resent


def _merged(session: Session, resent: Session, plan: MergePlan, reload: Reload) -> Session:
    began_at_zero = began_live(session)
    parts: dict[str, list[Turn]] = {}
    for index, place in sorted(plan.repeats.items()):
        parts.setdefault(session.turns[place].id, []).append(resent.turns[index])
    if resent.turns:
        session = with_new_turns(session, resent, plan)
        session = with_history(session, has_start=session._history.has_start or not reload.is_partial)
    else:
        session = forget_message_ids(session)
    for name, each in parts.items():
        place = session.place_of(name) or 0
        if may_grow(session.turns[place]):
            session = completed(session, place, each)
        if each[0].undone and not session.turns[place].undone:
            session = change_turn(session, place, undone=True)
    if doubts := [doubt for index in plan.new for doubt in resent.turns[index].diagnostics]:
        session = changed(session, _doubts=vector([*session._doubts, *doubts]))
    if running := resent.running_turn:
        session = _going_on(session, running)
    added = [session.place_of(resent.turns[index].id) or 0 for index in plan.new]
    return close_the_past(spending.note_new_turns(session, added, began_at_zero=began_at_zero))


def _going_on(session: Session, resent: Turn) -> Session:
    """Keep a turn running, because the agent was still working on `resent` when the reload ended."""
    name = session._history.originals.find(resent.id) or resent.id
    place = session.place_of(name)
    if session.running_turn:
        return end_turn(session, place) if place is not None and name == resent.id else session
    if place is None and session.turns and session.turns[-1].cut_off:
        place = len(session.turns) - 1
    if place is not None and (not session.turns[place].ended or session.turns[place].cut_off):
        return reopen_turn(session, place)
    return start_turn(session, None, Event(line=resent.line)) if session.state in WORKING else session
