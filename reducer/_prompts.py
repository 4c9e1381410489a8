"""A turn's life: its prompt, its cancel and its end."""

from acp_timeline.events import CancelRequested, PromptAccepted, PromptEnded, PromptSent, StateUpdate

from ._items import Prompt
from ._log import Log
from ._record import changed
from ._state import Session
from ._turns import append_turn, change_turn, end_turn, flag_turn, settle, start_turn

# Only so many open prompts wait to take updates. An older one still gets its response.
_MAX_QUEUED = 64
_WORKING = ("running", "requires_action")


def send_prompt(session: Session, event: PromptSent) -> Session:
    prompt = None if event.content is None else Prompt(Log(event.content), sent=True, meta=event.meta)
    place = len(session.turns)
    session = changed(session, joining=False, replay_due=False)
    running = None if session.running is None else session.turns[session.running]
    if not (running and running.prompt and running.prompt.sent):
        session = start_turn(session, prompt, event)
    else:
        if session.stalled_at == len(running.items):
            session = start_turn(changed(session, running=None), prompt, event)  # It may yet be answered.
        else:
            queued = (*session.queued, place)[-_MAX_QUEUED:]
            session = changed(append_turn(session, prompt, event), queued=queued)
        doubt = "this prompt was sent while another was open, so their updates may be mixed"
        session = flag_turn(session, place, "overlapping-prompt", doubt, event)
    if prompt is None:
        return session
    return changed(session, requests=session.requests.set(event.request_id, session.turns[place].id))


def accept_prompt(session: Session, event: PromptAccepted) -> Session:
    place = session.place_of(session.requests.find(event.request_id) or "")
    session = changed(session, requests=session.requests.set(event.request_id, None))
    return session if place is None else take_in(session, place, event.message_id)


def prompt_key(message_id: str) -> str:
    return f"prompt:{message_id}"


def take_in(session: Session, place: int, message_id: str | None) -> Session:
    """The agent has put a sent prompt into the conversation, so what follows answers that one."""
    if message_id is not None:
        session = change_turn(
            session, place, prompt=changed(session.turns[place].prompt, message_id=message_id)
        )
        session = changed(session, places=session.places.set(prompt_key(message_id), (place,)))
    if place in session.queued and session.running is not None and session.running < place:
        queued = tuple(session.running if each == place else each for each in session.queued)
        return changed(session, running=place, queued=queued, stalled_at=None)
    return changed(session, stalled_at=None) if place == session.running else session


def end_prompt(session: Session, event: PromptEnded) -> Session:
    if turn_id := session.requests.find(event.request_id):
        session = changed(session, requests=session.requests.set(event.request_id, None))
        place = session.place_of(turn_id)
    else:
        # The recording lacks the request.
        session = start_turn(session, None, event) if session.running is None else session
        prompt = session.turns[session.running or 0].prompt
        place = None if prompt and prompt.sent else session.running
    if place is None:
        return session
    if session.running is not None and session.running < place and event.stop_reason:
        session = changed(session, stalled_at=len(session.turns[session.running].items))
    ending = {
        "stop_reason": event.stop_reason,
        "error": event.error,
        "usage": event.usage,
        "extra": event.extra,
    }
    return end_turn(session, place, ended_at=event.time, **ending)


def cancel(session: Session, event: CancelRequested) -> Session:
    if session.running is None or session.turns[session.running].cancelled:
        return session
    turn = settle(changed(session.turns[session.running], cancelled=True), cancel=True)
    return changed(session, turns=session.turns.set(session.running, turn))


def update_state(session: Session, event: StateUpdate) -> Session:
    was, running = session.state, session.running
    session = changed(session, state=event.state, background=event.background)
    if event.state in _WORKING and running is None:
        return _resume_work(session, event)
    if event.state != "idle" or running is None:
        return session
    # A repeated idle completes nothing, unless work went on unannounced.
    worked = was not in (None, "idle") or (
        event.stop_reason and (was is None or session.turns[running].items)
    )
    if not worked:
        return session
    for place in [*(each for each in session.queued if each < running), running]:
        usage = event.usage if place == running else None
        session = end_turn(
            session, place, stop_reason=event.stop_reason, error=event.error, usage=usage, ended_at=event.time
        )
    return changed(session, stalled_at=None)


def _resume_work(session: Session, event: StateUpdate) -> Session:
    """Work with no open prompt: a turn that an earlier one's idle or a load cut short, or else a new one."""
    last = session.turns[-1] if session.turns else None
    if (
        last
        and not (last.cancelled or last.error)
        and (not last.items or (last.replayed and not last.stop_reason))
    ):
        place = len(session.turns) - 1
        return changed(
            change_turn(session, place, ended=False, stop_reason=None, ended_at=None), running=place
        )
    return start_turn(session, None, event)
