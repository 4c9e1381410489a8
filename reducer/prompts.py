"""Starts, cancels and ends turns in response to prompts, answers and state updates."""

from collections.abc import Callable

from msgspec.structs import replace

from acp_timeline.events import (
    CancelRequested,
    Interrupted,
    Json,
    PromptAccepted,
    PromptEnded,
    PromptSent,
    RpcError,
    StateUpdate,
    TurnFailed,
    WorkEnded,
)
from acp_timeline.events.base import RequestId
from acp_timeline.events.copying import changed, copier, maker

from .containers.vector import EMPTY, vector
from .items import Message, Prompt
from .numbering import turn_id
from .placing import note_place
from .state import WORKING, Session, Turn
from .token_counts import add_counts, count_turn
from .turns import (
    add_turn,
    change_turn,
    end_turn,
    flag_turn,
    latest_place,
    next_number,
    reopen_turn,
    settle,
    start_turn,
    with_cursors,
    with_retries,
)

# At most this many prompts wait for updates. The oldest then leaves the queue, but can still be answered.
_MAX_QUEUED = 64
_new_prompt = maker(Prompt)
_ended: Callable[
    [Turn, bool, str | None, RpcError | None, Json | None, float | None, Json | None, bool], Turn
] = copier(Turn, "ended", "stop_reason", "error", "usage", "ended_at", "extra", "cut_off")


def send_prompt(session: Session, event: PromptSent) -> Session:
    key = event.idempotency_key
    if key is not None and (first := session._retries.keys.find(key)):
        turn = session.turn(first)
        if not (turn and turn.error):  # The agent does not remember the key of a prompt that it refused.
            return _retry(session, session.place_of(first), event)
    return _submit(session, event)


def _submit(session: Session, event: PromptSent) -> Session:
    prompt = None if event.content is None else _new_prompt(vector(event.content), sent=True, meta=event.meta)
    place, cursors = len(session.turns), session._cursors
    running = None if cursors.running in (None, cursors.unawaited) else session.turns[cursors.running or 0]
    name, key = turn_id(session.generation, next_number(session)), event.idempotency_key
    requests = cursors.requests if prompt is None else cursors.requests.set(event.request_id, name)
    if key is not None:
        session = with_retries(session, keys=session._retries.keys.set(key, name))
    if not (running and running.prompt and running.prompt.sent):
        return start_turn(session, prompt, event, requests)
    if cursors.stalled_at == len(running.items):
        # The waiting prompts got no updates, so the new one takes over. They may still be answered.
        session = start_turn(with_cursors(session, running=None, queued=()), prompt, event, requests)
    else:
        queued = (*cursors.queued, place)[-_MAX_QUEUED:]
        session = add_turn(
            session, prompt, event, replace(cursors, queued=queued, requests=requests, joining=False)
        )
    doubt = "this prompt was sent while another was open, so their updates may be mixed"
    return flag_turn(session, place, "overlapping-prompt", doubt, event)


def _with_request(session: Session, request_id: RequestId | None, turn: str | None) -> Session:
    return with_cursors(session, requests=session._cursors.requests.set(request_id, turn))


def _retry(session: Session, place: int | None, event: PromptSent) -> Session:
    cursors, turn = session._cursors, None if place is None else session.turns[place]
    if place is None or turn is None or (turn.prompt and turn.prompt.message_id is not None):
        return with_retries(session, open=session._retries.open.set(event.request_id, event))
    # The first attempt was never answered, so this request replaces it.
    if turn.ended and cursors.running is None and not (turn.stop_reason or turn.cancelled):
        session = reopen_turn(session, place)
    return _with_request(session, event.request_id, turn.id)


def _without_retry(session: Session, event: PromptAccepted | PromptEnded) -> Session:
    return with_retries(session, open=session._retries.open.set(event.request_id, None))


def accept_prompt(session: Session, event: PromptAccepted) -> Session:
    if retry := session._retries.open.find(event.request_id):
        session = _without_retry(session, event)
        first = session.turn(session._retries.keys.find(retry.idempotency_key or "") or "")
        if first and first.prompt and first.prompt.message_id == event.message_id:
            return session
        session = _submit(session, retry)  # The agent had forgotten the key.
    requests = session._cursors.requests
    if (place := session.place_of(requests.find(event.request_id) or "")) is None:
        return session
    return take_in(_with_request(session, event.request_id, None), place, event.message_id)


def take_in(session: Session, place: int, message_id: str | None) -> Session:
    """The agent has accepted a sent prompt, so the following updates belong to that prompt's turn."""
    if message_id is not None:
        prompt = changed(session.turns[place].prompt or Prompt(EMPTY), message_id=message_id)
        session = note_place(change_turn(session, place, prompt=prompt), (Prompt, message_id), place)
    cursors = session._cursors
    if place in cursors.queued and cursors.running is not None and cursors.running < place:
        queued = tuple(cursors.running if each == place else each for each in cursors.queued)
        return with_cursors(session, running=place, queued=queued, stalled_at=None)
    is_unstalled = place == cursors.running and cursors.stalled_at is not None
    return with_cursors(session, stalled_at=None) if is_unstalled else session


def end_prompt(session: Session, event: PromptEnded) -> Session:
    if session._retries.open.find(event.request_id):
        return _without_retry(session, event)
    requests = session._cursors.requests
    if name := requests.find(event.request_id):
        place, requests = session.place_of(name), requests.set(event.request_id, None)
    else:  # The recording lacks the request.
        session = start_turn(session, None, event) if session._cursors.running is None else session
        prompt = session.turns[session._cursors.running or 0].prompt
        place = None if prompt and prompt.sent else session._cursors.running
    if place is None:
        return session
    running = session._cursors.running
    if running is not None and running < place and event.stop_reason:
        session = with_cursors(session, stalled_at=len(session.turns[running].items))
    turn = session.turns[place]
    error, usage = event.error or (turn.error and _reported_failure(turn)), event.usage or turn.usage
    turn = _ended(turn, True, event.stop_reason, error, usage, event.time, event.extra, event.lost)
    return count_turn(end_turn(session, place, turn, requests), place, event.counting)


def fail_turn(session: Session, event: TurnFailed) -> Session:
    place = session._cursors.running
    return session if place is None else change_turn(session, place, error=event.error)


def _reported_failure(turn: Turn) -> RpcError | None:
    """A `TurnFailed` may give no cause. The agent then sends the cause as the turn's last message."""
    if turn.error is None or turn.error.message:
        return turn.error
    last = turn.items[-1] if turn.items else None
    return changed(
        turn.error, message=(isinstance(last, Message) and last.text.strip()) or "The turn failed."
    )


def end_work(session: Session, event: WorkEnded) -> Session:
    """End a turn on a vendor's signal. Its request stays open, so a later response still finds the turn."""
    place, running = latest_place(session), session.running_turn
    if place is None:
        return session
    if running and (running.items or not place or event.stop_reason != "end_turn"):
        turn = changed(
            running, ended=True, stop_reason=event.stop_reason, usage=event.usage, ended_at=event.time
        )
        session = end_turn(session, place, turn)
    else:  # The signal came after the response, and possibly after the next prompt too.
        place -= running is not None
        if event.usage and not session.turns[place].usage:
            session = change_turn(session, place, usage=event.usage)
    # Skip counts that the response already gave. Different counts are for work that followed a background
    # task.
    known = session.turns[place].counting
    is_new = event.counts != (known and known.better)
    return add_counts(session, place, event.counts) if event.counts and is_new else session


def interrupt(session: Session, event: Interrupted) -> Session:
    """Mark the turn as cancelled, unless its prompt was sent live and so has a response of its own."""
    turn, place = session.running_turn, session._cursors.running
    if turn is None or place is None or event.parent_tool_call_id or (turn.prompt and turn.prompt.sent):
        return session
    return (
        change_turn(session, place, cancelled=True)
        if not turn.replayed
        else end_turn(session, place, changed(turn, ended=True, cancelled=True, stop_reason="cancelled"))
    )


def cancel(session: Session, _: CancelRequested) -> Session:
    running = session._cursors.running
    if running is None or session.turns[running].cancelled:
        return session
    turn = settle(session, changed(session.turns[running], cancelled=True))
    return changed(session, turns=session.turns.set(running, turn))


def update_state(session: Session, event: StateUpdate) -> Session:
    was, running = session.state, session._cursors.running
    session = changed(session, state=event.state, background=event.background)
    if event.state in WORKING and running is None:
        return _resume_work(session, event, was)
    if event.state != "idle" or running is None:
        return session
    # A second `idle` in a row ends no turn, unless the agent worked without reporting `running`.
    turn = session.turns[running]
    if was in (None, "idle") and not (
        (was is None or turn.items) if event.stop_reason else (was is None and turn.items and not turn.prompt)
    ):
        return session
    for place in [*(each for each in session._cursors.queued if each < running), running]:
        turn, usage = session.turns[place], event.usage if place == running else None
        error = event.error or _reported_failure(turn)
        turn = _ended(turn, True, event.stop_reason, error, usage, event.time, turn.extra, turn.cut_off)
        session = end_turn(session, place, turn)
    session = count_turn(session, running, event.counting)
    return session if session._cursors.stalled_at is None else with_cursors(session, stalled_at=None)


def _resume_work(session: Session, event: StateUpdate, was: str | None) -> Session:
    """The agent works although no prompt is open. Start a turn, or reopen one that was ended too early."""
    last = session.turns[-1] if session.turns else None
    if last is None or last.cancelled or last.error:
        return start_turn(session, None, event)
    # An `idle` that was meant for an earlier prompt may have ended this turn before its work began.
    never_began = not last.items and not (session.parent_id and last.stop_reason)
    was_interrupted = (last.replayed or last.cut_off) and not last.stop_reason and was != "idle"
    return (
        reopen_turn(session, len(session.turns) - 1)
        if never_began or was_interrupted
        else start_turn(session, None, event)
    )


def turn_of_request(session: Session, request_id: RequestId | None) -> Turn | None:
    """The turn of a prompt that awaits its answer."""
    return session.turn(session._cursors.requests.find(request_id) or "")
