"""The text table of `stats`: newest first, rounded, with a total, and no wider than the terminal."""

import os
import shutil
from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import pairwise

from rapidfuzz.distance import Prefix
from rich.cells import cell_len, set_cell_size

from acp_timeline.projections.document.sums import add_up
from acp_timeline.projections.document.types import Data
from acp_timeline.projections.safe_text import one_line

# Each table's columns. In a narrow terminal, `*` columns shrink and `?` columns are dropped, the last first.
_LAYOUTS = {
    "session": "started session turns cost time? tokens? calls? agent? model? title* file",
    "turn": "started session turn cost time? ended? tokens? calls? prompt* file",
    "tool": "started session turn status time? permission? name? title* file",
    "file": "started session turn agent? path* file",
    "day": "day agent* turns cost time tokens model? calls? sessions? waiting? tools?",
}
_FIGURES = {
    "turns": "turns",
    "sessions": "sessions",
    "calls": "tool_calls",
    "tokens": "tokens",
    "cost": "cost",
    "time": "seconds",
    "waiting": "wait_seconds",
    "tools": "tool_seconds",
}
_NARROWEST = {"session": 48, "file": 14, "cost": 30}
_SHORTEST_ID, _GAP = 8, "  "


def for_people(by: str, rows: list[Data]) -> list[Data]:
    """Newest first. A subagent's session or turn has no row: its calls and tokens go into its parent's."""
    if by in ("session", "turn"):
        rows = _with_subagents(rows)
    return sorted(rows, key=lambda row: _when(row) or "")[::-1]


def _with_subagents(rows: list[Data]) -> list[Data]:
    by_id = {(row["session_id"], row.get("turn_id")): row for row in rows}
    families: dict[int, list[Data]] = {id(row): [row] for row in rows if row["parent_session_id"] is None}
    for row in rows:
        top = row
        for _ in rows:  # Redacted ids could form a cycle.
            if (parent := by_id.get((top["parent_session_id"], top.get("parent_turn_id")))) is None:
                break
            top = parent
        if top is not row and id(top) in families:
            families[id(top)].append(row)
    return [
        family[0] | {name: _total(name, family) for name in ("tool_calls", "tokens")} | _missing(family[0])
        for family in families.values()
    ]


def _missing(row: Data) -> Data:
    """For a turn's row, the `turns_without_*` fields, which a session's row already has."""
    return {f"turns_without_{name}": row[name] is None for name in ("cost", "tokens") if "turn" in row}


def print_table(by: str, rows: list[Data], session_ids: Iterable[str] = ()) -> None:
    """Ids are shortened to a prefix that is unique among the rows and `session_ids`, as `--session` needs."""
    short = _short_ids({*session_ids, *(row.get("session_id") or "" for row in rows)})
    rows = [row | {"session": short[row.get("session_id") or ""]} for row in rows]
    layout = _LAYOUTS[by].split()
    columns = {name: _column(name.rstrip("?*"), rows, by) for name in layout}
    columns = {name: cells for name, cells in columns.items() if any(cells[1:])}
    widths = _fitted({name: max(map(cell_len, cells)) for name, cells in columns.items()})
    lines = zip(
        *([_padded(name, cell, widths[name]) for cell in columns[name]] for name in widths), strict=True
    )
    for line in lines:
        if text := _GAP.join(line).rstrip():
            print(text)


def _local_time(iso: str) -> str:
    """Empty if the text is not a date, as when an agent sent nonsense or `--redact` masked it."""
    try:
        return datetime.fromisoformat(iso).astimezone().strftime("%Y-%m-%d %H:%M")
    except (ValueError, OverflowError):
        return ""


def _when(row: Data) -> str | None:
    when: str | None = row.get("day") or row.get("started_at") or row.get("updated_at")
    return when


def _column(name: str, rows: list[Data], by: str) -> list[str]:
    """The column's heading, cells and total."""
    has_total = len(rows) > 1 and by != "file"
    if name in _FIGURES:
        total = _figure(name, rows) if has_total and name != "sessions" else ""
        return [name, *(_figure(name, [row]) for row in rows), total]
    is_first = name == ("day" if by == "day" else "session")
    return [name, *map(one_line, _words(name, rows)), "total" if has_total and is_first else ""]


def _words(name: str, rows: list[Data]) -> Iterable[object]:
    if name == "file":
        files = {row["file"] for row in rows}
        folder = os.path.dirname(min(files)[: Prefix.similarity(min(files), max(files))])
        return (row["file"][len(folder) :].lstrip(os.sep) if len(files) > 1 else "" for row in rows)
    return (_WORDS[name](row) or "" if name in _WORDS else row[name] or "" for row in rows)


def _ending(row: Data) -> str | None:
    """How the turn ended, or None for the ordinary `end_turn`."""
    reason: str | None = "undone" if row["undone"] else "error" if row["error"] else row["stop_reason"]
    return None if reason == "end_turn" else reason or ("cut off" if row["cut_off"] else None)


_WORDS: dict[str, Callable[[Data], object]] = {
    "started": lambda row: _local_time(_when(row) or ""),
    "day": lambda row: row["day"] or "no date",
    "ended": _ending,
    "title": lambda row: row["title"] or row.get("prompt"),
    "agent": lambda row: (row["agent"] or "").rpartition("/")[2],
}


def _short_ids(ids: set[str]) -> dict[str, str]:
    lengths = dict.fromkeys(ids, _SHORTEST_ID)
    for pair in pairwise(sorted(ids)):
        for name in pair:
            lengths[name] = max(lengths[name], Prefix.similarity(*pair) + 1)
    return {name: name[:length] for name, length in lengths.items()}


def _figure(name: str, rows: list[Data]) -> str:
    """The formatted sum over `rows`. It starts with `≥` if some turns did not report this figure."""
    if name == "cost":
        currencies = dict.fromkeys(row["currency"] for row in rows if row["cost"] is not None)
        sums = ((_total(name, [row for row in rows if row["currency"] == each]), each) for each in currencies)
        text = " + ".join(_money(amount or 0, currency) for amount, currency in sums)
    elif (total := _total(_FIGURES[name], rows)) is None:
        text = ""
    else:
        text = _duration(total) if _FIGURES[name].endswith("seconds") else _count(total)
    return f"≥{text}" if text and any(row.get(f"turns_without_{name}") for row in rows) else text


def _total(column: str, rows: list[Data]) -> float | None:
    values = (row[column] for row in rows)
    return add_up(sum(each.values()) if isinstance(each, dict) else each for each in values).value


def _money(amount: float, currency: str) -> str:
    digits = f"{amount:,.4f}" if 0 < round(amount, 4) < 0.01 else f"{amount:,.2f}"
    return f"${digits}" if currency == "USD" else f"{digits} {one_line(currency, 8)}"


def _count(number: float) -> str:
    return (
        f"{number / 1e6:.1f}M"
        if number >= 999_500
        else f"{number / 1e3:.0f}k"
        if number >= 1e4
        else f"{number:.0f}"
    )


def _duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def _fitted(widths: dict[str, int]) -> dict[str, int]:
    room = shutil.get_terminal_size((120, 24)).columns
    least = {name: min(width, _NARROWEST.get(name, 18)) for name, width in widths.items()}

    def spare() -> int:
        return room - sum(least.values()) - len(_GAP) * (len(least) - 1)

    for name in reversed([each for each in least if each.endswith("?")]):
        if spare() < 0:
            del least[name]
    for most in (40, room):  # Spare room goes to the `*` column first, but at first only up to 40 cells.
        for name in sorted(least, key=lambda each: not each.endswith("*")):
            least[name] = max(min(widths[name], most, least[name] + spare()), min(least[name], _SHORTEST_ID))
    return least


def _padded(name: str, cell: str, width: int) -> str:
    """A path that is too long is cut at its start, and other text at its end."""
    if cell_len(cell) > width and name in ("file", "path*"):
        return "…" + set_cell_size(cell[::-1], width - 1)[::-1]
    if cell_len(cell) > width:
        return set_cell_size(cell, width - 1) + "…"
    padding = " " * (width - cell_len(cell))
    return padding + cell if name.rstrip("?") in (*_FIGURES, "turn") else cell + padding
