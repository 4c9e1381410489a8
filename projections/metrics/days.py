"""Turns summed by day, agent and model."""

from collections.abc import Callable, Iterable
from typing import Any

from ..document.derived import known_sum
from ..document.types import Data

_KEYS = ("day", "agent", "model", "currency")
# A parent's turn includes these of its subagents.
_OF_ROOTS = ("cost", "seconds", "wait_seconds", "tool_seconds", "model_seconds")
_OF_ALL = ("tool_calls", "tokens", "input_tokens", "output_tokens")
DAY_COLUMNS = [*_KEYS[:3], "sessions", "turns", *_OF_ALL, *_OF_ROOTS[:1], "currency", *_OF_ROOTS[1:]]


def day_rows(turn_rows: Iterable[Data], day_of: Callable[[str], str]) -> list[Data]:
    """`day_of` takes a turn's `started_at`. Turns with no date come last, with no `day`."""
    groups: dict[tuple[Any, ...], list[Data]] = {}
    models: dict[str | None, str | None] = {}
    for row in turn_rows:
        # A subagent that names no model goes with its parent's.
        model = models[row["session_id"]] = row["model"] or models.get(row["parent_session_id"])
        groups.setdefault((row["started_at"] and day_of(row["started_at"]), row["agent"], model), []).append(
            row
        )
    rows = [_summed(key, part) for key, group in groups.items() for part in _by_currency(group)]
    return sorted(rows, key=lambda row: (row["day"] is None, *(row[key] or "" for key in _KEYS)))


def _by_currency(rows: list[Data]) -> Iterable[list[Data]]:
    """Turns with no cost go with the first currency."""
    first = next((row["currency"] for row in rows if row["currency"]), None)
    parts: dict[str | None, list[Data]] = {}
    for row in rows:
        parts.setdefault(row["currency"] or first, []).append(row)
    return parts.values()


def _summed(key: tuple[Any, ...], rows: list[Data]) -> Data:
    roots = [row for row in rows if row["parent_session_id"] is None]
    fields = {
        **dict(zip(_KEYS, key, strict=False)),
        "currency": next((row["currency"] for row in roots if row["currency"]), None),
        "sessions": _sessions(roots),
        "turns": len(roots),
        **{name: known_sum(row[name] for row in rows) for name in _OF_ALL},
        **{name: known_sum(row[name] for row in roots) for name in _OF_ROOTS},
    }
    return {name: fields[name] for name in DAY_COLUMNS}


def _sessions(rows: list[Data]) -> int:
    """Sessions that share an id each have a first turn."""
    begun = [row["session_id"] for row in rows if row["turn"] == 1]
    return len(begun) + len({row["session_id"] for row in rows}.difference(begun))
