"""Subagents. A parent's turn holds a pointer; the work is a session of its own."""

from acp_timeline.events import SubagentUpdate

from ._items import Subagent
from ._record import changed, patch_of
from ._state import Session
from ._turns import ensure_item, put_item

_FIELDS = ("title", "description", "state", "cwd", "capabilities", "additional_directories")


def update_subagent(session: Session, event: SubagentUpdate) -> Session:
    session, place, index, item = ensure_item(
        session, f"subagent:{event.child_id}", Subagent(event.child_id), event
    )
    return put_item(session, place, index, changed(item, **patch_of(event, item.meta, *_FIELDS)))


def link_child(child: Session, event: SubagentUpdate) -> Session:
    return child if child.parent_id is not None else changed(child, parent_id=event.session_id)
