"""Opening and closing turns."""

from typing import Any

from acp_timeline.events import Diagnostic, Event, SessionReference, TerminalReference
from acp_timeline.events.internals import dig, dig_list

from .containers.copying import changed, copier
from .containers.vector import appended
from .cursors import Cursors
from .items import OPEN_STATUSES, Elicitation, Permission, Prompt, ToolCall
from .state import Session, Turn
from .turn_ids import turn_id

_BLANK = Turn("")

with_turns, with_cursors = copier(Session, "turns"), copier(Session, "_cursors")
with_turns_and_cursors = copier(Session, "turns", "_cursors")
_opened = copier(Turn, "id", "prompt", "line", "started_at", "updated_before", "model")
_ended = copier(Turn, "ended")
_running = copier(Cursors, "running", "queued", "stalled_at", "joining")


def moved(session: Session, **cursors: Any) -> Session:
    return with_cursors(session, changed(session._cursors, **cursors))


def change_turn(session: Session, place: int, **fields: Any) -> Session:
    return with_turns(session, session.turns.set(place, changed(session.turns[place], **fields)))


def new_turn(session: Session, prompt: Prompt | None, event: Event) -> Turn:
    # While a load runs, the new generation's ids are for the history that it rebuilds.
    generation = session.generation - (session.loading is not None)
    name = turn_id(generation, len(session.turns))
    return _opened(_BLANK, name, prompt, event.line, event.time, session.updated_at, session.model)


def start_turn(session: Session, prompt: Prompt | None, event: Event) -> Session:
    """Open a turn that takes the updates from now on. The one that took them is over."""
    if session._cursors.running is not None:
        session = end_turn(session, session._cursors.running)
    cursors = _running(session._cursors, len(session.turns), session._cursors.queued, None, False)
    return with_turns_and_cursors(session, appended(session.turns, new_turn(session, prompt, event)), cursors)


def end_turn(session: Session, place: int, turn: Turn | None = None) -> Session:
    """`turn` is the turn with its ending, if it has one."""
    turn = settle(session, turn or _ended(session.turns[place], True))
    cursors = session._cursors
    running, stalled_at = cursors.running, cursors.stalled_at
    queued = cursors.queued and tuple(each for each in cursors.queued if each != place)
    if place == running and queued:
        # Some agents answer two prompts as one, and never end the second.
        running = max(queued)
        queued, stalled_at = (
            tuple(each for each in queued if each != running),
            len(session.turns[running].items),
        )
    elif place == running:
        running = stalled_at = None
    cursors = _running(cursors, running, queued, stalled_at, False)
    return with_turns_and_cursors(session, session.turns.set(place, turn), cursors)


def reopen_turn(session: Session, place: int) -> Session:
    return moved(change_turn(session, place, ended=False, stop_reason=None, ended_at=None), running=place)


def settled_status(turn: Turn) -> str:
    """What becomes of a tool that is open when its turn is cancelled or ends."""
    return "cancelled" if turn.cancelled or turn.stop_reason == "cancelled" else "unfinished"


def settle(session: Session, turn: Turn, *, disconnected: bool = False) -> Turn:
    """Leave nothing in the turn looking as if it still ran, but for work in the background."""
    status, items, spared = settled_status(turn), turn.items, set()
    answer = "unanswered" if disconnected else "cancelled" if status == "cancelled" else None
    for place, item in enumerate(turn.items):
        if type(item) is ToolCall and item.status in OPEN_STATUSES:
            if is_in_background(session, item):
                spared.add(item.tool_call_id)
            else:
                items = items.set(place, changed(item, status=status))
        elif answer and type(item) is Permission and item.outcome is None and item.tool_call_id not in spared:
            items = items.set(place, changed(item, outcome=answer))
        elif answer and type(item) is Elicitation and item.action is None and item.tool_call_id not in spared:
            items = items.set(place, changed(item, action="cancel" if answer == "cancelled" else answer))
    return turn if items is turn.items else changed(turn, items=items)


def is_in_background(session: Session, tool: ToolCall) -> bool:
    """Whether the latest list names the call, or a terminal or subagent that does its work."""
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
    """The running turn, or else the last."""
    if session._cursors.running is not None:
        return session._cursors.running
    return len(session.turns) - 1 if session.turns else None


def flag_turn(session: Session, place: int, code: str, message: str, event: Event) -> Session:
    """Note a doubt on a turn, once for each code."""
    noted, doubt = session.turns[place].diagnostics, Diagnostic(code, message, line=event.line)
    if any(each.code == code for each in noted):
        return session
    session = moved(session, doubts=appended(session._cursors.doubts, doubt))
    return change_turn(session, place, diagnostics=(*noted, doubt))
