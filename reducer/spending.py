"""Context and cost. An agent tells the session's running total, and each turn is charged its own part."""

from acp_timeline.events import Cost, TurnsLeftOut, UsageUpdate
from acp_timeline.events.internals import changed, maker

from .state import Context, Session
from .turns import change_turn, latest_place, with_cursors

# What a new session has cost, in any currency.
NOTHING = Cost(0.0, "")
_new_context = maker(Context)


def money(amount: float) -> float:
    """Without the noise that floats leave in a sum or a difference."""
    return round(amount, 10)


def update_usage(session: Session, event: UsageUpdate) -> Session:
    cost = session.context.cost if session.context and not event.clears_cost else None
    context, place = _new_context(event.used, event.size, event.cost or cost), latest_place(session)
    turns = (
        session.turns
        if place is None
        else session.turns.set(place, changed(session.turns[place], context=context))
    )
    session = changed(session, context=context, turns=turns)
    return session if event.cost is None else _charged(session, place, event.cost)


def _charged(session: Session, place: int | None, total: Cost) -> Session:
    before, turn = session._cursors.spent, None if place is None else session.turns[place]
    if place is None or turn is None or turn.id == session._cursors.unpriced:
        return with_cursors(session, spent=total)
    if before is None:  # Nobody knows how much of the total is this turn's.
        return with_cursors(change_turn(session, place, cost=None), spent=total, unpriced=turn.id)
    # A total that fell has started anew, as it does when some agents restart.
    goes_on = before.currency == total.currency and before.amount <= total.amount
    so_far = turn.cost.amount if turn.cost and turn.cost.currency == total.currency else 0
    cost = Cost(money(so_far + total.amount - (before.amount if goes_on else 0)), total.currency)
    return with_cursors(change_turn(session, place, cost=cost), spent=total)


def skip_turns(session: Session, event: TurnsLeftOut) -> Session:
    return with_cursors(session, spent=event.cost)
