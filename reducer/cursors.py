"""The reducer's private records about a session. Outputs and state comparisons ignore them.

A *place* is the index of a turn in its session. These records are msgspec structs because most events
change one, and a struct is copied five times as fast as an attrs class.
"""

from typing import Any, TypeAlias

from msgspec import Struct

from acp_timeline.events import PromptSent
from acp_timeline.events.base import RequestId

from .containers.index import Index
from .history.phases import Phase
from .items import ToolCall

# An index key: a class, such as `ToolCall`, followed by the ids that identify one instance.
Key: TypeAlias = tuple[type, *tuple[Any, ...]]


class Cursors(Struct, frozen=True, gc=False):
    """Which turn takes the agent's updates."""

    # The place of that turn, and of the open turns that wait behind it.
    running: int | None = None
    queued: tuple[int, ...] = ()
    # The turn id of each prompt request that awaits its response.
    requests: Index[RequestId | None, str] = Index()
    # The running turn's item count when it began to look abandoned. If the count is still the same at the
    # next prompt, that prompt takes over.
    stalled_at: int | None = None
    # A turn that steering started. No response will end it.
    unawaited: int | None = None
    # The last update was a user chunk, so another one would extend the same prompt.
    joining: bool = False
    # The next output begins a turn, although we saw no prompt for it.
    unprompted: bool = False
    # How many turns there were when steering was sent while no turn was running.
    steered_from: int | None = None
    # How many turns had ended when the session was last opened. Later usage or titles do not change them.
    past: int = 0


class Positions(Struct, frozen=True, gc=False):
    """Where to find items. Each position is a turn's place, followed by an index within that turn."""

    # Tool calls, plans and other things with an id.
    items: Index[Key, tuple[int, ...]] = Index()
    # Messages and prompts. They are kept apart because a restarted agent may use their ids again.
    messages: Index[Key, tuple[int, ...]] = Index()
    # By a turn's place and a parent tool call: the index of that stream's last item, and the first index at
    # which a message may still grow, because no tool call or plan has come after it.
    streams: Index[tuple[int, str | None], tuple[int, int]] = Index()
    # Open permissions and elicitations, by their request.
    questions: Index[RequestId | None, tuple[int, int]] = Index()
    # Tool calls known only from a permission request. They become items if an update names them.
    described: Index[str | None, ToolCall] = Index()


class Retries(Struct, frozen=True, gc=False):
    """Prompts that a v2 client sends again under the same idempotency key."""

    # The turn id of each key.
    keys: Index[str, str] = Index()
    # The prompts that were sent again. Only their response shows whether they are new turns.
    open: Index[RequestId | None, PromptSent] = Index()


class History(Struct, frozen=True, gc=False):
    """What the reducer remembers about a session from one reload to the next."""

    # Whether a reload is expected. An open reload has its own phase, in `Reload.phase`.
    phase: Phase = "idle"
    # Whether the timeline has the session's very first turn. None if that is unknown.
    has_start: bool | None = None
    # For a fork that we saw being made: the id of its parent's last turn at that time, or "" if it had none.
    forked_after: str | None = None
    # The kinds of id that the agent has kept the same in a reload.
    stable_ids: tuple[tuple[str, bool], ...] = ()
    # By an existing turn's id: the first id (kind and value) in the resent turn that matched it.
    aliases: Index[str, tuple[str, str]] = Index()
    # For each turn of the last reload that matched an existing turn, the id of that existing turn.
    originals: Index[str, str] = Index()
