"""Rewinds: the user goes back to an earlier point, and the turns after it are undone."""

from acp_timeline.events import Diagnostic, RewindPoint, Rewound
from acp_timeline.events.copying import changed

from .containers.vector import appended
from .family import ancestors
from .placing import note_place
from .state import Session, State
from .turns import change_turn


def note_rewind_point(session: Session, event: RewindPoint) -> Session:
    """Attach the point to the turn in which it arrives. The message that it names may be another turn's."""
    running = session._cursors.running
    place = len(session.turns) - 1 if running is None else running
    return session if place < 0 else note_place(session, (RewindPoint, event.point_id), place)


def in_fork(state: State, event: Rewound) -> Rewound:
    """A fork may go back to a point that only its parent has shown us. All of the fork's turns are later."""
    session, key = state.session(event.session_id), (RewindPoint, event.point_id)
    if session is None or session._history.has_start or key in session._positions.items:
        return event
    is_copied = any(key in each._positions.items for each in ancestors(state, session))
    return changed(event, prompts_kept=0) if is_copied else event


def rewind(session: Session, event: Rewound) -> Session:
    """Mark the turns from the target on as undone. They keep their places, costs and edits."""
    first = _first_undone(session, event)
    if first is None:
        cause = "the session was rewound to a point that the recording lacks, so no turn is marked as undone"
        doubt = Diagnostic("unknown-rewind", cause, line=event.line, file=session._origin.file)
        return changed(session, _doubts=appended(session._doubts, doubt))
    for place in range(first, len(session.turns)):
        if not session.turns[place].undone:
            session = change_turn(session, place, undone=True)
    return session


def _first_undone(session: Session, event: Rewound) -> int | None:
    if event.prompts_kept is None:
        found = session._positions.items.find((RewindPoint, event.point_id))
        return found[0] if found else None
    has_start = session._history.has_start
    if has_start is None:  # An agent's own session file begins at the start, and has no client requests.
        has_start = not any(turn.prompt and turn.prompt.sent for turn in session.turns)
    if event.prompts_kept and not has_start:  # Prompts cannot be counted without the session's first turn.
        return None
    current = [place for place, turn in enumerate(session.turns) if not turn.undone]
    # A recording of the agent's side alone has no prompts.
    prompted = [place for place in current if session.turns[place].prompt] or current
    # One rewind may be reported twice. The second time, exactly the kept turns are left.
    return (
        [*prompted, len(session.turns)][event.prompts_kept] if event.prompts_kept <= len(prompted) else None
    )
