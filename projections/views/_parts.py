"""What the three readable views say about each thing. They differ only in how they draw it."""

import difflib
from collections.abc import Iterator
from typing import Literal, NamedTuple

from acp_timeline.events._json import dig, dig_text

from .._export import Data, exported
from .._references import label
from .._safe import json_text

# Past this many lines, comparing two files could take minutes.
_MAX_COMPARED = 5000
STATUS_MARKS = {"completed": "✓", "failed": "✗", "cancelled": "⊘", "unfinished": "?"}
_ENTRY_MARKS = {"completed": "[x]", "in_progress": "[~]", "cancelled": "[-]"}
_STOPS = {
    "cancelled": "Cancelled",
    "refusal": "Refused by the agent",
    "max_tokens": "Stopped at the token limit",
    "max_turn_requests": "Stopped at the request limit",
}


class Section(NamedTuple):
    """One part of a tool call. `block` is set for content that is not text."""

    kind: Literal["input", "output", "raw output", "diff", "block"]
    text: str
    title: str = ""
    block: Data | None = None


def shown_sessions(data: Data) -> list[Data]:
    """Sessions with something to show, or all of them if none has."""
    sessions: list[Data] = exported(data)["sessions"]
    return [session for session in sessions if session["turns"] or session["notices"]] or sessions


def session_title(session: Data) -> str:
    return str(session["title"] or (f"Session {session['id']}" if session["id"] else "Session"))


def session_facts(session: Data) -> list[str]:
    context = session["context"] or {}
    facts = [
        session["title"] and session["id"],
        count(len(session["turns"]), "turn"),
        session["cwd"],
        session["parent_id"] and f"subagent of {session['parent_id']}",
        "cost" in context
        and context["cost"]["amount"]
        and f"{decimal(context['cost']['amount'])} {context['cost']['currency']}",
        session["superseded"] and f"{count(len(session['superseded']), 'earlier turn')} replaced by a load",
        session["loading"] is not None and "the recording ends during a load",
    ]
    return [fact for fact in facts if fact]


def asides(holder: Data) -> Iterator[str]:
    """Notices and failed requests, which stand outside any turn."""
    for notice in exported(holder).get("notices", ()):
        yield ": ".join(filter(None, (notice["severity"], notice["title"], notice.get("description"))))
    for call in holder["activity"]:
        if "error" in call and not call.get("method", "").startswith("fs/"):
            yield f"{call.get('method', 'a request')} failed: {call['error']['message']}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def decimal(number: float) -> str:
    return f"{number:.6f}".rstrip("0").rstrip(".")


def seconds(duration: float | None) -> str:
    return "" if duration is None else f"{duration:.1f} s" if duration >= 1 else f"{duration * 1000:.0f} ms"


def ending(turn: Data) -> str | None:
    """How the turn ended, unless it simply did."""
    if error := turn["error"]:
        data = error.get("data")
        detail = data if isinstance(data, str) else dig_text(data, "details") or dig_text(data, "message")
        return f"Error: {error['message']}" + (f" ({detail})" if detail else "")
    reason = turn["stop_reason"]
    if reason in (None, "end_turn"):
        return "Cancel requested" if turn["cancelled"] else None
    return _STOPS.get(reason, f"Stopped: {reason}")


def kind_of(item: Data) -> str:
    """An item's kind, where a message with no text counts as the message that it is."""
    return str(item.get("role", item["kind"]))


def other_blocks(holder: Data) -> list[Data]:
    """What a prompt or message holds besides text."""
    return [
        block for block in holder.get("content", ()) if block["type"] != "text" and not block.get("hidden")
    ]


def block_uri(block: Data) -> str | None:
    return dig_text(block, "uri") or dig_text(block, "resource", "uri")


def loose_blocks(message: Data) -> list[Data]:
    """Those of a message's blocks that do not stand among the turn's file cards."""
    is_agents = kind_of(message) == "message"
    return [
        block
        for block in other_blocks(message)
        if not (is_agents and block_uri(block) and "data" not in block)
    ]


def describe_block(block: Data) -> str:
    if uri := block_uri(block):
        return f"{label(uri, block.get('name'))} ({uri})"
    mime_type = block.get("mime_type") or dig(block, "resource", "mime_type")
    return f"{block['type']} ({mime_type})" if mime_type else str(block["type"])


def cards(turn: Data) -> list[Data]:
    return [file for file in turn["attachments"] if not file["inline"]]


def generated(turn: Data, supplement: Data) -> list[Data]:
    return [
        file
        for file in turn["attachments"]
        if file["inline"] and file["evidence_id"] == supplement["evidence_id"]
    ]


def file_facts(file: Data) -> list[str]:
    origin = {"acp": "sent by the agent", "image-generation": "generated, recovered from the transcript"}
    facts = [origin.get(file["source"], "recovered from the transcript"), file["mime_type"]]
    facts.append(None if file["size"] is None else f"{file['size']:,} bytes")
    facts.append(
        {"available": "available", "unavailable": f"unavailable: {file['reason']}"}.get(file["access"])
    )
    return [fact for fact in facts if fact]


def plan_lines(plan: Data) -> list[str]:
    entries = [f"{_ENTRY_MARKS.get(entry['status'], '[ ]')} {entry['content']}" for entry in plan["entries"]]
    return entries or str(plan.get("content") or dig_text(plan, "extra", "uri") or "").splitlines()


def note(item: Data) -> str:
    """One sentence for a permission, an elicitation, a compaction or a subagent."""
    if item["kind"] == "permission":
        names = {option["option_id"]: option.get("name") for option in item["options"]}
        chosen = (
            (names.get(item["option_id"]) or item["option_id"]) if item["outcome"] == "selected" else None
        )
        what = (
            item["title"]
            or dig_text(item, "extra", "subject", "command")
            or item["tool_call_id"]
            or "a request"
        )
        return f"Permission for {what}: {chosen or item['outcome'] or 'no answer recorded'}"
    if item["kind"] == "elicitation":
        answer = "" if item["content"] is None else " " + " ".join(json_text(item["content"]).split())
        return f"Question: {item['message']} → {item['action'] or 'no answer recorded'}{answer}"
    if item["kind"] == "compaction":
        summary = item["error"] or "".join(block.get("text", "") for block in item["summary"])
        return f"Context compaction ({item['status'] or 'no status'})" + (f": {summary}" if summary else "")
    return f"Subagent {item['title'] or ''} works in session {item['session_id']}".replace("  ", " ")


def tool_title(tool: Data) -> str:
    return str(tool["title"] or tool["name"] or tool["tool_call_id"])


def turn_parts(turn: Data) -> Iterator[tuple[Data, list[Section]]]:
    """The items to show, each tool with its sections. A terminal that no tool names stands as a tool."""
    terminals = {terminal["terminal_id"]: terminal for terminal in turn["terminals"]}
    for item in turn["items"]:
        if item["kind"] == "tool":
            yield item, list(_tool_sections(item, terminals))
        elif _has_something_to_show(item):
            yield item, []
    for name, terminal in terminals.items():
        status = "completed" if terminal["exit_status"] is not None else "unfinished"
        tool = {**terminal, "kind": "tool", "title": f"Terminal {name}", "status": status, "duration": None}
        yield tool, [_terminal_section(terminal)]


def _has_something_to_show(item: Data) -> bool:
    if item["kind"] == "supplement":  # Its files stand among the cards.
        return item["source"] == "image-generation" or "caption" in item
    if item["kind"] == "content":
        return bool(loose_blocks(item))
    return item["kind"] not in ("restated", "removed_plan")


def _tool_sections(tool: Data, terminals: dict[str, Data]) -> Iterator[Section]:
    if tool["raw_input"] not in (None, {}):
        yield Section("input", json_text(tool["raw_input"]))
    for content in tool["content"]:
        block = content.get("content", content)
        text = block.get("text") or dig_text(block, "resource", "text")
        if content["type"] == "diff" and "new_text" in content:
            yield Section(
                "diff", _unified(content.get("old_text") or "", content["new_text"]), content["path"]
            )
        elif "changes" in content:
            names = [
                " ".join(filter(None, map(change.get, ("operation", "old_path", "path"))))
                for change in content["changes"]
            ]
            yield Section("diff", dig_text(content, "patch", "text") or "", ", ".join(names))
        elif content.get("terminal_id") in terminals:
            yield _terminal_section(terminals.pop(content["terminal_id"]))
        elif text:
            yield Section("output", text)
        elif content["type"] == "session":
            yield Section("output", f"See session {content['session_id']}")
        elif block["type"] not in ("text", "terminal"):
            yield Section("block", describe_block(block), block=block)
    if tool["tool_call_id"] in terminals:
        yield _terminal_section(terminals.pop(tool["tool_call_id"]))
    if (raw := tool["raw_output"]) not in (None, {}, ""):
        yield Section("raw output", raw if isinstance(raw, str) else json_text(raw))


def _terminal_section(terminal: Data) -> Section:
    status = terminal["exit_status"]
    code = dig(status, "signal") or dig(status, "exitCode")
    lines = [
        terminal["command"] and f"$ {terminal['command']}",
        terminal["output"].rstrip("\n"),
        code and f"[exit {code}]",
    ]
    return Section("output", "\n".join(filter(None, lines)))


def _unified(old: str, new: str) -> str:
    if old.removesuffix("\n") == new.removesuffix("\n"):
        return (
            "(only the last line end changed)" if old != new else "(unchanged)" if old else "(an empty file)"
        )
    before, after = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
    if len(before) + len(after) <= _MAX_COMPARED:
        return "\n".join(list(difflib.unified_diff(before, after, lineterm=""))[2:])
    # The matcher is quadratic, so a long file gets one hunk between its equal ends.
    pairs = enumerate(zip(before, after, strict=False))
    start = next((n for n, (a, b) in pairs if a != b), min(len(before), len(after)))
    before, after = before[start:], after[start:]
    while before and after and before[-1] == after[-1]:
        del before[-1], after[-1]
    header = f"@@ -{start + 1},{len(before)} +{start + 1},{len(after)} @@"
    return "\n".join([header, *(f"-{line}" for line in before), *(f"+{line}" for line in after)])
