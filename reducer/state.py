"""The timeline: sessions of turns of items."""

from typing import Any, TypeAlias, cast

from attrs import field, frozen

from acp_timeline.events import (
    Access,
    Attachment,
    Command,
    ConfigOption,
    Cost,
    Counting,
    Diagnostic,
    ExtensionUpdate,
    ExtraFields,
    Handshake,
    Json,
    ListedSession,
    Notice,
    PlanContent,
    Request,
    Response,
    RpcError,
)

from .containers.index import Index
from .containers.vector import EMPTY, Vector
from .cursors import Cursors, History, Positions, Retries
from .history.phases import AWAITED, Phase
from .items import Item, Prompt, Supplement, Terminal
from .numbering import Numbering, generation_and_number
from .origin import NOT_SAVED, Agent, Origin, Suspended
from .running_totals import Spending

MAX_DIAGNOSTICS = 1000
WORKING = ("running", "requires_action")


NO_RELOADS: Index[str, str] = Index()
Extension: TypeAlias = ExtensionUpdate | ExtraFields | Request | Response


def chosen(options: tuple[ConfigOption, ...], category: str) -> str | None:
    """The value of the first config option of a category."""
    values = (each.current_value for each in options if each.category == category)
    return next((str(value.value) for value in values if value), None)


@frozen
class Context:
    """Tokens in the context window, and the session's cost so far."""

    used: int | None
    size: int | None
    cost: Cost | None = None


class _Drawn:
    __slots__ = ()

    def _repr_html_(self) -> str:
        """Notebooks look for this method on the object, so this is the reducer's only import of a view."""
        from acp_timeline.projections.views.notebook import draw

        return draw(cast("State | Session | Turn", self))


@frozen
class Turn(_Drawn):
    """A prompt and everything that the agent did for it.

    - `replayed`: the turn is known only from a reload, so it has no times.
    - `cut_off`: the connection was lost while it ran.
    - `undone`: the user went back to before it. Its cost and edits were still real.
    - `inherited`: it is a copy of a turn that another session ran, as in a fork.
    - `parent_turn_id`: for a subagent's turn, the turn of the parent session that it ran for.
    - `conversation`: the key under which the agent stored it, if sessions can share a history.
    """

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
    agent: Agent = Agent()
    parent_turn_id: str | None = None
    cost: Cost | None = None
    cut_off: bool = False
    counting: Counting | None = None
    undone: bool = False
    inherited: bool = False
    file: str | None = None
    conversation: str | None = None
    # How many of the items are blank messages, which no output shows.
    _blanks: int = field(default=0, eq=False, alias="_blanks")

    def __repr__(self) -> str:
        text = self.prompt.text if self.prompt else None
        prompt = "" if text is None else f" prompt={text[:60]!r}{'…' * (len(text) > 60)}"
        end = f"stop_reason={self.stop_reason[:60]!r}" if self.stop_reason else f"ended={self.ended}"
        return f"<Turn {self.id!r}{prompt} items={len(self.items)} {end}>"

    @property
    def supplements(self) -> list[Supplement]:
        """In transcript order, whatever order they arrived in."""
        return sorted(self.recovered.values(), key=lambda each: (each.position, each.evidence_id))


@frozen
class Session(_Drawn):
    id: str
    turns: Vector[Turn] = EMPTY
    loading: bool = False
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
    extensions: Vector[Extension] = EMPTY
    model: str | None = None
    agent: Agent = Agent()
    conversation: str | None = None
    _origin: Origin = field(default=Origin(), eq=False, alias="_origin")
    _spending: Spending = field(default=Spending(), eq=False, alias="_spending")
    _cursors: Cursors = field(default=Cursors(), eq=False, alias="_cursors")
    _positions: Positions = field(default=Positions(), eq=False, alias="_positions")
    _retries: Retries = field(default=Retries(), eq=False, alias="_retries")
    _numbering: Numbering = field(default=Numbering(), eq=False, alias="_numbering")
    _history: History = field(default=History(), eq=False, alias="_history")
    # The ids of the subagents that this session has reported.
    _children: Index[str, bool] = field(default=Index(), eq=False, alias="_children")
    # The latest attempt of each transcript read.
    _attempts: Index[str, int] = field(default=Index(), eq=False, alias="_attempts")
    # Copies of all turns' recovered files and diagnostics, so that readers need not walk the turns.
    _recovered: Index[tuple[str, str], tuple[Attachment, ...]] = field(
        default=Index(), eq=False, alias="_recovered"
    )
    _doubts: Vector[Diagnostic] = field(default=EMPTY, eq=False, alias="_doubts")

    def __repr__(self) -> str:
        title = f" title={self.title[:60]!r}{'…' * (len(self.title) > 60)}" if self.title else ""
        return f"<Session {self.id[:100]!r}{title} turns={len(self.turns)}>"

    @property
    def running_turn(self) -> Turn | None:
        """The turn that takes the agent's updates now."""
        return None if self._cursors.running is None else self.turns[self._cursors.running]

    @property
    def mode(self) -> str | None:
        """The current mode. A config option takes precedence over v1's modes."""
        return chosen(self.config_options, "mode") or self.current_mode_id

    def place_of(self, turn_id: str) -> int | None:
        place = self._numbering.shifted.find(turn_id)
        place = generation_and_number(turn_id)[1] if place is None else place
        return place if 0 <= place < len(self.turns) and self.turns[place].id == turn_id else None

    def turn(self, turn_id: str) -> Turn | None:
        place = self.place_of(turn_id)
        return None if place is None else self.turns[place]


@frozen
class Reload:
    """History that an agent is resending. Its turns are folded into a scratch `state` until it ends."""

    state: "State"
    phase: Phase
    # The session had no turns when the reload began.
    is_first: bool
    # `is_read`: the history comes from `_session/read` or a fork, and begins no generation of turn ids.
    # `is_partial`: the history may have only the newest turns.
    is_read: bool
    is_partial: bool

    def has_turn(self, session_id: str, turn_id: str) -> bool:
        """Whether this is one of the resent turns, which the timeline may show as a preview."""
        resent = self.state.session(session_id)
        return resent is not None and resent.turn(turn_id) is not None

    @property
    def session_id(self) -> str:
        return self.state.sessions[0].id

    @property
    def is_awaited(self) -> bool:
        return self.phase in AWAITED


@frozen
class Lookup:
    """The index that `history.lookup` keeps, and how many turns of each session it covers."""

    keys: Index[Any, tuple[str, ...]] = Index()
    counts: Index[str, int] = Index()
    # The sessions as they were indexed, to find those that have changed since.
    sessions: Vector[Session] = field(default=EMPTY, metadata=NOT_SAVED)


@frozen
class State(_Drawn):
    """Start with `State()`. `activity` and `extensions` hold what belongs to no session."""

    sessions: Vector[Session] = EMPTY
    client: Handshake | None = None
    agent: Handshake | None = None
    activity: Vector[Request | Response] = EMPTY
    extensions: Vector[Extension] = EMPTY
    _faults: Vector[Diagnostic] = field(default=EMPTY, alias="_faults")
    _more_faults: int = field(default=0, alias="_more_faults")
    # Each session's index in `sessions`, and the sessions as they were when the last connection ended.
    _places: Index[str, int] = field(default=Index(), eq=False, alias="_places")
    _at_restart: Vector[Session] = field(default=EMPTY, eq=False, alias="_at_restart", metadata=NOT_SAVED)
    _agent: Agent = field(default=Agent(), eq=False, alias="_agent")
    _origin: Origin = field(default=Origin(), eq=False, alias="_origin")
    _others: Index[int, Suspended] = field(default=Index(), eq=False, alias="_others")
    # The open reloads, by the id of the session that is loaded.
    _reloads: Index[str, Reload] = field(default=Index(), eq=False, alias="_reloads")
    # For each session in a reload, subagents too, the id of the session that is loaded.
    _reloading: Index[str, str] = field(default=NO_RELOADS, eq=False, alias="_reloading")
    _lookup: Lookup = field(default=Lookup(), eq=False, alias="_lookup")
    _listed: tuple[ListedSession, ...] = field(default=(), alias="_listed")

    def __repr__(self) -> str:
        shown, more = ", ".join(map(repr, self.sessions[:3])), len(self.sessions) - 3
        return f"<State sessions=[{shown}{f', and {more} more' if more > 0 else ''}]>"

    def session(self, session_id: str) -> Session | None:
        place = self._places.find(session_id)
        return None if place is None else self.sessions[place]

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """Faults in the traffic, by line. Past the limit, one last diagnostic counts the rest."""
        doubts = (each for session in self.sessions for each in session._doubts)
        every = sorted([*self._faults, *doubts], key=lambda each: each.line or 0)
        more = self._more_faults + len(every[MAX_DIAGNOSTICS:])
        rest = [Diagnostic("more-diagnostics", f"{more} more diagnostics are not listed")] if more else []
        return every[:MAX_DIAGNOSTICS] + rest
