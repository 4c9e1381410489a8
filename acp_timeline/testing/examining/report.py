"""What a run found, as data and as text."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import frozen

from acp_timeline.projections.safe_text import one_line, printable

from .. import wire
from ..outlines import Outline

LEVELS = ("law", "protocol", "choice")
_MOST_LINES = 24
_SETUP_IDS = ("init", f"new-{wire.SESSION}")


@frozen
class Finding:
    """One fault. `messages` are the adapter's input, and `got` is None if it gave no outline.

    In a finding from a scene, `scene` describes the expected behaviour and `agents` lists who sends it.
    """

    code: str
    level: str
    summary: str
    messages: list[dict[str, Any]]
    expected: Outline
    got: Outline | None
    rule: str | None = None
    scene: str | None = None
    agents: str | None = None
    stderr: str = ""


@frozen
class Growth:
    """The times for `size` repeats and for ten times as many. If `timed_out`, the second is a lower bound."""

    shape: str
    size: int
    seconds: float
    seconds_at_ten_times: float
    too_fast: bool
    timed_out: bool = False


@frozen
class Report:
    """The result of a run. `left_out` is what the adapter never gave, and so was not compared."""

    version: int
    findings: list[Finding]
    left_out: list[str]
    conversations: int
    skipped: int
    growth: list[Growth]

    @property
    def passed(self) -> bool:
        return all(each.level == "choice" for each in self.findings)

    def __str__(self) -> str:
        blocks = [*map(_finding, self.findings), map(_growth, self.growth), self._totals()]
        return printable("\n\n".join(filter(None, map("\n".join, blocks))))

    def _totals(self) -> Iterator[str]:
        if self.left_out:
            yield f"Never given by the adapter, so not compared: {', '.join(self.left_out)}"
        if self.skipped:
            yield f"{self.skipped} conversations were skipped, since the adapter would have failed again."
        counts = Counter(each.level for each in self.findings)
        totals = ", ".join(f"{counts[level]} {level}" for level in LEVELS)
        failing = ", ".join(each.code for each in self.findings if each.level != "choice")
        verdict = f"Failed: {failing}" if failing else "Passed."
        yield f"{totals} in {self.conversations} conversations of ACP v{self.version}. {verdict}"


def _finding(finding: Finding) -> Iterator[str]:
    yield f"{finding.level} {finding.code}: {finding.summary}"
    rows: dict[str, Sequence[str | None]] = {
        "scene": [finding.scene],
        "rule": [finding.rule],
        "sent by": [finding.agents],
        # There are many choices, and the scene's description is enough to understand one.
        "traffic": [] if finding.level == "choice" and finding.scene else _traffic(finding.messages),
        "expected": _outline(finding.expected) if finding.got is not None else [],
        "got": _outline(finding.got) if finding.got is not None else [],
        "stderr": finding.stderr.splitlines(),
    }
    for label, lines in rows.items():
        shown = [line for line in lines if line]
        if len(shown) > _MOST_LINES:
            shown[_MOST_LINES // 2 : -_MOST_LINES // 2] = [f"… {len(shown) - _MOST_LINES} more"]
        if shown:
            yield f"  {label:9}" + textwrap.indent("\n".join(shown), " " * 11)[11:]


def _traffic(lines: list[dict[str, Any]]) -> list[str]:
    """One line for each message after the set-up."""
    shown: list[str] = []
    for line in lines:
        message = line["msg"]
        if not shown and message.get("id") in _SETUP_IDS:
            continue
        fields = dict(message.get("params") or message.get("result") or message.get("error") or {})
        session = fields.pop("sessionId", wire.SESSION)
        fields = dict(fields["update"]) if message.get("method") == "session/update" else fields
        name = fields.pop("sessionUpdate", None) or message.get("method", "response")
        place = "" if session == wire.SESSION else f"in {session}: "
        shown.append(f"{line['dir']:7}{place}{name} {one_line(_json(fields), 160)}")
    return shown


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _outline(outline: Outline) -> list[str]:
    """One line for each turn."""
    lines = []
    for session, turns in outline.items():
        for number, turn in enumerate(turns, 1):
            words = [
                *_fields(turn, "prompt"),
                *map(_item, turn.get("items", [])),
                *_fields(turn, "plan", "files", "stop_reason"),
            ]
            lines.append(f"{session} turn {number}: {', '.join(words) or 'empty'}")
    return lines or ["nothing"]


def _fields(holder: dict[str, Any], *keys: str) -> list[str]:
    return [f"{key} {_json(holder[key])}" for key in keys if holder.get(key)]


def _item(item: dict[str, Any]) -> str:
    if item.get("kind") == "tool":
        facts = _fields(item, "title", "status", "output", "parent")
        return f"tool {item.get('tool_call_id') or ''}({', '.join(facts)})"
    return " ".join([f"{item.get('kind')} {_json(item.get('text'))}", *_fields(item, "parent")])


def _growth(row: Growth) -> str:
    over = "over " if row.timed_out else ""
    times = f"{over}{row.seconds_at_ten_times / row.seconds:.0f} times the cost"
    verdict = ": it grows faster than its input" if row.too_fast else ""
    return (
        f"growth, {row.shape}: {row.size:,} take {row.seconds:.3f} s, and {row.size * 10:,} take "
        f"{over}{row.seconds_at_ten_times:.3f} s, {times}{verdict}"
    )
