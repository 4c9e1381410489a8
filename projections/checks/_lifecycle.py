"""Rules on how a turn runs and ends."""

from acp_timeline import events as ev
from acp_timeline.events._json import dig_text

from ._seen import Broke, Note, Seen, Verdicts

_WORKING = ("running", "requires_action")
_OUTPUT = (ev.MessageChunk, ev.MessageUpdate, ev.ToolUpdate, ev.ToolContentChunk, ev.PlanUpdate)


def _is_output(event: ev.Event) -> bool:
    return isinstance(event, _OUTPUT) and getattr(event, "role", None) not in ("user", "session")


def stop_reason(seen: Seen, event: ev.Event) -> Verdicts:
    if not isinstance(event, ev.Response) or event.method != "session/prompt" or event.error:
        return
    if seen.version == 1 and not dig_text(event.result, "stopReason"):
        yield Broke("missing-stop-reason", "the prompt's response has no stopReason")


def echoes(seen: Seen, event: ev.Event) -> Verdicts:
    if isinstance(event, ev.MessageChunk | ev.MessageUpdate) and event.role == "user":
        yield Note(("echoed", event.session_id, event.message_id))
    elif isinstance(event, ev.PromptAccepted) and seen.version == 2:
        yield Note(("accepted", event.session_id, event.message_id), event.line or 0)
    elif isinstance(event, ev.StateUpdate) and event.state == "idle":
        yield Note(("idle", event.session_id), event.line or 0)


def echoes_at_end(seen: Seen) -> Verdicts:
    for (session, message_id), line in seen.noted("accepted"):
        # Until the work has ended, the echo may yet come.
        if not seen.note("echoed", session, message_id) and (seen.note("idle", session) or -1) >= line:
            yield Broke("prompt-not-echoed", f"the accepted prompt {message_id} was never echoed", line)


def states(seen: Seen, event: ev.Event) -> Verdicts:
    if seen.version != 2 or not isinstance(event, ev.SessionEvent) or seen.is_loading(event.session_id):
        return
    session, turn = seen.session(event.session_id), seen.turn(event.session_id)
    if _is_output(event) and session.state in (None, "idle") and turn and not turn.ended and not turn.items:
        if turn.prompt and turn.prompt.sent:
            yield Broke("work-without-state", "output came before any running state")
    elif isinstance(event, ev.StateUpdate) and event.state == "idle":
        if session.state in _WORKING and event.stop_reason is None:
            yield Broke("idle-without-reason", "the work ended with no stop reason")
    elif isinstance(event, ev.SessionClosed) and session.state in _WORKING:
        yield Broke("work-without-state", "the session closed while its work still ran")

    if (
        isinstance(event, ev.PermissionRequested)
        and session.state == "running"
        and session.background is None
    ):
        yield Note(("waiting", session.id), (event.request_id, event.line))
    elif isinstance(event, ev.StateUpdate) or (_is_output(event) and not isinstance(event, ev.ToolUpdate)):
        yield Note(("waiting", session.id), None)  # Either it said so, or the work was not blocked.
    elif isinstance(event, ev.PermissionAnswered) and (waiting := seen.note("waiting", session.id)):
        yield Broke(
            "wait-without-state", "the state stayed running while a permission was awaited", waiting[1]
        )
        yield Note(("waiting", session.id), None)


def cancels(seen: Seen, event: ev.Event) -> Verdicts:
    if not isinstance(event, ev.SessionEvent) or seen.is_loading(event.session_id):
        return
    session, turn = seen.session(event.session_id), seen.turn(event.session_id)
    if isinstance(event, ev.PromptEnded):
        turn = session.turn(session._cursors.requests.find(event.request_id) or "")
    if turn is None:
        return
    if isinstance(event, ev.PromptEnded | ev.StateUpdate) and turn.cancelled and not turn.ended:
        if event.error or event.stop_reason == "error":
            yield Broke("cancel-as-error", "a cancelled turn ended with an error")
        elif event.stop_reason not in ("cancelled", None):
            yield Broke("cancel-ignored", f"a cancelled turn ended with {event.stop_reason}")
    may_be_background = seen.version != 1 and isinstance(event, ev.ToolUpdate | ev.ToolContentChunk)
    if _is_output(event) and turn.cancelled and turn.stop_reason == "cancelled" and not may_be_background:
        yield Broke("update-after-cancel", "an update came after the cancel was confirmed")


def permissions(seen: Seen, event: ev.Event) -> Verdicts:
    """Each open request is noted with the number of cancels before it."""
    if not isinstance(event, ev.CancelRequested | ev.PermissionRequested | ev.PermissionAnswered):
        return
    count = seen.note("cancels", event.session_id) or 0
    if isinstance(event, ev.CancelRequested):
        yield Note(("cancels", event.session_id), count + 1)
        return
    key = ("asked", event.session_id, event.request_id)
    if isinstance(event, ev.PermissionRequested):
        turn = seen.turn(event.session_id)
        yield Note(key, (count, event.line, turn and turn.id))
    elif asked := seen.note(*key):
        if asked[0] < count and event.outcome != "cancelled":
            yield Broke(
                "permission-not-cancelled", f"a permission open at the cancel was answered {event.outcome}"
            )
        yield Note(key, None)


def permissions_at_end(seen: Seen) -> Verdicts:
    for (session, _), (count, line, turn_id) in seen.noted("asked"):
        turn = seen.session(str(session)).turn(turn_id or "")
        if (
            count < (seen.note("cancels", session) or 0)
            and turn
            and turn.ended
            and not seen.note("unreadable")
        ):
            yield Broke(
                "permission-not-cancelled", "a permission open at the cancel was never answered", line
            )
