"""Rules on how a turn runs and ends."""

from collections.abc import Iterator

from acp_timeline import events as ev
from acp_timeline.reducer import Permission, ToolCall
from acp_timeline.reducer.history.reloads import expects_history
from acp_timeline.reducer.placing import find_item
from acp_timeline.reducer.prompts import turn_of_request
from acp_timeline.reducer.state import WORKING

from .seen import Breach, Note, Seen, Verdicts

_Output = ev.MessageChunk | ev.MessageUpdate | ev.ToolUpdate | ev.ToolContentChunk | ev.PlanUpdate
_OF_TOOL = (ev.ToolUpdate, ev.ToolContentChunk)


def _is_output(seen: Seen, event: ev.Event) -> bool:
    """Whether the event is the agent's own output.

    Output of a subagent or a background task does not count, since it may continue after the turn ends.
    """
    if not isinstance(event, _Output) or event.parent_tool_call_id:
        return False
    if isinstance(event, _OF_TOOL):
        found = find_item(seen.session(event.session_id), ToolCall, event.tool_call_id)
        is_detached = seen.note("detached", event.session_id, event.tool_call_id)
        return not (is_detached or (found and found[2].parent_tool_call_id))
    return getattr(event, "role", None) not in ("user", "session")


def detached_calls(seen: Seen, event: ev.Update) -> Verdicts:
    """Notes the tool calls that started a subagent or a background task."""
    call = event.tool_call_id if isinstance(event, ev.TaskUpdate) else event.parent_tool_call_id
    if call and not seen.note("detached", event.session_id, call):
        yield Note(("detached", event.session_id, call))


def echoes(seen: Seen, event: ev.SessionEvent) -> Verdicts:
    if isinstance(event, ev.MessageChunk | ev.MessageUpdate) and event.role == "user":
        yield Note(("echoed", event.session_id, event.message_id))
    elif isinstance(event, ev.PromptSent) and event.idempotency_key:
        # In a resumed session, this may retry a prompt that was echoed before the recording began.
        if seen.note("resumed", event.session_id):
            yield Note(("retry", seen.connection, event.request_id))
    elif isinstance(event, ev.PromptAccepted) and seen.version == 2 and event.message_id is not None:
        if seen.timeline.client and not seen.note("retry", seen.connection, event.request_id):
            yield Note(("accepted", event.session_id, event.message_id), event.line or 0)
    elif isinstance(event, ev.StateUpdate) and event.state == "idle" and event.stop_reason != "cancelled":
        yield Note(("idle", event.session_id), event.line or 0)


def echoes_at_end(seen: Seen) -> Iterator[Breach]:
    for (session, message_id), line in seen.noted("accepted"):
        # Until the work has ended, the echo may yet come.
        if not seen.note("echoed", session, message_id) and (seen.note("idle", session) or -1) >= line:
            message = f"the accepted prompt {message_id} was never echoed"
            yield Breach("prompt-not-echoed", message, line, since=0)


def states(seen: Seen, event: ev.SessionEvent) -> Verdicts:
    if seen.version != 2 or seen.is_loading(event.session_id):
        return
    session, turn = seen.session(event.session_id), seen.turn(event.session_id)
    is_output = _is_output(seen, event)
    if is_output and session.state in (None, "idle") and turn and not turn.ended and not turn.items:
        is_earlier = isinstance(event, _OF_TOOL) and find_item(session, ToolCall, event.tool_call_id)
        if turn.prompt and turn.prompt.sent and not (is_earlier or seen.has_background(session.id)):
            yield Breach("work-without-state", "output came before any running state", since=turn.line or 0)
    elif isinstance(event, ev.StateUpdate):
        yield Note(("state", session.id), event.line or 0)
        is_snapshot = seen.note("resume", seen.connection, session.id)
        if event.state == "idle" and session.state in WORKING and not (event.stop_reason or is_snapshot):
            yield Breach("idle-without-reason", "the work ended with no stop reason")
    elif isinstance(event, ev.SessionClosed) and session.state in WORKING:
        since = seen.note("state", session.id) or 0
        yield Breach("work-without-state", "the session closed while its work still ran", since=since)

    waiting = seen.note("waiting", session.id)
    if isinstance(event, ev.PermissionRequested):
        if session.state == "running" and not seen.has_background(session.id):
            yield Note(("waiting", session.id), event.line or 0)
    elif waiting and isinstance(event, ev.PermissionAnswered):
        message = "the state stayed running while a permission was awaited"
        yield Breach("wait-without-state", message, waiting, since=waiting)
        yield Note(("waiting", session.id), None)
    elif waiting and (isinstance(event, ev.StateUpdate) or (is_output and not isinstance(event, _OF_TOOL))):
        yield Note(("waiting", session.id), None)  # The agent sent a state, or its work was not blocked.


def states_at_end(seen: Seen) -> Iterator[Breach]:
    for (name,), line in seen.noted("state"):
        session = seen.session(str(name))
        if session.state in WORKING and not session.closed:
            yield Breach("unfinished-work", "the work never came to idle", line, since=line)


def endings(seen: Seen, event: ev.PromptEnded | ev.StateUpdate) -> Verdicts:
    session, turn = seen.session(event.session_id), seen.turn(event.session_id)
    if isinstance(event, ev.PromptEnded):
        turn = turn_of_request(seen.timeline.session(session.id) or session, event.request_id)
        asked = seen.request("client", event.request_id)
        # An error is the right answer to `$/cancel_request`, and in v2 to a prompt that was never inserted.
        if event.error and (seen.version != 1 or (asked and asked.withdrawn)):
            return
    if turn is None or not turn.cancelled or turn.ended or seen.is_loading(session.id):
        return
    if event.error or event.stop_reason == "error":
        yield Breach("cancel-as-error", "a cancelled turn ended with an error", since=turn.line or 0)
    elif event.stop_reason not in ("cancelled", None):
        yield Breach("cancel-ignored", f"a cancelled turn ended with {event.stop_reason}")


def after_cancel(seen: Seen, event: _Output) -> Verdicts:
    name, turn = event.session_id, seen.turn(event.session_id)
    if not (turn and turn.cancelled and turn.stop_reason == "cancelled" and _is_output(seen, event)):
        return
    is_history = expects_history(seen.timeline, name) or seen.note("resume", seen.connection, name)
    # In v2, background work may send updates while the session is idle, even if it was never listed.
    may_be_background = seen.version != 1 and (isinstance(event, _OF_TOOL) or seen.has_background(name))
    if not (is_history or may_be_background):
        yield Breach(
            "update-after-cancel", "an update came after the cancel was confirmed", since=turn.line or 0
        )


def cancels(seen: Seen, event: ev.Request) -> Verdicts:
    """Notes a turn's first cancel, with the request id of the turn's last item if that is a permission."""
    turn = seen.turn(event.session_id) if event.method == "session/cancel" else None
    if turn and not (turn.ended or turn.cancelled or seen.has_background(event.session_id)):
        last = turn.items[-1] if turn.items else None
        question = last.request_id if isinstance(last, Permission) else None
        yield Note(("cancel", event.session_id, turn.id), (question,))


def permissions(seen: Seen, event: ev.PermissionRequested | ev.PermissionAnswered) -> Verdicts:
    key = ("asked", seen.connection, event.session_id, event.request_id)
    if isinstance(event, ev.PermissionRequested):
        turn, asked = seen.turn(event.session_id), seen.request("agent", event.request_id)
        if asked and turn and not (turn.cancelled or turn.ended):
            yield Note(key, (turn.id, asked.key))
    elif noted := seen.note(*key):
        yield Note(key, None)
        # In v2 the agent withdraws its own requests, and the client may answer before it sees the withdrawal.
        if (
            seen.version == 1
            and seen.note("cancel", event.session_id, noted[0])
            and event.outcome != "cancelled"
        ):
            message = f"a permission open at the cancel was answered {event.outcome}"
            yield Breach("permission-not-cancelled", message)


def permissions_at_end(seen: Seen) -> Iterator[Breach]:
    of_agent = sum(asked.sender == "agent" for _, asked in seen.noted("request"))
    for (_, session, request_id), (turn_id, key) in seen.noted("asked"):
        turn, asked = seen.session(str(session)).turn(turn_id), seen.note(*key)
        cancel = seen.note("cancel", session, turn_id)
        if not (cancel and turn and turn.stop_reason):
            continue
        # Some logs have none of the client's answers. There, a request was answered if the work went on.
        if not seen.note("answers", "client") and (request_id not in cancel or of_agent > 1):
            continue
        if seen.version == 1:
            message = "a permission open at the cancel was never answered"
            yield Breach("permission-not-cancelled", message, asked.line, since=asked.line or 0)
        elif seen.version == 2 and not asked.withdrawn:
            message = "a permission open at the cancel was never withdrawn with $/cancel_request"
            yield Breach("permission-not-withdrawn", message, asked.line, since=asked.line or 0)
