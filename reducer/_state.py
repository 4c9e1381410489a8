"""The timeline: sessions of turns of items. Fields under "Bookkeeping" are the reducer's own."""

from attrs import frozen

from acp_timeline.events import (
    Access,
    Command,
    ConfigOption,
    Cost,
    Diagnostic,
    ExtensionUpdate,
    ExtraFields,
    Handshake,
    Json,
    Notice,
    PlanContent,
    Request,
    Response,
    RpcError,
)
from acp_timeline.events._base import RequestId

from ._index import Index
from ._items import Item, Prompt, Supplement, Terminal
from ._log import Log

MAX_DIAGNOSTICS = 1000


@frozen
class Context:
    """Tokens in the context window, and the session's cost so far."""

    used: int
    size: int
    cost: Cost | None = None


@frozen
class Turn:
    id: str
    prompt: Prompt | None = None
    items: Log[Item] = Log()
    terminals: Log[Terminal] = Log()
    recovered: Index[str, Supplement] = Index()
    access: Index[str, Access] = Index()
    ended: bool = False
    cancelled: bool = False
    replayed: bool = False
    stop_reason: str | None = None
    error: RpcError | None = None
    usage: Json | None = None
    context: Context | None = None
    extra: Json | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    line: int | None = None
    started_at: float | None = None
    ended_at: float | None = None
    # The session's `updatedAt` before this turn, and the last one given during it.
    updated_before: str | None = None
    updated_during: str | None = None
    # Bookkeeping: a tool call or plan has come since the first `sealed` items began.
    sealed: int = 0

    @property
    def supplements(self) -> list[Supplement]:
        """In transcript order, whatever order they arrived in."""
        return sorted(self.recovered.values(), key=lambda each: (each.position, each.evidence_id))


@frozen
class Session:
    id: str
    turns: Log[Turn] = Log()
    superseded: Log[Turn] = Log()
    loading: "Session | None" = None
    generation: int = 0
    title: str | None = None
    updated_at: str | None = None
    cwd: str | None = None
    state: str | None = None
    background: Json | None = None
    closed: bool = False
    parent_id: str | None = None
    forked_from: str | None = None
    current_mode_id: str | None = None
    available_modes: Json | None = None
    config_options: tuple[ConfigOption, ...] = ()
    available_commands: tuple[Command, ...] = ()
    plans: Index[str, PlanContent | None] = Index()
    context: Context | None = None
    meta: Json | None = None
    request_meta: Json | None = None
    notices: Log[Notice] = Log()
    activity: Log[Request | Response] = Log()
    extensions: Log[ExtensionUpdate | ExtraFields | Request | Response] = Log()
    # Bookkeeping: the place of the turn that takes updates, and of the other open ones.
    running: int | None = None
    queued: tuple[int, ...] = ()
    # The running turn's item count when it began to look abandoned.
    stalled_at: int | None = None
    # The last update was a user chunk, so another would extend the same prompt.
    joining: bool = False
    # A load has succeeded with no history, which may yet come.
    replay_due: bool = False
    # Message ids in so many first turns count no more: a restarted agent may issue them again.
    forgotten: int = 0
    # A turn's place and places in it, by `kind:id`. A tuple as the key would load the garbage collector.
    places: Index[str, tuple[int, ...]] = Index()
    requests: Index[RequestId | None, str | None] = Index()
    attempts: Index[str, int] = Index()

    @property
    def mode(self) -> str | None:
        """The current mode. A config option outranks v1's modes."""
        values = (each.current_value for each in self.config_options if each.category == "mode")
        return next((str(value.value) for value in values if value), self.current_mode_id)

    def place_of(self, turn_id: str) -> int | None:
        digits = turn_id.rpartition("-t")[2]
        place = int(digits) if digits.isdecimal() and len(digits) < 20 else len(self.turns)
        return place if place < len(self.turns) and self.turns[place].id == turn_id else None

    def turn(self, turn_id: str) -> Turn | None:
        place = self.place_of(turn_id)
        return None if place is None else self.turns[place]


@frozen
class State:
    """Start with `State()`. `activity` and `extensions` hold what belongs to no session."""

    sessions: Log[Session] = Log()
    client: Handshake | None = None
    agent: Handshake | None = None
    activity: Log[Request | Response] = Log()
    extensions: Log[ExtensionUpdate | ExtraFields | Request | Response] = Log()
    # Bookkeeping.
    faults: Log[Diagnostic] = Log()
    more_faults: int = 0
    places: Index[str, int] = Index()

    def session(self, session_id: str) -> Session | None:
        place = self.places.find(session_id)
        return None if place is None else self.sessions[place]

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """Faults in the traffic, by line. Past the limit, one last diagnostic counts the rest."""
        turns = (
            turn for session in self.sessions for log in (session.superseded, session.turns) for turn in log
        )
        every = sorted(
            [*self.faults, *(each for turn in turns for each in turn.diagnostics)], key=lambda d: d.line or 0
        )
        more = self.more_faults + len(every[MAX_DIAGNOSTICS:])
        rest = [Diagnostic("more-diagnostics", f"{more} more diagnostics are not listed")] if more else []
        return every[:MAX_DIAGNOSTICS] + rest
