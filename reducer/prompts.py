"""A turn's life: its prompt, its cancel and its end."""

from acp_timeline.events import CancelRequested, PromptAccepted, PromptEnded, PromptSent, StateUpdate

from .containers.copying import changed, copier
from .containers.vector import EMPTY, appended, vector
from .cursors import Cursors
from .items import Prompt
from .placing import note_place
from .state import WORKING, Session, Turn
from .turns import (
    change_turn,
    end_turn,
    flag_turn,
    moved,
    new_turn,
    reopen_turn,
    settle,
    start_turn,
    with_cursors,
    with_turns,
)

# Only so many open prompts wait to take updates. An older one still gets its response.
_MAX_QUEUED = 64
_BLANK = Prompt(EMPTY, sent=True)
_sent, _with_requests = copier(Prompt, "content", "meta"), copier(Cursors, "requests", "replay_due")
_with_ending = copier(Turn, "ended", "stop_reason", "error", "usage", "ended_at", "extra")
_with_state = copier(Session, "state", "background")


def send_prompt(session: Session, event: PromptSent) -> Session:
    key = event.idempotency_key
    if key is not None and (first := session._cursors.prompt_keys.find(key)):
        turn = session.turn(first)
        if not (turn and turn.error):  # A prompt that was refused left no trace with the agent.
            return _retry(session, session.place_of(first), event)
    return _submit(session, event)


def _submit(session: Session, event: PromptSent) -> Session:
    prompt = None if event.content is None else _sent(_BLANK, vector(event.content), event.meta)
    place, cursors = len(session.turns), session._cursors
    running = None if cursors.running in (None, cursors.unawaited) else session.turns[cursors.running or 0]
    if not (running and running.prompt and running.prompt.sent):
        session = start_turn(session, prompt, event)
    else:
        if cursors.stalled_at == len(running.items):
            session = start_turn(moved(session, running=None), prompt, event)  # It may yet be answered.
        else:
            session = with_turns(session, appended(session.turns, new_turn(session, prompt, event)))
            session = moved(session, queued=(*cursors.queued, place)[-_MAX_QUEUED:], joining=False)
        doubt = "this prompt was sent while another was open, so their updates may be mixed"
        session = flag_turn(session, place, "overlapping-prompt", doubt, event)
    turn_id = session.turns[place].id
    if event.idempotency_key is not None:
        session = moved(session, prompt_keys=cursors.prompt_keys.set(event.idempotency_key, turn_id))
    requests = cursors.requests if prompt is None else cursors.requests.set(event.request_id, turn_id)
    return with_cursors(session, _with_requests(session._cursors, requests, False))


def _retry(session: Session, place: int | None, event: PromptSent) -> Session:
    cursors, turn = session._cursors, None if place is None else session.turns[place]
    if place is None or turn is None or (turn.prompt and turn.prompt.message_id is not None):
        return moved(session, retries=cursors.retries.set(event.request_id, event))
    # The first attempt was never answered, so this one stands in for it.
    if turn.ended and cursors.running is None and not (turn.stop_reason or turn.cancelled):
        session = reopen_turn(session, place)
    return moved(session, requests=cursors.requests.set(event.request_id, turn.id))


def _answered(session: Session, event: PromptAccepted | PromptEnded) -> tuple[Session, str | None]:
    """Close the request, and give the id of its turn."""
    cursors = session._cursors
    if turn_id := cursors.requests.find(event.request_id):
        requests = cursors.requests.set(event.request_id, None)
        session = with_cursors(session, _with_requests(cursors, requests, cursors.replay_due))
    return session, turn_id


def _without_retry(session: Session, event: PromptAccepted | PromptEnded) -> Session:
    return moved(session, retries=session._cursors.retries.set(event.request_id, None))


def accept_prompt(session: Session, event: PromptAccepted) -> Session:
    if retry := session._cursors.retries.find(event.request_id):
        session = _without_retry(session, event)
        if session._cursors.places.find((Prompt, event.message_id)):
            return session
        session = _submit(session, retry)  # The agent had forgotten the key.
    session, turn_id = _answered(session, event)
    place = session.place_of(turn_id or "")
    return session if place is None else take_in(session, place, event.message_id)


def take_in(session: Session, place: int, message_id: str | None) -> Session:
    """The agent has put a sent prompt into the conversation, so what follows answers that one."""
    if message_id is not None:
        prompt = changed(session.turns[place].prompt, message_id=message_id)
        session = note_place(change_turn(session, place, prompt=prompt), (Prompt, message_id), place)
    cursors = session._cursors
    if place in cursors.queued and cursors.running is not None and cursors.running < place:
        queued = tuple(cursors.running if each == place else each for each in cursors.queued)
        return moved(session, running=place, queued=queued, stalled_at=None)
    is_unstalled = place == cursors.running and cursors.stalled_at is not None
    return moved(session, stalled_at=None) if is_unstalled else session


def end_prompt(session: Session, event: PromptEnded) -> Session:
    if session._cursors.retries.find(event.request_id):
        return _without_retry(session, event)
    session, turn_id = _answered(session, event)
    if turn_id:
        if (place := session.place_of(turn_id)) is None:
            return _end_superseded(session, turn_id, event)
    else:  # The recording lacks the request.
        session = start_turn(session, None, event) if session._cursors.running is None else session
        prompt = session.turns[session._cursors.running or 0].prompt
        place = None if prompt and prompt.sent else session._cursors.running
    if place is None:
        return session
    running = session._cursors.running
    if running is not None and running < place and event.stop_reason:
        session = moved(session, stalled_at=len(session.turns[running].items))
    return end_turn(session, place, _ended_by(event, session.turns[place]))


def _ended_by(event: PromptEnded, turn: Turn) -> Turn:
    return _with_ending(turn, True, event.stop_reason, event.error, event.usage, event.time, event.extra)


def _end_superseded(session: Session, turn_id: str, event: PromptEnded) -> Session:
    """A load came while the prompt was open. Its tokens and time still count."""
    turns = session.superseded
    for place in reversed(range(len(turns))):
        if turns[place].id == turn_id:
            return changed(
                session, superseded=turns.set(place, settle(session, _ended_by(event, turns[place])))
            )
    return session


def cancel(session: Session, _: CancelRequested) -> Session:
    running = session._cursors.running
    if running is None or session.turns[running].cancelled:
        return session
    turn = settle(session, changed(session.turns[running], cancelled=True))
    return with_turns(session, session.turns.set(running, turn))


def update_state(session: Session, event: StateUpdate) -> Session:
    was, running = session.state, session._cursors.running
    session = _with_state(session, event.state, event.background)
    if event.state in WORKING and running is None:
        return _resume_work(session, event, was)
    if event.state != "idle" or running is None:
        return session
    # A repeated idle completes nothing, unless work went on unannounced.
    turn = session.turns[running]
    if was in (None, "idle") and not (
        (was is None or turn.items) if event.stop_reason else (was is None and turn.items and not turn.prompt)
    ):
        return session
    for place in [*(each for each in session._cursors.queued if each < running), running]:
        turn, usage = session.turns[place], event.usage if place == running else None
        turn = _with_ending(turn, True, event.stop_reason, event.error, usage, event.time, turn.extra)
        session = end_turn(session, place, turn)
    return session if session._cursors.stalled_at is None else moved(session, stalled_at=None)


def _resume_work(session: Session, event: StateUpdate, was: str | None) -> Session:
    """Work with no open prompt: a turn that an earlier one's idle or a load cut short, or else a new one."""
    last = session.turns[-1] if session.turns else None
    was_cut_short = last and (not last.items or (last.replayed and not last.stop_reason and was != "idle"))
    if last and was_cut_short and not (last.cancelled or last.error):
        return reopen_turn(session, len(session.turns) - 1)
    return start_turn(session, None, event)
