"""Where the reducer stands in a session. No output shows any of this, and states compare without it."""

from typing import Any, TypeAlias

from attrs import frozen

from acp_timeline.events import Attachment, Diagnostic, PromptSent
from acp_timeline.events.internals import RequestId

from .containers.index import Index
from .containers.vector import EMPTY, Vector

# The class of a thing, then the ids that name it.
Key: TypeAlias = tuple[type, *tuple[Any, ...]]


@frozen
class Cursors:
    # The place of the turn that takes updates, and of the other open ones.
    running: int | None = None
    queued: tuple[int, ...] = ()
    # The running turn's item count when it began to look abandoned.
    stalled_at: int | None = None
    # A turn that steering started, which no response will end.
    unawaited: int | None = None
    # The last update was a user chunk, so another would extend the same prompt.
    joining: bool = False
    # A load has succeeded with no history, which may yet come.
    replay_due: bool = False
    # Message ids before this turn and item count no more: a restarted agent may issue them again.
    forgotten: tuple[int, ...] = ()
    # Where each named thing stands: its turn's place, then its own.
    places: Index[Key, tuple[int, ...]] = Index()
    # For a turn's place and a parent tool call: the place of that stream's last item, and the first
    # place at which a message may still grow, since no tool call or plan has come after it.
    streams: Index[tuple[int, str | None], tuple[int, int]] = Index()
    # Where each open permission or elicitation stands, by its request.
    questions: Index[RequestId | None, tuple[int, int]] = Index()
    # The turn id of each open prompt request, and of each idempotency key.
    requests: Index[RequestId | None, str] = Index()
    prompt_keys: Index[str, str] = Index()
    # Prompts that were sent again. Only their answer tells whether they are new.
    retries: Index[RequestId | None, PromptSent] = Index()
    # The subagents that were named since the session was last closed.
    children: Index[str, bool] = Index()
    # The latest attempt of each transcript read.
    attempts: Index[str, int] = Index()
    # All turns' recovered files, by turn and evidence id, and their diagnostics: to spare a walk over them.
    recovered: Index[tuple[str, str], tuple[Attachment, ...]] = Index()
    doubts: Vector[Diagnostic] = EMPTY
