"""The cost or the tokens of several turns, and how many of those turns have no figure.

An inherited turn is left out, since it counts in the session that ran it. An undone turn was paid for, so
it counts.
"""

from collections.abc import Iterable
from typing import Literal

from attrs import evolve, frozen

from acp_timeline.reducer.running_totals import money

from .types import Turn

TokenKind = Literal["total", "input", "output", "cache_read", "cache_write"]


@frozen
class Sum:
    """`value` is None if no turn has a figure. `missing` counts the turns that `value` does not include."""

    value: float | None
    missing: int
    currency: str | None = None

    @property
    def is_short(self) -> bool:
        """True if there is a value, and the real one may be higher. Views show it after `≥`."""
        return self.value is not None and self.missing > 0


def add_up(figures: Iterable[float | None]) -> Sum:
    """Sum the turns' figures, where None means unknown. A sum of integers is an integer."""
    every = list(figures)
    known = [figure for figure in every if figure is not None]
    return Sum(money(sum(known)) if known else None, len(every) - len(known))


def cost_sum(turns: Iterable[Turn]) -> Sum:
    """The sum is in the last currency that was used. A turn in another currency counts as missing."""
    costs = [turn["cost"] for turn in turns if not turn["inherited"]]
    currency = next((cost["currency"] for cost in reversed(costs) if cost), None)
    amounts = (cost["amount"] if cost and cost["currency"] == currency else None for cost in costs)
    return evolve(add_up(amounts), currency=currency)


def token_sum(turns: Iterable[Turn], kind: TokenKind = "total") -> Sum:
    return add_up((turn["tokens"] or {}).get(kind) for turn in turns if not turn["inherited"])
