"""Context size, each turn's cost, and how opening, exiting and reloading affect the running totals."""

from collections.abc import Callable, Collection

from msgspec.structs import replace

from acp_timeline.events import KEEP, Cost, Counting, Json, SessionOpened, TurnsLeftOut, UsageUpdate
from acp_timeline.events.copying import changed, copier, maker

from .containers.vector import Vector
from .running_totals import (
    ZERO,
    Meter,
    Spending,
    after_exit,
    before_reload,
    forgotten,
    measure,
    money,
    rise,
    set_total,
)
from .state import Context, Session, Turn
from .token_counts import counts_in, take_total
from .turns import change_turn, latest_place

_UNKNOWN = Context(None, None)
# Some agents report their usage after every few chunks.
_new_context = maker(Context)
_turn_with_context: Callable[[Turn, Context], Turn] = copier(Turn, "context")
_with_context: Callable[[Session, Context, Vector[Turn]], Session] = copier(Session, "context", "turns")


def update_usage(session: Session, event: UsageUpdate) -> Session:
    if event.parent_tool_call_id is not None:  # A subagent has a context and totals of its own.
        return session
    old, turns = session.context or _UNKNOWN, session.turns
    place = None if session.loading else latest_place(session)
    context = _new_context(
        old.used if event.used is KEEP else event.used,
        old.size if event.size is KEEP else event.size,
        event.cost or (None if event.clears_cost else old.cost),
    )
    if place is not None:
        turns = turns.set(place, _turn_with_context(turns[place], context))
    session = _with_context(session, context, turns)
    if event.tokens:
        session = take_total(session, place, event.tokens, "running total")
    if event.cost is None:
        return session
    meter, costs = measure(
        session._spending.cost, session, place, _as_total(event.cost), counts_apart=event.counts_apart
    )
    for each, figure in costs.items():
        cost = Cost(figure.value[event.cost.currency], event.cost.currency) if figure else None
        session = change_turn(session, each, cost=cost)
    return changed(session, _spending=replace(session._spending, cost=meter))


def _as_total(cost: Cost) -> Json:
    return Json.of({cost.currency: cost.amount})


def start_at_zero(session: Session) -> Session:
    """The session begins here, so it has spent nothing."""
    zero = set_total(Meter(), session, None, ZERO)
    return changed(session, _spending=replace(session._spending, cost=zero, tokens=zero))


def note_opening(session: Session, event: SessionOpened) -> Session:
    """After a load, a resume or a fork, record the starting totals for an agent with a total per process."""
    cost, tokens, connection = session._spending.cost, session._spending.tokens, session._origin.connection
    if event.forked_from is not None and cost.latest is None:
        # Some agents give a fork its parent's total, so the shared total stays unknown.
        cost = replace(set_total(cost, session, None, ZERO), latest=None)
    elif cost.by_connection.find(connection) is None:
        cost = replace(cost, by_connection=cost.by_connection.set(connection, cost.saved))
    if tokens.is_in_turn or tokens.connection != connection:  # The agent sent no total with this opening.
        tokens = replace(set_total(tokens, session, None, ZERO), latest=None)
    return changed(session, _spending=replace(session._spending, cost=cost, tokens=tokens))


def note_exit(session: Session, exit_code: int | None) -> Session:
    """The agent's process is gone. `exit_code` is None if the recording does not say how it ended."""
    spending, connection = session._spending, session._origin.connection
    cost = after_exit(spending.cost, connection, is_clean=exit_code == 0)
    tokens = after_exit(spending.tokens, connection, is_clean=False)
    return changed(session, _spending=replace(spending, cost=cost, tokens=tokens))


def note_reload(session: Session) -> Session:
    return _with_meters(session, lambda meter: before_reload(meter, session))


def note_unseen_end(session: Session, turn: Turn) -> Session:
    """A reload has ended `turn`, so a total that came during that turn lacks the rest of its work."""
    return _with_meters(
        session, lambda meter: forgotten(meter) if meter.is_in_turn and meter.turn_id == turn.id else meter
    )


def _with_meters(session: Session, change: Callable[[Meter], Meter]) -> Session:
    old = session._spending
    return changed(session, _spending=replace(old, cost=change(old.cost), tokens=change(old.tokens)))


def note_new_turns(session: Session, places: Collection[int], *, began_at_zero: bool) -> Session:
    """A reload added turns at `places`. Clear the figures of the next live turn, which included them.

    Turns added at the end need nothing: the next total detects them. Turns added at the start are older
    than the first total, unless the session began at zero in the recording.
    """
    turns, added = session.turns, set(places)
    for first in places:
        if (first == 0 and not began_at_zero) or first - 1 in added:
            continue
        has_gap = False
        for place in range(first, len(turns)):
            turn = turns[place]
            if turn.replayed:
                has_gap = has_gap or bool(turn.items)
            elif turn.items or turn.cost:
                session = _without_rises(session, place) if has_gap else session
                break
    return session


def _without_rises(session: Session, place: int) -> Session:
    """Empty the turn's figures that came from a running total."""
    turn = session.turns[place]
    if turn.cost and turn.context and turn.context.cost:
        session = change_turn(session, place, cost=None)
    if turn.counting and turn.counting.scope == "running total":
        session = change_turn(session, place, counting=Counting("running total"))
    return session


def skip_turns(session: Session, event: TurnsLeftOut) -> Session:
    spending, place = session._spending, latest_place(session)
    cost = set_total(spending.cost, session, place, _as_total(event.cost) if event.cost else None)
    counts = counts_in(event.tokens)
    tokens = set_total(spending.tokens, session, place, Json.of(counts) if counts else None)
    return changed(session, _spending=Spending(cost, tokens, is_running_total=event.tokens is not None))


def totals_before(turn: Turn) -> tuple[Cost | None, Json | None]:
    """The totals at the turn's start. A `TurnsLeftOut` with these lets the turn keep its cost and tokens."""
    total = turn.context.cost if turn.context else None
    cost = Cost(money(total.amount - turn.cost.amount), total.currency) if total and turn.cost else None
    if not (turn.counting and turn.counting.scope in ("running total", "total since opening")):
        return cost, None
    own = turn.counting.better
    return cost, (own and turn.usage and rise(own, Json.of(counts_in(turn.usage)))) or Json("{}")
