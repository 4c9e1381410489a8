"""Where the reducer stands in a session. No output shows any of this, and states compare without it."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct

from acp_timeline.events import Cost, PromptSent
from acp_timeline.events.internals import RequestId

from .containers.index import Index

# The class of a thing, then the ids that name it.
Key: TypeAlias = tuple[type, *tuple[Any, ...]]


# Not attrs: most events move a cursor, and a struct is copied five times as fast.
class Cursors(Struct, frozen=True):
    # The place of the turn that takes updates, and of the other open ones.
    running: int | None = None
    queued: tuple[int, ...] = ()
    # The running turn's item count when it began to look abandoned.
    stalled_at: int | None = None
    # A turn that steering started, which no response will end.
    unawaited: int | None = None
    # The last update was a user chunk, so another would extend the same prompt.
    joining: bool = False
    # A prompt from the agent would begin a replay: inside a `resume`, or `late`, after a load's answer.
    replay_due: Literal["resume", "late"] | None = None
    # The next output begins a turn, though we saw no prompt for it.
    unprompted: bool = False
    # How many turns there were when steering was sent with none running.
    steered_from: int | None = None
    # The session began in this recording.
    is_whole: bool = False
    # How many turns had ended when the session was last opened. Later usage or titles do not change them.
    past: int = 0
    # The least number that the id of a new turn may have, and the place of each turn whose id has another.
    next_number: int = 0
    shifted: Index[str, int] = Index()
    # For each turn of the last replay that repeated one of ours, the id of that one.
    repeats: Index[str, str] = Index()
    # The session's total cost, where it is known, and the turn that began while it was not.
    spent: Cost | None = None
    unpriced: str | None = None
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
    # The subagents that it has named.
    children: Index[str, bool] = Index()
    # The latest attempt of each transcript read.
    attempts: Index[str, int] = Index()
