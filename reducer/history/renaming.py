"""Recognises an existing subagent that a reload gives a new session id."""

from collections.abc import Iterator

from acp_timeline.events.copying import changed

from ..containers.vector import vector
from ..items import Item, Subagent
from ..state import Session, State, Turn


def with_existing_names(
    state: State, resent: Session, pairs: list[tuple[Turn, Turn]]
) -> tuple[State, Session]:
    """Make each new id lead to the existing subagent. `pairs` are resent turns and the turns they matched."""
    if not resent._children:
        return state, resent
    named = {each.id for name in resent._children if (each := state.session(name))}
    for turn, original in pairs:
        unknown = [each for each in _pointers(turn) if state.session(each.session_id) is None]
        own = (each for each in _pointers(original) if each.session_id not in named)
        spare = [
            each for each in own if (child := state.session(each.session_id)) and child.parent_id == resent.id
        ]
        for by_title in (True, False):
            for pointer in list(unknown):
                if twin := next(
                    (each for each in spare if each.title == pointer.title or not by_title), None
                ):
                    unknown.remove(pointer)
                    spare.remove(twin)
                    named.add(twin.session_id)
                    state = changed(
                        state, _places=state._places.set(pointer.session_id, state._places[twin.session_id])
                    )
    turns = (
        changed(turn, items=vector(_renamed(state, each) for each in turn.items)) for turn in resent.turns
    )
    return state, changed(resent, turns=vector(turns))


def _pointers(turn: Turn) -> Iterator[Subagent]:
    return (item for item in turn.items if isinstance(item, Subagent))


def _renamed(state: State, item: Item) -> Item:
    if isinstance(item, Subagent) and (child := state.session(item.session_id)):
        return changed(item, session_id=child.id)
    return item
