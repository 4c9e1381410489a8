"""What the agent asks the user: permissions and elicitations."""

from typing import Any, cast

from acp_timeline.events import (
    KEEP,
    BlockContent,
    ElicitationAnswered,
    ElicitationCompleted,
    ElicitationRequested,
    Event,
    PermissionAnswered,
    PermissionRequested,
    ToolUpdate,
)
from acp_timeline.events.base import RequestId
from acp_timeline.events.copying import changed, maker
from acp_timeline.events.json_values import dig_text

from .cursors import Key
from .items import OPEN_STATUSES, Elicitation, Permission, ToolCall
from .placing import add_item, find_item, parent_of, put_item, target
from .state import Session, Turn
from .tools import described_call, update_tool
from .turns import with_positions

_new_permission = maker(Permission)


def request_permission(session: Session, event: PermissionRequested) -> Session:
    tool_call_id = event.tool.tool_call_id if event.tool else dig_text(event.extra, "subject", "toolCallId")
    described = None
    if event.tool:
        known, tool = find_item(session, ToolCall, tool_call_id), _without_reasons(event.tool)
        if known is None and not tool.merges_meta and (place := _turn_with_an_open_call(session)) is not None:
            # In v1, the request may be about the open call under another id. So add no new call yet: it
            # is added only if an update names this id.
            described = described_call(session, tool, place)
            session = with_positions(
                session, described=session._positions.described.set(tool_call_id, described)
            )
        else:
            # A permission never refers to a call that has ended, so this id is a new call.
            reused = known is not None and known[2].status not in OPEN_STATUSES
            session = update_tool(session, changed(tool, announced=True) if reused else tool)
    known = find_item(session, ToolCall, tool_call_id)
    call = known[2] if known and event.tool else described
    # The tool's own content may be replaced later, and then nothing else would show what was refused.
    proposed = event.tool.content if event.tool and isinstance(event.tool.content, tuple) else ()
    item = _new_permission(
        event.title or (call.title if call else None),
        event.options,
        tool_call_id,
        event.description,
        event.extra,
        request_id=event.request_id,
        content=proposed,
    )
    if known is None:
        return _ask(session, item, event, None, (Permission, tool_call_id))
    session = _ask(session, item, event, known[2].parent_tool_call_id)
    place, index = session._positions.questions[event.request_id]
    asked = (*known[2]._permissions, cast(Permission, session.turns[place].items[index]))
    tool_call = cast(ToolCall, session.turns[known[0]].items[known[1]])
    return put_item(session, *known[:2], changed(tool_call, _permissions=asked))


def _without_reasons(tool: ToolUpdate) -> ToolUpdate:
    """Remove the content blocks, which explain the request and are not the tool's output. Keep diffs."""
    if not isinstance(tool.content, tuple):
        return tool
    return changed(
        tool, content=tuple(each for each in tool.content if not isinstance(each, BlockContent)) or KEEP
    )


def _turn_with_an_open_call(session: Session) -> int | None:
    """The running turn's place, if its latest call is open and has had no permission request."""
    place = session._cursors.running
    stream = None if place is None else session._positions.streams.find((place, None))
    if place is None or stream is None or stream[1] >= len(items := session.turns[place].items):
        return None
    latest = items[stream[1]]
    return (
        place
        if isinstance(latest, ToolCall) and latest.status in OPEN_STATUSES and not latest._permissions
        else None
    )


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
    return with_positions(session, questions=session._positions.questions.set(request_id, where))


def answer_permission(session: Session, event: PermissionAnswered) -> Session:
    answer = {"outcome": event.outcome, "option_id": event.option_id, "answered_at": event.time}
    return _answer(session, event.request_id, Permission, answer)


def answer_elicitation(session: Session, event: ElicitationAnswered) -> Session:
    return _answer(
        session,
        event.request_id,
        Elicitation,
        {"action": event.action, "content": event.content, "answered_at": event.time},
    )


def _answer(session: Session, request_id: RequestId | None, cls: type, answer: dict[str, Any]) -> Session:
    found = session._positions.questions.find(request_id)
    if found is None or type(item := session.turns[found[0]].items[found[1]]) is not cls:
        return session
    item = changed(item, **answer)
    session = put_item(_noted(session, request_id, None), *found, item)
    call = find_item(session, ToolCall, item.tool_call_id) if isinstance(item, Permission) else None
    return put_item(session, *call[:2], call[2]._with_answer(cast(Permission, item))) if call else session


def complete_elicitation(session: Session, event: ElicitationCompleted) -> Session:
    found = find_item(session, Elicitation, event.elicitation_id)
    return put_item(session, *found[:2], changed(found[2], completed=True)) if found else session


def owed_answers(session: Session) -> list[tuple[Turn, Permission | Elicitation]]:
    """The requests that the client has not answered on this connection, cancelled ones too, oldest first."""
    places = sorted(session._positions.questions.unordered().values())
    asked = ((session.turns[place], session.turns[place].items[index]) for place, index in places)
    return [(turn, item) for turn, item in asked if isinstance(item, Permission | Elicitation)]
