"""Turns summed by day, agent and model."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..document.sums import add_up
from ..document.types import Data

_KEYS = ("day", "agent", "model")
_TIMES = ("seconds", "wait_seconds", "tool_seconds", "model_seconds")
_COUNTS = ("tool_calls", "tokens", "input_tokens", "output_tokens")
_MISSING = ("turns_without_cost", "turns_without_tokens")
DAY_COLUMNS = [*_KEYS, "sessions", "turns", *_COUNTS, "cost", "currency", *_TIMES, *_MISSING]


def day_rows(turn_rows: Iterable[Data], day_of: Callable[[str], str]) -> Iterator[tuple[str, Data]]:
    """Yields each summed row with the file of its group's first turn. `day_of` maps `started_at` to a day."""
    rows, groups = list(turn_rows), dict[tuple[Any, ...], list[Data]]()
    models: dict[tuple[str, str], str | None] = {}
    for row in sorted(rows, key=lambda row: row["parent_session_id"] is not None):
        # A subagent that names no model is counted under its parent's model.
        model = row["model"] or models.get((row["parent_session_id"], row["parent_turn_id"]))
        models[row["session_id"], row["turn_id"]] = model
        day = row["started_at"] and day_of(row["started_at"])
        groups.setdefault((day, row["agent"], model), []).append(row)
    for key, group in groups.items():
        yield from ((group[0]["file"], _summed(key, part)) for part in _by_currency(group))


def day_order(row: Data) -> tuple[object, ...]:
    """Turns with no date come last."""
    return row["day"] is None, *(row[key] or "" for key in (*_KEYS, "currency"))


def _by_currency(rows: list[Data]) -> Iterable[list[Data]]:
    """Splits the rows by currency. Turns with no cost are grouped with the first currency."""
    first = next((row["currency"] for row in rows if row["currency"]), None)
    parts: dict[str | None, list[Data]] = {}
    for row in rows:
        parts.setdefault(row["currency"] or first, []).append(row)
    return parts.values()


def _summed(key: tuple[Any, ...], rows: list[Data]) -> Data:
    """A turn's cost and time include its subagents', but its calls and tokens do not."""
    roots = [row for row in rows if row["parent_session_id"] is None]
    fields = {
        **dict(zip(_KEYS, key, strict=True)),
        "currency": next((row["currency"] for row in roots if row["currency"]), None),
        "sessions": len({row["session_id"] for row in roots}),
        "turns": len(roots),
        **{name: add_up(row[name] for row in rows).value for name in _COUNTS},
        **{name: add_up(row[name] for row in roots).value for name in ("cost", *_TIMES)},
        **{
            f"turns_without_{name}": add_up(row[name] for row in roots).missing for name in ("cost", "tokens")
        },
    }
    return {name: fields[name] for name in DAY_COLUMNS}
