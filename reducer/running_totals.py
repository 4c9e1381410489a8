"""Turns an agent's running total, of cost or of tokens, into a figure for each turn.

If the total is 0.50 when a turn starts and 0.75 when it ends, the turn cost 0.25. A turn gets no figure if
the total at its start is unknown, or if the total falls while it runs. The total is unknown:

- in a recording that starts in mid-session;
- after a turn that did some work and got no total, which includes another client's turn;
- after a turn that was cut off;
- for turns that ran at once in two windows and share a total;
- for an agent that keeps a separate total in each process, unless the last process exited cleanly.

A total is a JSON object of numbers: `{"USD": 0.75}`, or `{"inputTokens": 900, "outputTokens": 7}`.
"""

from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from acp_timeline.events import Json
from acp_timeline.events.framing.stamps import EARLIEST_DATE

from .containers.index import Index

if TYPE_CHECKING:
    from .state import Session

ZERO = Json("{}")


class Meter(Struct, frozen=True, gc=False):
    """The state of one running total of a session. A total is None if it is unknown."""

    # The latest total, and the connection that reported it (None once that connection has closed).
    latest: Json | None = None
    connection: int | None = None
    # The latest turn when `latest` was reported, and the total at that turn's start. If `is_in_turn` is
    # false, the total was reported after that turn was over.
    turn_id: str | None = None
    start: Json | None = None
    is_in_turn: bool = False
    # Another reload was requested after `latest` was reported, so `latest` may lack that reload's turns.
    is_before_reload: bool = False
    # For an agent with a total per process: each connection's total, and the total a new process starts at.
    by_connection: Index[int, Json] = Index()
    saved: Json | None = None
    had_two_windows: bool = False
    # Two connections reported inconsistent totals, so the agent seems to keep a total per process.
    seems_apart: bool = False
    # The last turn measured from another connection's total. Its figure is wrong if totals are per process.
    borrower_id: str | None = None


class Spending(Struct, frozen=True, gc=False):
    """A session's meters, and the evidence on whether the agent's `usage` is a running total."""

    cost: Meter = Meter()
    tokens: Meter = Meter()
    is_running_total: bool | None = None
    # While `is_running_total` is None: recent turn ids, each with the tokens that a running total implies.
    undecided: tuple[tuple[str, Json | None], ...] = ()


def money(amount: float) -> float:
    """Round away the noise that floats leave in a sum or a difference."""
    return round(amount, 10)


def rise(start: Json | None, end: Json) -> Json | None:
    """`end` minus `start`, or None if `start` is unknown or any of its numbers has fallen."""
    if start is None:
        return None
    before, after = start.value, end.value
    if any(after.get(key, 0) < number for key, number in before.items()):
        return None
    return Json.of({key: money(number - before.get(key, 0)) for key, number in after.items()})


def measure(
    meter: Meter, session: "Session", place: int | None, total: Json, *, counts_apart: bool = False
) -> tuple[Meter, dict[int, Json | None]]:
    """Record a total reported in the turn at `place`. Return the meter and the changed figures by place."""
    if place is None:
        return set_total(meter, session, None, total), {}
    turn, connection = session.turns[place], session._origin.connection
    is_same_turn = meter.is_in_turn and meter.turn_id == turn.id
    figures: dict[int, Json | None] = {}
    if not (counts_apart or meter.seems_apart) and (other := _ran_at_once(meter, session, place)) is not None:
        # Each total includes an unknown share of the other turn. Keep the higher total, which is later.
        figures = {other: None, place: None}
        if rise(meter.latest, total) is None:
            return replace(meter, by_connection=meter.by_connection.set(connection, total)), figures
        return replace(set_total(meter, session, place, total), start=None), figures
    if not is_same_turn and _missed_work(meter, session, place):
        meter = forgotten(meter)
    own = meter.by_connection.find(connection)
    if meter.connection != connection and not (counts_apart or meter.seems_apart):
        if _contradicts(meter, total, has_worked=bool(turn.items)):
            borrower = session.place_of(meter.borrower_id or "")
            if borrower is not None and own not in (None, meter.latest):
                figures[borrower] = None
            meter = replace(meter, seems_apart=True)
        else:
            meter = replace(meter, borrower_id=turn.id)
    previous = own if counts_apart or meter.seems_apart else meter.latest
    step = rise(previous, total)
    start = None if step is None else meter.start if is_same_turn else previous
    figures[place] = step if start is previous else rise(start, total)
    return replace(set_total(meter, session, place, total), start=start), figures


def set_total(meter: Meter, session: "Session", place: int | None, total: Json | None) -> Meter:
    """Measure from `total` from now on. `place` is that of the current turn, if there is one."""
    connection = session._origin.connection
    return replace(
        meter,
        latest=total,
        connection=connection,
        turn_id=session.turns[-1 if place is None else place].id if session.turns else None,
        start=total,
        is_in_turn=place is not None,
        is_before_reload=False,
        by_connection=meter.by_connection.set(connection, total),
        saved=None,
        had_two_windows=meter.had_two_windows or meter.connection not in (None, connection),
    )


def after_exit(meter: Meter, connection: int, *, is_clean: bool) -> Meter:
    """Update the meter when the agent's process exits.

    After a clean exit, the next process resumes from this total. If two windows were open, it could
    resume from the total of either, so its starting total is unknown.
    """
    own = meter.by_connection.find(connection)
    if own is not None:
        meter = replace(meter, by_connection=meter.by_connection.set(connection, None))
    if meter.connection != connection:
        return meter
    is_kept = is_clean and not (meter.had_two_windows or meter.seems_apart)
    return replace(meter, connection=None, saved=own if is_kept else None, had_two_windows=False)


def before_reload(meter: Meter, session: "Session") -> Meter:
    """Note that a total from an earlier load includes the turns so far, but none that this reload adds."""
    if meter.is_in_turn or not session.turns:
        return meter
    last = meter.turn_id if _missed_work(meter, session, len(session.turns)) else session.turns[-1].id
    return replace(meter, turn_id=last, is_before_reload=True)


def forgotten(meter: Meter) -> Meter:
    return replace(meter, latest=None, by_connection=Index())


def _ran_at_once(meter: Meter, session: "Session", place: int) -> int | None:
    """The place of the turn that reported the latest total, if it overlapped this one in another window."""
    last = session.place_of(meter.turn_id or "") if meter.is_in_turn else None
    if last is None or last == place or meter.connection == session._origin.connection:
        return None
    ended, started = session.turns[last].ended_at, session.turns[place].started_at
    return last if ended and started and EARLIEST_DATE <= started < ended else None


def _missed_work(meter: Meter, session: "Session", place: int) -> bool:
    """Whether the agent worked between the latest total and the start of the turn at `place`."""
    last = -1 if meter.turn_id is None else session.place_of(meter.turn_id)
    if last is None or last >= place or (meter.is_in_turn and session.turns[last].cut_off):
        return True
    # A total that comes with a load includes the turns of that load. A new session's zero does not.
    is_from_opening = not meter.is_in_turn and meter.connection == session._origin.connection
    has_history = is_from_opening and meter.latest != ZERO and not meter.is_before_reload
    between = (session.turns[each] for each in range(last + 1, place))
    return any(turn.items and not (turn.replayed and has_history) for turn in between)


def _contradicts(meter: Meter, total: Json, *, has_worked: bool) -> bool:
    """Whether `total` is inconsistent with the latest total, which another connection reported."""
    if meter.latest is None:
        return False
    stands_still = total == meter.latest and any(total.value.values()) and meter.connection is not None
    return rise(meter.latest, total) is None or (stands_still and has_worked)
