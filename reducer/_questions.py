"""What the agent asks the user: permissions and elicitations."""

from acp_timeline.events import (
    ElicitationAnswered,
    ElicitationCompleted,
    ElicitationRequested,
    PermissionAnswered,
    PermissionRequested,
)
from acp_timeline.events._json import dig_text

from ._items import OPEN_STATUSES, Elicitation, Permission
from ._record import changed
from ._state import Session
from ._tools import find_tool, update_tool
from ._turns import add_item, find_item, put_item, target


def request_permission(session: Session, event: PermissionRequested) -> Session:
    title, tool_call_id = event.title, dig_text(event.extra, "subject", "toolCallId")
    if event.tool:
        tool_call_id = event.tool.tool_call_id
        known = find_tool(session, tool_call_id)
        # Nobody asks leave for a call that an earlier turn finished: the id is in use again.
        reused = known is not None and known[2].status not in OPEN_STATUSES
        session = update_tool(session, changed(event.tool, announced=reused))
        known = find_tool(session, tool_call_id)
        title = title or (known[2].title if known else None)
    permission = Permission(title, event.options, tool_call_id, event.description, event.extra)
    return add_item(*target(session, event), permission, event, f"permission:{event.request_id!r}")


def answer_permission(session: Session, event: PermissionAnswered) -> Session:
    found = find_item(session, f"permission:{event.request_id!r}", Permission)
    if found is None:
        return session
    place, index, permission = found
    return put_item(
        session, place, index, changed(permission, outcome=event.outcome, option_id=event.option_id)
    )


def request_elicitation(session: Session, event: ElicitationRequested) -> Session:
    key = f"elicitation:{event.request_id!r}"
    item = Elicitation(event.message, event.mode, event.url, event.tool_call_id, event.extra)
    session = add_item(*target(session, event), item, event, key)
    if event.elicitation_id is None:
        return session
    return changed(session, places=session.places.set(f"url:{event.elicitation_id!r}", session.places[key]))


def answer_elicitation(session: Session, event: ElicitationAnswered | ElicitationCompleted) -> Session:
    if isinstance(event, ElicitationCompleted):
        found = find_item(session, f"url:{event.elicitation_id!r}", Elicitation)
        return put_item(session, *found[:2], changed(found[2], completed=True)) if found else session
    found = find_item(session, f"elicitation:{event.request_id!r}", Elicitation)
    if found is None:
        return session
    return put_item(session, *found[:2], changed(found[2], action=event.action, content=event.content))
