"""Decides what a turn's `usage` counts, and records the turn's own tokens in `Turn.counting`.

A dialect may know what it counts. Otherwise `usage` is taken as the turn's, until one of two signs shows
that it is a running total: the counts rise over five turns, or a turn of one request raises them by the size
of the context. The earlier turns are then corrected.
"""

from msgspec.structs import replace

from acp_timeline.events import Cost, Counting, Json, RequestCounted
from acp_timeline.events.content import UsageScope
from acp_timeline.events.copying import changed
from acp_timeline.events.json_values import as_count, dig

from .items import Compaction, Message, Plan, Subagent, Task, ToolCall
from .placing import current_place
from .running_totals import measure, money, rise
from .state import Session, Turn
from .turns import change_turn, latest_place

_KEYS = tuple(f"{name}Tokens" for name in "total input output cachedRead cachedWrite thought".split())
_RISING_TURNS = 5
# How far one request may be from the size of the context. Some agents only estimate that size.
_ROUGHLY, _CLOSELY = 0.25, 0.02


def counts_in(usage: Json | None) -> dict[str, int]:
    """The valid token counts of a `usage`, by ACP's keys."""
    fields = usage and usage.value
    return {key: count for key in _KEYS if (count := as_count(dig(fields, key))) is not None}


def most_requests(turn: Turn) -> int:
    """An upper limit on the turn's requests to the model: one, plus those that its items can cause."""
    count = 1
    for item in turn.items:
        if isinstance(item, ToolCall):
            count += 1 + (item.subagent_type is not None)
        elif isinstance(item, Message):
            count += item.role == "user"
        else:
            count += isinstance(item, Plan | Compaction | Subagent | Task)
    return count


def is_one_request(usage: Json | None, turn: Turn, tolerance: float = _ROUGHLY) -> bool:
    """Whether `usage` is about the size of the turn's context, with or without the model's output."""
    counts, used = counts_in(usage), turn.context.used if turn.context else None
    if not counts or used is None:
        return False
    output = counts.get("outputTokens", 0)
    total = counts.get("totalTokens", counts.get("inputTokens", 0) + output)
    return total - output <= used * (1 + tolerance) and total >= used * (1 - tolerance)


def count_turn(session: Session, place: int, counting: Counting | None) -> Session:
    """The turn at `place` has ended. `counting` is what the dialects know about its `usage`."""
    turn = session.turns[place]
    if turn.counting and turn.counting.scope == "requests":
        return session
    if counting is None:
        is_open = turn.usage and session._spending.is_running_total is not False
        return _look_for_signs(session, place) if is_open else session
    if counting.scope in ("running total", "total since opening"):
        return take_total(session, place, turn.usage, counting.scope)
    return _with_counting(session, place, counting)


def count_request(session: Session, event: RequestCounted) -> Session:
    place = current_place(session, event.parent_tool_call_id)
    place = latest_place(session) if place is None else place
    return session if place is None else add_counts(session, place, Json.of(counts_in(event.usage)))


def add_counts(session: Session, place: int, counts: Json) -> Session:
    """Add one part of a turn's tokens to the parts that were reported before."""
    known = session.turns[place].counting
    sums = known.better.value if known and known.better else {}
    sums |= {key: money(sums.get(key, 0) + number) for key, number in counts.value.items()}
    return _with_counting(session, place, Counting("requests", Json.of(sums)))


def _with_counting(session: Session, place: int, counting: Counting) -> Session:
    dollars = dig(counting.better, "costUsd")
    cost = Cost(dollars, "USD") if type(dollars) in (int, float) else session.turns[place].cost
    return change_turn(session, place, counting=counting, cost=cost)


def take_total(session: Session, place: int | None, usage: Json | None, scope: UsageScope) -> Session:
    """Record a `usage` that is known to be a running total, and derive the turns' own tokens from it."""
    session = _correct_earlier_turns(session, scope)
    counts = counts_in(usage)
    if not counts or (scope == "total since opening" and not any(counts.values())):
        return session
    session, figures = _measure(session, place, Json.of(counts), counts_apart=scope == "total since opening")
    for each, figure in figures.items():
        session = change_turn(session, each, counting=Counting(scope, figure))
    return session


def _measure(
    session: Session, place: int | None, total: Json, *, counts_apart: bool
) -> tuple[Session, dict[int, Json | None]]:
    before = session._spending.tokens
    meter, figures = measure(before, session, place, total, counts_apart=counts_apart)
    if place == 0 and figures[0] is None and before.connection is None:
        # The recording lacks the session's start. If this turn alone can explain the total, use the total.
        turn = session.turns[0]
        limit = most_requests(turn) * ((turn.context and turn.context.used) or 0)
        figures[0] = total if 0 < total.value.get("totalTokens", 0) <= limit else None
    return changed(session, _spending=replace(session._spending, tokens=meter)), figures


def _look_for_signs(session: Session, place: int) -> Session:
    turn, spending = session.turns[place], session._spending
    if not any((counts := counts_in(turn.usage)).values()):  # Some agents send zeros after a cancel.
        return session
    if spending.tokens.connection != session._origin.connection:  # Another process may count differently.
        session = changed(session, _spending=replace(spending, tokens=replace(spending.tokens, latest=None)))
    total, previous = Json.of(counts), session._spending.tokens.latest
    session, figures = _measure(session, place, total, counts_apart=False)
    figure, has_fallen = figures[place], previous is not None and rise(previous, total) is None
    if spending.is_running_total:
        session = change_turn(session, place, counting=Counting("running total", figure))
        return _withdraw_figures(session) if has_fallen else session
    is_later = bool(previous and previous.value)
    if has_fallen or (is_later and is_one_request(total, turn, _CLOSELY)):
        return changed(session, _spending=replace(session._spending, is_running_total=False, undecided=()))
    undecided = (*spending.undecided, (turn.id, figure))
    rises = sum(bool(dig(each, "outputTokens")) for _, each in undecided[1:])
    keeps_rising = len(undecided) >= _RISING_TURNS and 2 * rises > len(undecided)
    adds_one_request = most_requests(turn) == 1 and is_one_request(figure, turn)
    # If this many turns show no sign of a running total, each `usage` counts only its own turn.
    verdict = False if len(undecided) >= 4 * _RISING_TURNS else None
    session = changed(
        session, _spending=replace(session._spending, undecided=undecided, is_running_total=verdict)
    )
    if keeps_rising or (adds_one_request and not is_one_request(total, turn)):
        return _correct_earlier_turns(session, "running total")
    return session


def _correct_earlier_turns(session: Session, scope: UsageScope) -> Session:
    spending = session._spending
    if spending.is_running_total:
        return session
    for turn_id, figure in spending.undecided:
        if (place := session.place_of(turn_id)) is not None:
            session = change_turn(session, place, counting=Counting(scope, figure))
    return changed(session, _spending=replace(spending, is_running_total=True, undecided=()))


def _withdraw_figures(session: Session) -> Session:
    """Clear the turns' tokens, because a supposed running total fell and so may not be one after all."""
    for place, turn in enumerate(session.turns):
        if turn.counting and turn.counting.scope == "running total" and turn.counting.better:
            session = change_turn(session, place, counting=Counting("running total"))
    return changed(session, _spending=replace(session._spending, is_running_total=None))
