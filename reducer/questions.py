"""What the agent asks the user: permissions and elicitations."""

from typing import Any

from acp_timeline.events import (
    ElicitationAnswered,
    ElicitationCompleted,
    ElicitationRequested,
    Event,
    PermissionAnswered,
    PermissionRequested,
)
from acp_timeline.events.internals import RequestId, changed, dig_text, maker

from .cursors import Key
from .items import OPEN_STATUSES, Elicitation, Permission, ToolCall
from .placing import add_item, find_item, parent_of, put_item, target
from .state import Session
from .tools import update_tool, wait_for
from .turns import with_cursors

_new_permission = maker(Permission)


def request_permission(session: Session, event: PermissionRequested) -> Session:
    tool_call_id = event.tool.tool_call_id if event.tool else dig_text(event.extra, "subject", "toolCallId")
    if event.tool:
        known = find_item(session, ToolCall, tool_call_id)
        # A permission never refers to a call from an earlier turn, so this id is a new call.
        reused = known is not None and known[2].status not in OPEN_STATUSES
        session = update_tool(session, changed(event.tool, announced=True) if reused else event.tool)
    known = find_item(session, ToolCall, tool_call_id)
    title = event.title or (known[2].title if known and event.tool else None)
    parent = known[2].parent_tool_call_id if known else None
    # The tool's own content may be replaced later, and then nothing else would tell what was refused.
    proposed = event.tool.content if event.tool and isinstance(event.tool.content, tuple) else ()
    item = _new_permission(
        title,
        event.options,
        tool_call_id,
        event.description,
        event.extra,
        request_id=event.request_id,
        content=proposed,
        time=event.time,
    )
    if known:
        session = put_item(session, *known[:2], changed(known[2], waits=(*known[2].waits, wait_for(item))))
    return _ask(session, item, event, parent, None if known else (Permission, tool_call_id))


def request_elicitation(session: Session, event: ElicitationRequested) -> Session:
    item = Elicitation(
        event.message, event.mode, event.url, event.tool_call_id, event.extra, request_id=event.request_id
    )
    key = None if event.elicitation_id is None else (Elicitation, event.elicitation_id)
    return _ask(session, item, event, parent_of(session, event.tool_call_id), key)


def _ask(
    session: Session, item: Permission | Elicitation, event: Event, parent: str | None, key: Key | None = None
) -> Session:
    session, place = target(session, event, parent)
    session = _noted(session, item.request_id, (place, len(session.turns[place].items)))
    return add_item(session, place, item, event, key, parent)


def _noted(session: Session, request_id: RequestId | None, where: tuple[int, int] | None) -> Session:
    return with_cursors(session, questions=session._cursors.questions.set(request_id, where))


def answer_permission(session: Session, event: PermissionAnswered) -> Session:
    answer = {"outcome": event.outcome, "option_id": event.option_id, "answered_at": event.time}
    return _answer(session, event.request_id, Permission, answer)


def answer_elicitation(session: Session, event: ElicitationAnswered) -> Session:
    return _answer(session, event.request_id, Elicitation, {"action": event.action, "content": event.content})


def _answer(session: Session, request_id: RequestId | None, cls: type, answer: dict[str, Any]) -> Session:
    found = session._cursors.questions.find(request_id)
    if found is None or type(item := session.turns[found[0]].items[found[1]]) is not cls:
        return session
    item = changed(item, **answer)
    session = put_item(_noted(session, request_id, None), *found, item)
    return _end_wait(session, item) if isinstance(item, Permission) else session


def _end_wait(session: Session, permission: Permission) -> Session:
    if (found := find_item(session, ToolCall, permission.tool_call_id)) is None:
        return session
    place, index, tool = found
    waits = list(tool.waits)
    for number in reversed(range(len(waits))):
        if waits[number].request_id == permission.request_id:
            waits[number] = wait_for(permission)
            break
    return put_item(session, place, index, changed(tool, waits=tuple(waits)))


def complete_elicitation(session: Session, event: ElicitationCompleted) -> Session:
    found = find_item(session, Elicitation, event.elicitation_id)
    return put_item(session, *found[:2], changed(found[2], completed=True)) if found else session
