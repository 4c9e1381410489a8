"""The timeline: sessions of turns of items."""

from attrs import field, frozen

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

from .containers.index import Index
from .containers.vector import EMPTY, Vector
from .cursors import Cursors
from .items import Item, Prompt, Supplement, Terminal
from .turn_ids import generation_and_place

MAX_DIAGNOSTICS = 1000
WORKING = ("running", "requires_action")


def chosen(options: tuple[ConfigOption, ...], category: str) -> str | None:
    """The value of the first config option of a category."""
    values = (each.current_value for each in options if each.category == category)
    return next((str(value.value) for value in values if value), None)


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
    items: Vector[Item] = EMPTY
    terminals: Vector[Terminal] = EMPTY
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
    updated_before: str | None = field(default=None, eq=False)
    updated_during: str | None = field(default=None, eq=False)
    model: str | None = None
    # How many of the items are blank messages, which no output shows.
    _blanks: int = field(default=0, eq=False, repr=False)

    @property
    def supplements(self) -> list[Supplement]:
        """In transcript order, whatever order they arrived in."""
        return sorted(self.recovered.values(), key=lambda each: (each.position, each.evidence_id))


@frozen
class Session:
    id: str
    turns: Vector[Turn] = EMPTY
    superseded: Vector[Turn] = EMPTY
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
    plans: Index[str, PlanContent] = Index()
    context: Context | None = None
    meta: Json | None = None
    request_meta: Json | None = None
    notices: Vector[Notice] = EMPTY
    activity: Vector[Request | Response] = EMPTY
    extensions: Vector[ExtensionUpdate | ExtraFields | Request | Response] = EMPTY
    model: str | None = None
    _cursors: Cursors = field(default=Cursors(), eq=False, repr=False)

    @property
    def mode(self) -> str | None:
        """The current mode. A config option outranks v1's modes."""
        return chosen(self.config_options, "mode") or self.current_mode_id

    def place_of(self, turn_id: str) -> int | None:
        _, place = generation_and_place(turn_id)
        return place if 0 <= place < len(self.turns) and self.turns[place].id == turn_id else None

    def turn(self, turn_id: str) -> Turn | None:
        place = self.place_of(turn_id)
        return None if place is None else self.turns[place]


@frozen
class State:
    """Start with `State()`. `activity` and `extensions` hold what belongs to no session."""

    sessions: Vector[Session] = EMPTY
    client: Handshake | None = None
    agent: Handshake | None = None
    activity: Vector[Request | Response] = EMPTY
    extensions: Vector[ExtensionUpdate | ExtraFields | Request | Response] = EMPTY
    _faults: Vector[Diagnostic] = EMPTY
    _more_faults: int = 0
    # Each session's place, and the sessions as the last `initialize` left them.
    _places: Index[str, int] = field(default=Index(), eq=False, repr=False)
    _at_restart: Vector[Session] = field(default=EMPTY, eq=False, repr=False)

    def session(self, session_id: str) -> Session | None:
        place = self._places.find(session_id)
        return None if place is None else self.sessions[place]

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """Faults in the traffic, by line. Past the limit, one last diagnostic counts the rest."""
        doubts = (each for session in self.sessions for each in session._cursors.doubts)
        every = sorted([*self._faults, *doubts], key=lambda each: each.line or 0)
        more = self._more_faults + len(every[MAX_DIAGNOSTICS:])
        rest = [Diagnostic("more-diagnostics", f"{more} more diagnostics are not listed")] if more else []
        return every[:MAX_DIAGNOSTICS] + rest
