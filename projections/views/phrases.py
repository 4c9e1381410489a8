"""The wording that the text view, Markdown and the page share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from acp_timeline.events.json_values import dig, dig_text

from ..document.errors import error_cause
from ..document.references import label
from ..document.types import Block, Diagnostic, Error, File, Logged, Notice, Plan, Session, Turn
from ..safe_text import one_line
from .names import short_id

NO_TURNS = "The recording holds no turns."
NO_REPORT = "It ended without a report."
CUT_LOAD = "the recording ends during a load"
STATUS_MARKS = {"completed": "✓", "failed": "✗", "cancelled": "⊘", "refused": "⊘", "unfinished": "?"}
TROUBLES = ("failed", "refused", "cancelled")
_FOLD_CHARACTERS = 100  # The length that counts as one line when a long text is folded.
_METHOD_NOT_FOUND = -32601
_UNENDED = {
    "cut off": "Cut off: the connection was lost during this turn",
    "unfinished": "Unfinished: cut off here, or still running",
}
_SET_ASIDE = {"undone": "undone by a rewind", "inherited": "inherited from another session"}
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
    """A request that got an error. `path` is set if it asked for a file.

    `is_fault` is false if the client just does not offer file requests. The agent then accesses the file
    itself.
    """

    line: int
    text: str
    path: str | None
    turn_id: str | None
    is_fault: bool


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def decimal(number: float) -> str:
    return f"{number:.6f}".rstrip("0").rstrip(".")


def seconds(duration: float | None) -> str:
    if duration is None:
        return ""
    if duration >= 120:
        return "{} min {} s".format(*divmod(round(duration), 60))
    return f"{duration:.1f} s" if duration >= 1 else f"{duration * 1000:.0f} ms"


def split_long(text: str, lines: int) -> tuple[str, str]:
    """Split a text after about this many lines. A remainder too short to fold stays in the first part."""
    room = lines * _FOLD_CHARACTERS
    head = "\n".join(text[:room].split("\n")[:lines])
    if len(head) == room:
        head = head[: max(head.rfind(" ", -_FOLD_CHARACTERS), head.rfind("\n", -_FOLD_CHARACTERS), 0) or room]
    rest = text[len(head) :].removeprefix("\n").rstrip()
    return (head, rest) if "\n" in rest or len(rest) > _FOLD_CHARACTERS else (text, "")


def how_much_more(rest: str) -> str:
    lines = rest.count("\n") + 1
    is_long = len(rest) > lines * 2 * _FOLD_CHARACTERS or lines == 1
    return f"{len(rest):,} more characters" if is_long else count(lines, "more line")


def times(text: str, number: int) -> str:
    return text if number == 1 else f"{text} ({number} times)"


def counted(texts: Iterable[str]) -> list[str]:
    """Merge equal texts into one, with a count."""
    return [times(text, number) for text, number in Counter(texts).items()]


def session_title(session: Session) -> str:
    return session["title"] or f"Session {short_id(session['id'])}".strip()


def prompt_line(turn: Turn, width: int) -> str:
    return (one_line(turn["prompt"]["text"], width) or "(no text)") if turn["prompt"] else "(no prompt)"


def set_aside(turn: Turn) -> list[str]:
    """`undone`, `inherited`, both or neither. Views fold a turn that is either."""
    return [word for word, is_so in (("undone", turn["undone"]), ("inherited", turn["inherited"])) if is_so]


def why_folded(turn: Turn) -> str:
    return "; ".join(_SET_ASIDE[word] for word in set_aside(turn)).capitalize()


def notice_text(notice: Notice) -> str:
    return ": ".join(filter(None, (notice["severity"], notice["title"], notice.get("description"))))


def failures(activity: Iterable[Logged]) -> Iterator[Failure]:
    for call in activity:
        if error := call.get("error"):
            method = call.get("method", "a request")
            path = dig_text(call, "request", "params", "path") or "" if method.startswith("fs/") else None
            is_fault = path is None or error.get("code") != _METHOD_NOT_FOUND
            outcome = f"failed: {_error_text(error)}" if is_fault else "is not offered by the client"
            text = " ".join(filter(None, (method, path, outcome)))
            yield Failure(call.get("line", 0), text, path, call.get("turn_id"), is_fault)


def _error_text(error: Error) -> str:
    """The error's message with the cause from `data`, since the message is often only `Internal error`."""
    if not (detail := error_cause(error)):
        return error["message"]
    return error["message"] + (f"\n{detail}" if "\n" in detail else f" ({detail})")


def diagnostic_text(fault: Diagnostic) -> str:
    place = ", ".join(filter(None, (fault.get("file"), f"line {fault['line']}" if fault["line"] else None)))
    return f"{place}: {fault['message']}" if place else fault["message"]


def unended(turn: Turn) -> str:
    """`cut off` or `unfinished` if the recording lacks the turn's end, or else an empty string."""
    return "cut off" if turn["cut_off"] else "" if turn["ended"] else "unfinished"


def ending(turn: Turn) -> str:
    """How the turn ended, or an empty string if it ended normally."""
    return ". ".join(filter(None, (_stop(turn), _UNENDED.get(unended(turn)))))


def _stop(turn: Turn) -> str:
    if error := turn["error"]:
        # Some agents send the cause as the turn's last message. Do not show it twice.
        said = [item["text"].strip() for item in turn["items"][-1:] if item["kind"] == "message"]
        text = _error_text(error)
        cause = _STOPS["error"] if text in said else f"Error: {text}"
        return f"Cancelled. {cause}" if turn["cancelled"] else cause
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
    """The visible blocks that are not text."""
    return [block for block in blocks if block["type"] != "text" and not block.get("hidden")]


def block_uri(block: Block) -> str | None:
    return dig_text(block, "uri") or dig_text(block, "resource", "uri")


def embedded_text(block: Block) -> str:
    return dig_text(block, "resource", "text") or ""


def block_name(block: Block) -> str:
    """The name under which a block's data is downloaded."""
    if uri := block_uri(block):
        return label(uri, block.get("name"))
    subtype = (block.get("mime_type") or "").partition("/")[2]
    return f"{block['type']}.{subtype}" if subtype.isalnum() else block["type"]


def has_content(block: Block) -> bool:
    """Whether the block carries a file itself, and not only a reference to it."""
    return bool(block.get("data") or dig(block, "resource", "blob") or embedded_text(block))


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
        "today's version" if file.get("todays_version") else None,
    ]
    return [fact for fact in facts if fact]


def plan_lines(plan: Plan) -> list[str]:
    return [f"{_ENTRY_MARKS.get(entry['status'], '[ ]')} {entry['content']}" for entry in plan["entries"]]


def plan_text(plan: Plan) -> str:
    return str(plan.get("content") or dig_text(plan, "extra", "uri") or "")
