"""The phrases that the readable views share."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from acp_timeline.events.internals import dig, dig_text

from ..document.references import label
from ..document.types import Block, File, Logged, Notice, Plan, Session, Turn

NO_TURNS = "The recording holds no turns."
CUT_LOAD = "the recording ends during a load"
STATUS_MARKS = {"completed": "✓", "failed": "✗", "cancelled": "⊘", "refused": "⊘", "unfinished": "?"}
TROUBLES = ("failed", "refused", "cancelled")
_ENTRY_MARKS = {"completed": "[x]", "in_progress": "[~]", "cancelled": "[-]"}
_STOPS = {
    "cancelled": "Cancelled",
    "error": "Ended with an error",
    "refusal": "Refused by the agent",
    "max_tokens": "Stopped at the token limit",
    "max_turn_requests": "Stopped at the request limit",
}
_STOP_TROUBLES = {"error": "failed", "refusal": "refused", "cancelled": "cancelled"}
_ORIGINS = {"acp": "sent by the agent", "image-generation": "generated, recovered from the transcript"}


class Failure(NamedTuple):
    """A request that got an error. `path` is set where it asked for a file."""

    line: int
    text: str
    path: str | None
    turn_id: str | None


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def decimal(number: float) -> str:
    return f"{number:.6f}".rstrip("0").rstrip(".")


def seconds(duration: float | None) -> str:
    return "" if duration is None else f"{duration:.1f} s" if duration >= 1 else f"{duration * 1000:.0f} ms"


def session_title(session: Session) -> str:
    return session["title"] or (f"Session {session['id']}" if session["id"] else "Session")


def session_facts(session: Session) -> list[str]:
    cost = session["context"].get("cost") if session["context"] else None
    facts = [
        session["title"] and session["id"],
        count(len(session["turns"]), "turn"),
        session["cwd"],
        session["parent_id"] and f"subagent of {session['parent_id']}",
        f"{decimal(cost['amount'])} {cost['currency']}" if cost and cost["amount"] else None,
        CUT_LOAD if session["loading"] else None,
    ]
    return [fact for fact in facts if fact]


def notice_text(notice: Notice) -> str:
    return ": ".join(filter(None, (notice["severity"], notice["title"], notice.get("description"))))


def failures(activity: Iterable[Logged]) -> Iterator[Failure]:
    for call in activity:
        if "error" in call:
            method = call.get("method", "a request")
            path = dig_text(call, "request", "params", "path") or "" if method.startswith("fs/") else None
            text = f"{method} {path}" if path else method
            yield Failure(
                call.get("line", 0), f"{text} failed: {call['error']['message']}", path, call.get("turn_id")
            )


def doubts(turn: Turn) -> list[str]:
    return [f"line {each['line']}: {each['message']}" for each in turn["diagnostics"]]


def ending(turn: Turn) -> str:
    """How the turn ended, unless it simply did."""
    if error := turn["error"]:
        data = error.get("data")
        detail = data if isinstance(data, str) else dig_text(data, "details") or dig_text(data, "message")
        more = "" if not detail else f"\n{detail}" if "\n" in detail else f" ({detail})"
        return f"{'Cancelled. ' if turn['cancelled'] else ''}Error: {error['message']}{more}"
    reason = turn["stop_reason"]
    if reason is None or reason == "end_turn":
        return "Cancel requested" if turn["cancelled"] else ""
    stop = _STOPS.get(reason, f"Stopped: {reason}")
    return f"Cancel requested. {stop}" if turn["cancelled"] and reason != "cancelled" else stop


def ending_troubles(turn: Turn) -> set[str]:
    found = {
        "failed" if turn["error"] else None,
        "cancelled" if turn["cancelled"] else None,
        _STOP_TROUBLES.get(turn["stop_reason"] or ""),
    }
    return set(filter(None, found))


def other_blocks(blocks: Iterable[Block]) -> list[Block]:
    """What a prompt or message holds besides text."""
    return [block for block in blocks if block["type"] != "text" and not block.get("hidden")]


def block_uri(block: Block) -> str | None:
    return dig_text(block, "uri") or dig_text(block, "resource", "uri")


def embedded_text(block: Block) -> str:
    return dig_text(block, "resource", "text") or ""


def describe_block(block: Block) -> str:
    if uri := block_uri(block):
        return f"{label(uri, block.get('name'))} ({uri})"
    mime_type = block.get("mime_type") or dig(block, "resource", "mime_type")
    return f"{block['type']} ({mime_type})" if mime_type else block["type"]


def file_facts(file: File) -> list[str]:
    access = {"available": "available", "unavailable": f"unavailable: {file['reason']}"}.get(file["access"])
    facts = [
        _ORIGINS.get(file["source"], "recovered from the transcript"),
        file["mime_type"],
        None if file["size"] is None else f"{file['size']:,} bytes",
        f"not embedded: {file['left_out']}" if "left_out" in file else access,
    ]
    return [fact for fact in facts if fact]


def plan_lines(plan: Plan) -> list[str]:
    entries = [f"{_ENTRY_MARKS.get(entry['status'], '[ ]')} {entry['content']}" for entry in plan["entries"]]
    return entries or str(plan.get("content") or dig_text(plan, "extra", "uri") or "").splitlines()
