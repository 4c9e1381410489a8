"""Context and cost. An agent tells the session's running total, and each turn is charged its own part."""

from collections.abc import Callable

from msgspec.structs import replace

from acp_timeline.events import KEEP, Cost, TurnsLeftOut, UsageUpdate
from acp_timeline.events.internals import copier, maker

from .containers.vector import Vector
from .cursors import Cursors
from .state import Context, Session, Turn
from .turns import latest_place, with_cursors

# What a new session has cost, in any currency.
NOTHING = Cost(0.0, "")
_UNKNOWN = Context(None, None)
_new_context, _new_cost = maker(Context), maker(Cost)
# Some agents tell their usage after every few chunks.
_priced: Callable[[Turn, Context, Cost | None], Turn] = copier(Turn, "context", "cost")
_with_context: Callable[[Session, Context, Vector[Turn], Cursors], Session] = copier(
    Session, "context", "turns", "_cursors"
)


def money(amount: float) -> float:
    """Without the noise that floats leave in a sum or a difference."""
    return round(amount, 10)


def update_usage(session: Session, event: UsageUpdate) -> Session:
    old, place = session.context or _UNKNOWN, latest_place(session)
    cost = event.cost or (None if event.clears_cost else old.cost)
    used, size = (
        old.used if event.used is KEEP else event.used,
        old.size if event.size is KEEP else event.size,
    )
    context = _new_context(used, size, cost)
    turns, cursors = session.turns, session._cursors
    if place is not None:
        turn = turns[place]
        own = _own_cost(turn, cursors, event.cost)
        turns = turns.set(place, _priced(turn, context, own))
        if event.cost and own is None:
            cursors = replace(cursors, unpriced=turn.id)
    if event.cost and event.cost != cursors.spent:
        cursors = replace(cursors, spent=event.cost)
    return _with_context(session, context, turns, cursors)


def _own_cost(turn: Turn, cursors: Cursors, total: Cost | None) -> Cost | None:
    before = cursors.spent
    if total is None:
        return turn.cost
    if before is None or turn.id == cursors.unpriced:  # Nobody knows how much of the total is this turn's.
        return None
    # A total that fell has started anew, as it does when some agents restart.
    goes_on = before.currency == total.currency and before.amount <= total.amount
    so_far = turn.cost.amount if turn.cost and turn.cost.currency == total.currency else 0
    return _new_cost(money(so_far + total.amount - (before.amount if goes_on else 0)), total.currency)


def skip_turns(session: Session, event: TurnsLeftOut) -> Session:
    return with_cursors(session, spent=event.cost)


def total_so_far(session: Session) -> Cost | None:
    """What the next total will be measured from."""
    return session._cursors.spent
