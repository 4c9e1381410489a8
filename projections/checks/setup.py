"""Rules on the order of set-up, and on when an agent may send history."""

from attrs import evolve, frozen

from acp_timeline import events as ev
from acp_timeline.events.base import RequestId
from acp_timeline.events.dialects.drafts import READ
from acp_timeline.events.json_values import dig, dig_text
from acp_timeline.reducer.state import WORKING

from .seen import Breach, Note, Seen, Verdicts

_OPENERS = ("session/new", "session/load", "session/resume")


def order(seen: Seen, event: ev.Request | ev.Response | ev.SessionOpened | ev.PromptSent) -> Verdicts:
    if isinstance(event, ev.SessionOpened):
        yield Note(("opened", event.session_id))
        if not seen.connection:  # The recording began in the middle of an earlier connection.
            yield Note(("early",), None)
    elif isinstance(event, ev.PromptSent):
        session = seen.session(event.session_id)
        is_known = seen.note("opened", session.id) or session.parent_id or session.turns
        if session.id and not is_known and seen.version and seen.timeline.client:
            yield Breach("setup-order", f"a prompt was sent before session {session.id} was set up", since=0)
    elif isinstance(event, ev.Request):
        if event.method in _OPENERS and seen.timeline.agent is None and not seen.note("early"):
            yield Note(("early",), (event.method, event.line))
        elif event.method == "initialize" and seen.connection > 1:
            yield Note(("early",), None)
    elif event.method == "initialize" and seen.is_believable(event) and (early := seen.note("early")):
        yield Breach("setup-order", f"{early[0]} was sent before initialize was answered", early[1], since=0)
        yield Note(("early",), None)
    elif event.extension and (made := dig_text(event.result, "sessionId")):
        yield Note(("opened", made))


@frozen
class _Resume:
    """A resume that awaits its answer. `history_at` is the line of the first message that was not live."""

    request_id: RequestId | None
    line: int
    replays: bool
    is_marked: bool = False
    has_state: bool = False
    history_at: int | None = None


def resumes(seen: Seen, event: ev.Request | ev.Response) -> Verdicts:
    if event.method != "session/resume":
        return
    key = ("resume", seen.connection, event.session_id)
    resume = seen.note(*key)
    if isinstance(event, ev.Request):
        replays = seen.version != 1 and dig(event.params, "replayFrom") is not None
        if resume:  # With two resumes open, an update could belong to either.
            yield Note(("resumes overlap", event.session_id))
        yield Note(("resumed", event.session_id))
        yield Note(key, _Resume(event.request_id, event.line or 0, replays))
    elif resume and resume.request_id == event.request_id:
        yield Note(key, None)
        asked = seen.request_of(event)
        if asked and asked.is_plain and not (event.error or seen.note("resumes overlap", event.session_id)):
            yield from _answered(seen, resume)


def _answered(seen: Seen, resume: _Resume) -> Verdicts:
    if resume.history_at is not None:
        yield Breach("resume-replays", "history was sent for a resume that asked for none", resume.history_at)
    if seen.version == 2 and resume.replays and not resume.is_marked:
        yield Breach("replay-marker", "the resume was answered with no replay_complete", since=resume.line)
    if seen.version == 2 and not resume.has_state:
        message = "the resume was answered with no current state_update before it"
        yield Breach("resume-without-state", message, since=resume.line)


def reads(seen: Seen, event: ev.Request | ev.Response) -> Verdicts:
    """Counts unanswered read and fork requests. Both may send history, and the schema defines no end."""
    if event.method in (READ, "session/fork"):
        key = ("open reads", seen.connection, event.session_id if event.method == READ else None)
        yield Note(key, max((seen.note(*key) or 0) + (1 if isinstance(event, ev.Request) else -1), 0))


def _is_read_or_forked(seen: Seen, session_id: str) -> bool:
    is_fork = seen.note("open reads", seen.connection, None) and not seen.note("opened", session_id)
    return bool(is_fork or seen.note("open reads", seen.connection, session_id))


def replays(
    seen: Seen, event: ev.Notice | ev.ReplayComplete | ev.StateUpdate | ev.MessageChunk | ev.MessageUpdate
) -> Verdicts:
    key = ("resume", seen.connection, event.session_id)
    resume: _Resume | None = seen.note(*key)
    if isinstance(event, ev.Notice):
        if event.sent and seen.is_loading(event.session_id):
            yield Breach("notice-in-replay", "a notice was replayed")
    elif isinstance(event, ev.ReplayComplete):
        if resume and resume.replays and not resume.is_marked:
            yield Note(key, evolve(resume, is_marked=True, has_state=False))
        elif seen.version == 2 and seen.timeline.client and not _may_be_marked(seen, event.session_id):
            yield Breach("replay-marker", "replay_complete came when none was due", since=0)
    elif resume and isinstance(event, ev.StateUpdate):
        # If the session turns out to be running, its messages were live work and not history.
        history_at = None if event.state in WORKING else resume.history_at
        yield Note(key, evolve(resume, has_state=True, history_at=history_at))
    elif resume and not resume.replays and resume.history_at is None:
        existing = seen.timeline.session(event.session_id)
        is_running = existing and not existing.loading and existing.running_turn
        is_live = is_running or event.parent_tool_call_id or seen.has_background(event.session_id)
        if not (is_live or _is_read_or_forked(seen, event.session_id)):
            yield Note(key, evolve(resume, history_at=event.line or 0))


def _may_be_marked(seen: Seen, session_id: str) -> bool:
    """Whether an unexpected `replay_complete` may be valid.

    Each subagent in a parent's history may have its own. So may a read, a fork or an overlapping resume.
    """
    is_child = seen.session(session_id).parent_id
    return bool(is_child or seen.note("resumes overlap", session_id) or _is_read_or_forked(seen, session_id))
