"""The facts in the heading of a session or turn: time, agent, model and cost. Unknown ones are left out."""

from collections.abc import Iterable
from datetime import datetime
from typing import TypeVar

from ..document.derived import date_of
from ..document.sums import Sum, cost_sum, token_sum
from ..document.types import Cost, Session, Turn
from . import phrases

T = TypeVar("T")
_DATE, _TIME = "%Y-%m-%d %H:%M UTC", "%H:%M UTC"


def of_session(session: Session) -> list[str]:
    """The facts for a session's heading. The date, agent and model come from the first turn that has each."""
    turns = session["turns"]
    began = _first(map(_start, turns))
    return _known(
        session["id"] not in phrases.session_title(session) and session["id"],
        began.strftime(_DATE) if began else None,
        _first(map(_agent, turns)) or _agent(session),
        _first(turn["model"] for turn in turns) or session["model"],
        phrases.count(len(turns), "turn"),
        session["cwd"],
        session["parent_id"] and f"subagent of {session['parent_id']}",
        session["forked_from"] and f"forked from {session['forked_from']}",
        total_cost(cost_sum(turns)),
        total_tokens(token_sum(turns)),
        session["loading"] and phrases.CUT_LOAD,
    )


def of_turn(turn: Turn, before: Turn | None) -> list[str]:
    return [*start(turn, before), *outcome(turn, before)]


def start(turn: Turn, before: Turn | None) -> list[str]:
    """The turn's start time, with the date unless the previous turn began on the same day."""
    began, earlier = _start(turn), before and _start(before)
    if began is None:
        return []
    return [began.strftime(_TIME if earlier and earlier.date() == began.date() else _DATE)]


def outcome(turn: Turn, before: Turn | None) -> list[str]:
    """The facts that are only final at a turn's end. An agent may name its model only after using it."""
    return _known(
        phrases.seconds(turn["duration"]),
        price(turn["cost"]),
        _agent(turn) != (before and _agent(before)) and _agent(turn),
        turn["model"] != (before and before["model"]) and turn["model"],
    )


def _start(turn: Turn) -> datetime | None:
    return date_of(turn["started_at"])


def _agent(holder: Session | Turn) -> str | None:
    return holder["agent"] and " ".join(_known(holder["agent"], holder["agent_version"]))


def total_cost(total: Sum) -> str | None:
    text = price(Cost(amount=total.value or 0, currency=total.currency or ""))
    return text and _at_least(total, text)


def total_tokens(total: Sum) -> str | None:
    return _at_least(total, f"{total.value:,} tokens") if total.value else None


def _at_least(total: Sum, text: str) -> str:
    return f"≥ {text}" if total.is_short else text


def price(cost: Cost | None) -> str | None:
    if not cost or not cost["amount"]:
        return None
    return f"{phrases.decimal(round(cost['amount'], 4) or cost['amount'])} {cost['currency']}"


def _first(values: Iterable[T | None]) -> T | None:
    return next(filter(None, values), None)


def _known(*facts: str | bool | None) -> list[str]:
    return [fact for fact in facts if fact and isinstance(fact, str)]
