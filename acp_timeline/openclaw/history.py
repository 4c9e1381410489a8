"""One session's transcript records, in the same form for each of OpenClaw's storage formats."""

from typing import Any

from attrs import frozen

from acp_timeline.events.json_values import dig_text, parse_json


@frozen
class History:
    """One session's records. If `window` is true, older messages may be missing."""

    records: list[Any]
    window: bool = False
    warnings: tuple[str, ...] = ()

    def newest(self, limit: int | None) -> "History":
        places = [place for place, record in enumerate(self.records) if is_message(record)]
        if limit is None or len(places) <= limit:
            return self
        start = places[-limit]
        # The session header is dropped, but keep its `cwd`, which is needed to resolve relative paths.
        headers = [each for each in self.records[:start] if dig_text(each, "type") == "session"]
        opening = [{"type": "window", "cwd": each.get("cwd")} for each in headers[-1:]]
        return History(opening + self.records[start:], True, self.warnings)


def is_message(record: Any) -> bool:
    return dig_text(record, "role") is not None or dig_text(record, "message", "role") is not None


def parsed(text: str) -> Any:
    try:
        return parse_json(text)
    except (ValueError, RecursionError):
        return None


def history_of(rows: list[tuple[str, Any]]) -> History:
    """Replaces each unreadable row with a marker, since it may have been a prompt."""
    lost = [where for where, record in rows if record is None]
    records = [{"type": "unreadable"} if record is None else record for _, record in rows]
    warning = (
        f"{lost[0]} is unreadable ({len(lost)} in all); files up to the next prompt are skipped"
        if lost
        else None
    )
    return History(records, warnings=(warning,) if warning else ())
