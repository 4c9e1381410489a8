"""Each kind of item as one of the five shapes that a view draws."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from attrs import Factory, define, field

from acp_timeline.events.internals import dig_text

from ..document import types as doc
from ..safe_text import json_text
from . import parts
from .sections import Section, content_sections, terminal_facts, terminal_section, terminal_status

_SPEAKERS = {
    "message": "Agent",
    "thought": "Thought",
    "user_message": "User, during the turn",
    "session_message": "Message between sessions",
}


@define
class _Placed:
    line: int | None = field(default=None, kw_only=True)
    late: bool = field(default=False, kw_only=True)


@define
class Words(_Placed):
    role: str
    text: str
    blocks: list[doc.Block]

    @property
    def speaker(self) -> str:
        return _SPEAKERS[self.role]


@define
class Job(_Placed):
    """A piece of work. `children` are a subagent's, and `changed` the files it surely changed."""

    noun: str
    title: str
    status: str
    sections: list[Section] = Factory(list)
    facts: list[str] = Factory(list)
    locations: list[str] = Factory(list)
    changed: list[str] = Factory(list)
    time: float | None = None
    duration: float | None = None
    children: list["Entry"] = Factory(list)

    @property
    def heading(self) -> str:
        return self.title if self.noun == "Tool" else f"{self.noun}: {self.title}"


@define
class Note(_Placed):
    """`trouble` is one of `TROUBLES`, or empty."""

    text: str
    trouble: str = ""
    sections: list[Section] = Factory(list)


@define
class Checklist(_Placed):
    plan: doc.Plan


@define
class Files(_Placed):
    files: list[doc.File]
    caption: str = ""


Entry: TypeAlias = Words | Job | Note | Checklist | Files


@define
class Surroundings:
    """What else of its turn bears on how an item is drawn. A tool takes its terminals out."""

    files: list[doc.File] = Factory(list)
    terminals: dict[str, doc.Terminal] = Factory(dict)
    tools: dict[str | None, doc.Tool] = Factory(dict)
    permissions: dict[str | None, doc.Permission] = Factory(dict)

    def add(self, item: doc.Item) -> None:
        if item["kind"] == "tool":
            self.tools[item["tool_call_id"]] = item
        elif item["kind"] == "permission":
            self.permissions[item["tool_call_id"]] = item


def entry_of(item: doc.Item, around: Surroundings) -> Entry | None:
    """None for an item with nothing to show."""
    entry = DRAWINGS[item["kind"]](item, around)
    if entry and item["kind"] != "supplement":
        entry.line, entry.late = item["line"], item["late"]
    return entry


def terminal_step(terminal: doc.Terminal) -> Job:
    """For a terminal that no tool names."""
    title = terminal["command"] or terminal["terminal_id"]
    output = [Section("output", terminal["output"])] if terminal["output"] else []
    status, facts = terminal_status(terminal), terminal_facts(terminal)
    return Job("Terminal", title, status, output, facts, line=terminal["line"], late=terminal["late"])


def _words(message: doc.Message, _: Surroundings) -> Words | None:
    role, blocks = message.get("role", message["kind"]), parts.other_blocks(message.get("content", ()))
    if role == "message":  # The files that the agent names stand among the turn's cards.
        blocks = [
            each for each in blocks if not parts.block_uri(each) or "data" in each or "resource" in each
        ]
    return Words(role, message["text"], blocks) if message["text"] or blocks else None


def _tool(tool: doc.Tool, around: Surroundings) -> Job:
    permission = around.permissions.get(tool["tool_call_id"])
    refused = tool["permission"] == "rejected"
    # What was refused stands with the refusal.
    elsewhere = permission["content"] if permission and refused else []
    sections = list(_tool_sections(tool, [each for each in tool["content"] if each not in elsewhere], around))
    kind = "" if tool["tool_kind"] == "other" else tool["tool_kind"]
    return Job(
        "Tool",
        tool["title"] or tool["name"] or kind.capitalize() or tool["tool_call_id"],
        tool["status"],
        _marked(sections, "refused") if refused else sections,
        facts=[fact for fact in (kind, "refused" if refused else "") if fact],
        locations=[
            each["path"] + (f":{each['line']}" if "line" in each else "") for each in tool["locations"]
        ],
        changed=tool["changed"],
        time=tool["time"],
        duration=tool["duration"],
    )


def terminal_names(tool: doc.Tool) -> list[str]:
    return [*(each["terminal_id"] for each in tool["content"] if "terminal_id" in each), tool["tool_call_id"]]


def _tool_sections(tool: doc.Tool, content: list[doc.ToolContent], around: Surroundings) -> Iterator[Section]:
    if tool["raw_input"] not in (None, {}):
        yield Section("input", json_text(tool["raw_input"]))
    yield from content_sections(content)
    for name in terminal_names(tool):
        if terminal := around.terminals.pop(name, None):
            yield terminal_section(terminal)
    if (raw := tool["raw_output"]) not in (None, {}, ""):
        yield Section("raw output", raw if isinstance(raw, str) else json_text(raw))


def _marked(sections: list[Section], word: str) -> list[Section]:
    for section in sections:
        if section.kind == "diff":
            section.title += f" ({word})"
    return sections


def _chosen(permission: doc.Permission) -> doc.PermissionOption | None:
    if permission["outcome"] != "selected":
        return None
    name = permission["option_id"] or "selected"
    unknown = doc.PermissionOption(option_id=name)
    return next((each for each in permission["options"] if each["option_id"] == name), unknown)


def _permission(permission: doc.Permission, around: Surroundings) -> Note:
    option, name = _chosen(permission), permission["tool_call_id"]
    answer = (option.get("name") or option["option_id"]) if option else permission["outcome"]
    what = permission["title"] or dig_text(permission, "extra", "subject", "command") or name or "a request"
    text, proposed = f"Permission for {what}: {answer or 'no answer recorded'}", permission["content"]
    if permission["verdict"] == "rejected":
        return Note(f"{text} (refused)", "refused", _marked(list(content_sections(proposed)), "refused"))
    tool = around.tools.get(name)
    is_shown = tool is not None and any(map(_is_diff, tool["content"]))
    diffs = [] if is_shown else list(content_sections(filter(_is_diff, proposed)))
    return Note(text, "cancelled" if permission["outcome"] == "cancelled" else "", _marked(diffs, "proposed"))


def _is_diff(content: doc.ToolContent) -> bool:
    return content["type"] in ("diff", "changes")


def _elicitation(question: doc.Elicitation, _: Surroundings) -> Note:
    answer = "" if question["content"] is None else " " + " ".join(json_text(question["content"]).split())
    return Note(f"Question: {question['message']} → {question['action'] or 'no answer recorded'}{answer}")


def _compaction(compaction: doc.Compaction, _: Surroundings) -> Note:
    summary = compaction["error"] or "".join(block.get("text", "") for block in compaction["summary"])
    text = f"Context compaction ({compaction['status'] or 'no status'})" + (f": {summary}" if summary else "")
    return Note(text, "failed" if compaction["status"] == "failed" else "")


def _subagent(pointer: doc.Subagent, _: Surroundings) -> Job:
    state, error = dig_text(pointer, "state", "state"), dig_text(pointer, "state", "error", "message")
    status = pointer["outcome"] or state or "started"
    sections = [Section("brief", pointer["description"] or "", f"task of session {pointer['session_id']}")]
    sections += [Section("error", error)] if error else []
    return Job("Subagent", pointer["title"] or pointer["session_id"], status, sections)


def _task(task: doc.Task, _: Surroundings) -> Job:
    title = task["name"] or task["description"] or task["task_id"]
    texts = (("task", task["description"]), ("summary", task["summary"]))
    sections = [Section("brief", text, name) for name, text in texts if text and text != title]
    status = "cancelled" if task["state"] == "stopped" else task["state"]
    return Job("Background task", title, status, sections, [task["task_type"]] if task["task_type"] else [])


def _supplement(supplement: doc.Supplement, around: Surroundings) -> Files | None:
    """Its other files stand among the turn's cards."""
    images = [
        file for file in around.files if file["inline"] and file["evidence_id"] == supplement["evidence_id"]
    ]
    return Files(images, supplement.get("caption", "")) if images or "caption" in supplement else None


DRAWINGS: dict[str, Callable[[Any, Surroundings], Entry | None]] = {
    **dict.fromkeys((*_SPEAKERS, "content"), _words),
    **dict.fromkeys(("restated", "removed_plan"), lambda *_: None),
    "tool": _tool,
    "plan": lambda plan, _: Checklist(plan),
    "permission": _permission,
    "elicitation": _elicitation,
    "compaction": _compaction,
    "subagent": _subagent,
    "task": _task,
    "supplement": _supplement,
}
