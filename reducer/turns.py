"""Opening and closing turns."""

from collections.abc import Callable
from typing import Any, TypeAlias

from msgspec.structs import replace

from acp_timeline.events import Diagnostic, Event, SessionReference, TerminalReference
from acp_timeline.events.base import RequestId
from acp_timeline.events.copying import changed, copier, maker
from acp_timeline.events.json_values import dig, dig_list

from .containers.index import Index
from .containers.vector import Vector, appended
from .cursors import Cursors, Positions
from .items import OPEN_STATUSES, Elicitation, Item, Permission, Prompt, ToolCall
from .numbering import turn_id
from .state import Session, Turn

# A new value for `Cursors.requests`. `start_turn` and `end_turn` accept one, to save a copy of the session.
_Requests: TypeAlias = Index[RequestId | None, str]

_new_turn = maker(Turn)
# Each chunk of text goes through these.
with_turns: Callable[[Session, Vector[Turn]], Session] = copier(Session, "turns")
with_turns_and_cursors: Callable[[Session, Vector[Turn], Cursors], Session] = copier(
    Session, "turns", "_cursors"
)
with_turns_and_positions: Callable[[Session, Vector[Turn], Positions], Session] = copier(
    Session, "turns", "_positions"
)
with_items: Callable[[Turn, Vector[Item], int], Turn] = copier(Turn, "items", "_blanks")


def with_cursors(session: Session, **cursors: Any) -> Session:
    return with_turns_and_cursors(session, session.turns, replace(session._cursors, **cursors))


def change_turn(session: Session, place: int, **fields: Any) -> Session:
    return with_turns(session, session.turns.set(place, changed(session.turns[place], **fields)))


def with_positions(session: Session, **positions: Any) -> Session:
    return with_turns_and_positions(session, session.turns, replace(session._positions, **positions))


def with_retries(session: Session, **retries: Any) -> Session:
    return changed(session, _retries=replace(session._retries, **retries))


def with_history(session: Session, **history: Any) -> Session:
    return changed(session, _history=replace(session._history, **history))


def began_live(session: Session) -> bool:
    """Whether we saw the session's very first turn run."""
    return bool(session._history.has_start and session.turns and not session.turns[0].replayed)


def next_number(session: Session) -> int:
    return max(len(session.turns) + session._numbering.offset, session._numbering.least)


def add_turn(session: Session, prompt: Prompt | None, event: Event, cursors: Cursors) -> Session:
    place, number, numbering = len(session.turns), next_number(session), session._numbering
    turn = _new_turn(
        turn_id(session.generation, number),
        prompt,
        line=event.line,
        started_at=event.time,
        updated_before=session.updated_at,
        replayed=session.loading,
        model=None if session.loading else session.model,  # A reload does not say which model wrote the turn.
        agent=session.agent,
        file=session._origin.file,
        conversation=session.conversation,
    )
    if number != place or numbering.offset:
        shifted = numbering.shifted.set(turn.id, place)
        session = changed(session, _numbering=replace(numbering, least=number + 1, shifted=shifted))
    return with_turns_and_cursors(session, appended(session.turns, turn), cursors)


def start_turn(
    session: Session, prompt: Prompt | None, event: Event, requests: _Requests | None = None
) -> Session:
    """End the running turn, if there is one, and open a turn that takes the updates from now on."""
    if session._cursors.running is not None:
        session = end_turn(session, session._cursors.running)
    cursors = session._cursors
    cursors = replace(
        cursors,
        running=len(session.turns),
        requests=cursors.requests if requests is None else requests,
        stalled_at=None,
        joining=False,
        unprompted=False,
    )
    return add_turn(session, prompt, event, cursors)


def end_turn(
    session: Session, place: int, turn: Turn | None = None, requests: _Requests | None = None
) -> Session:
    """End the turn at `place`. Pass `turn` to replace it with a version that has a stop reason."""
    turn = settle(session, turn or changed(session.turns[place], ended=True))
    cursors = session._cursors
    running, stalled_at = cursors.running, cursors.stalled_at
    queued = cursors.queued and tuple(each for each in cursors.queued if each != place)
    if place == running and queued:
        # The next in the queue may never be answered: some agents answer two prompts as one.
        running = min(queued)
        queued = tuple(each for each in queued if each != running)
        stalled_at = len(session.turns[running].items)
    elif place == running:
        running = stalled_at = None
    cursors = replace(
        cursors,
        running=running,
        queued=queued,
        requests=cursors.requests if requests is None else requests,
        stalled_at=stalled_at,
        joining=False,
    )
    return with_turns_and_cursors(session, session.turns.set(place, turn), cursors)


def reopen_turn(session: Session, place: int) -> Session:
    session = change_turn(session, place, ended=False, stop_reason=None, ended_at=None, cut_off=False)
    return with_cursors(session, running=place, past=min(session._cursors.past, place))


def settled_status(turn: Turn) -> str:
    """The status that a tool call gets if it is still open when its turn is cancelled or ends."""
    return "cancelled" if turn.cancelled or turn.stop_reason == "cancelled" else "unfinished"


def settle(session: Session, turn: Turn, *, disconnected: bool = False) -> Turn:
    """Close the turn's open tool calls, except those that continue in the background.

    After a cancel or a disconnect, also close its unanswered permission requests and elicitations.
    """
    status, items, spared = settled_status(turn), turn.items, set()
    answer = "unanswered" if disconnected else "cancelled" if status == "cancelled" else None
    for place, item in enumerate(turn.items):
        if type(item) is ToolCall and (item.status in OPEN_STATUSES or item._permissions):
            if item.status in OPEN_STATUSES and is_in_background(session, item):
                spared.add(item.tool_call_id)
            elif item.status in OPEN_STATUSES:
                items = items.set(place, changed(item, status=status))
                spared.discard(item.tool_call_id)
            elif item.status in ("completed", "failed") and not disconnected:
                # The call finished, so its permission request had an answer that the recording lacks.
                spared.add(item.tool_call_id)
        elif answer and type(item) is Permission and item.outcome is None and item.tool_call_id not in spared:
            item = changed(item, outcome=answer)
            items = items.set(place, item)
            for index, call in enumerate(items):
                if type(call) is ToolCall and call.tool_call_id == item.tool_call_id:
                    items = items.set(index, call._with_answer(item))
        elif answer and type(item) is Elicitation and item.action is None and item.tool_call_id not in spared:
            items = items.set(place, changed(item, action="cancel" if answer == "cancelled" else answer))
    return turn if items is turn.items else changed(turn, items=items)


def is_in_background(session: Session, tool: ToolCall) -> bool:
    """Whether the session's `background` list names the call, or a terminal or subagent of that call."""
    if session.background is None:
        return False
    names = [("toolCallId", tool.tool_call_id)]
    for content in tool.content:
        if isinstance(content, TerminalReference):
            names.append(("terminalId", content.terminal_id))
        elif isinstance(content, SessionReference):
            names.append(("sessionId", content.session_id))
    return any(dig(work, key) == name for work in dig_list(session.background) for key, name in names)


def latest_place(session: Session) -> int | None:
    """The running turn, or else the last one. None if the session was reopened after that turn ended."""
    cursors = session._cursors
    if cursors.running is not None:
        return cursors.running
    return len(session.turns) - 1 if len(session.turns) > cursors.past else None


def close_the_past(session: Session) -> Session:
    """Keep the session's later updates, such as its usage, from changing turns that have ended."""
    running = session._cursors.running
    return with_cursors(session, past=len(session.turns) if running is None else running)


def flag_turn(session: Session, place: int, code: str, message: str, event: Event) -> Session:
    """Add a diagnostic to a turn, at most once for each code."""
    noted, doubt = (
        session.turns[place].diagnostics,
        Diagnostic(code, message, line=event.line, file=session._origin.file),
    )
    if any(each.code == code for each in noted):
        return session
    session = changed(session, _doubts=appended(session._doubts, doubt))
    return change_turn(session, place, diagnostics=(*noted, doubt))
