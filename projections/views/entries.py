"""Each kind of item as one of the five shapes that a view draws."""

from collections.abc import Callable
from typing import Any, TypeAlias

from attrs import Factory, define, field

from acp_timeline.events.internals import dig_text

from ..document import types as doc
from ..safe_text import json_text
from . import parts
from .calls import as_reason, call_sections
from .names import Names, short_id, subagent_name
from .sections import Section, content_sections, is_diff, marked, terminal_facts, terminal_status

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
    """`route` says who wrote to whom, of a message between sessions."""

    role: str
    text: str
    blocks: list[doc.Block]
    route: str = ""

    @property
    def speaker(self) -> str:
        return self.route or _SPEAKERS[self.role]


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

    names: Names
    files: list[doc.File] = Factory(list)
    terminals: dict[str, doc.Terminal] = Factory(dict)
    tools: dict[str | None, doc.Tool] = Factory(dict)
    permissions: dict[str | None, doc.Permission] = Factory(dict)

    def add(self, item: doc.Item) -> None:
        if item["kind"] == "tool":
            self.tools[item["tool_call_id"]] = item
        elif item["kind"] == "permission":
            self.permissions[item["tool_call_id"]] = item
        elif item["kind"] == "subagent":
            self.names.subagents[item["session_id"]] = _name(item)


def entry_of(item: doc.Item, around: Surroundings) -> Entry | None:
    """None for an item with nothing to show."""
    entry = DRAWINGS[item["kind"]](item, around)
    if entry and item["kind"] != "supplement":
        entry.line, entry.late = item["line"], item["late"]
    return entry


def terminal_step(terminal: doc.Terminal) -> Job:
    """For a terminal that no tool names."""
    title = terminal["command"] or short_id(terminal["terminal_id"])
    output = [Section("output", terminal["output"])] if terminal["output"] else []
    status, facts = terminal_status(terminal), terminal_facts(terminal)
    sections = as_reason(output) if status == "failed" else output
    return Job("Terminal", title, status, sections, facts, line=terminal["line"], late=terminal["late"])


def _words(message: doc.Message, around: Surroundings) -> Words | None:
    role, blocks = message.get("role", message["kind"]), parts.other_blocks(message.get("content", ()))
    if role == "message":  # The files that the agent names stand among the turn's cards.
        blocks = [
            each for each in blocks if not parts.block_uri(each) or "data" in each or "resource" in each
        ]
    route = _route(message["route"], around.names) if "route" in message else ""
    return Words(role, message["text"], blocks, route) if message["text"] or blocks else None


def _route(route: Any, names: Names) -> str:
    sender, recipient = (dig_text(route, key) for key in ("senderSessionId", "recipientSessionId"))
    return f"From {names.session(sender)} to {names.session(recipient)}" if sender or recipient else ""


def _tool(tool: doc.Tool, around: Surroundings) -> Job:
    # Agents end a refused call as failed, as cancelled, and even as completed.
    status = "refused" if tool["permission"] == "rejected" else tool["status"]
    permission = around.permissions.get(tool["tool_call_id"])
    # The reason for asking stands with the permission, and so does a change that was refused.
    asked = permission["content"] if permission else []
    elsewhere = [each for each in asked if status == "refused" or "content" in each]
    content = [each for each in tool["content"] if each not in elsewhere]
    terminals = [found for name in terminal_names(tool) if (found := around.terminals.pop(name, None))]
    kind = "" if tool["tool_kind"] == "other" else tool["tool_kind"]
    title = tool["title"] or tool["name"] or kind.capitalize() or short_id(tool["tool_call_id"])
    noun, fact = ("Tool", kind) if tool["subagent_type"] is None else ("Subagent", tool["subagent_type"])
    return Job(
        noun,
        _title(title, tool, around.names),
        status,
        call_sections(tool, status, content, terminals),
        facts=[fact] if fact else [],
        locations=[
            around.names.relative(each["path"]) + (f":{each['line']}" if "line" in each else "")
            for each in tool["locations"]
        ],
        changed=tool["changed"],
        time=tool["time"],
        duration=tool["duration"],
    )


def _title(title: str, tool: doc.Tool | None, names: Names) -> str:
    """A command stays as it was run, which may have been in another folder."""
    return title if tool is None or tool["tool_kind"] == "execute" else names.relative(title)


def terminal_names(tool: doc.Tool) -> list[str]:
    return [*(each["terminal_id"] for each in tool["content"] if "terminal_id" in each), tool["tool_call_id"]]


def _chosen(permission: doc.Permission) -> doc.PermissionOption | None:
    if permission["outcome"] != "selected":
        return None
    name = permission["option_id"] or "selected"
    unknown = doc.PermissionOption(option_id=name)
    return next((each for each in permission["options"] if each["option_id"] == name), unknown)


def _permission(permission: doc.Permission, around: Surroundings) -> Note:
    option, name = _chosen(permission), permission["tool_call_id"]
    answer = (option.get("name") or option["option_id"]) if option else permission["outcome"]
    tool, refused = around.tools.get(name), permission["verdict"] == "rejected"
    what = permission["title"] or dig_text(permission, "extra", "subject", "command")
    what = _title(what, tool, around.names) if what else short_id(name or "a request")
    text = f"Permission for {what}: {answer or 'no answer recorded'}"
    asked = list(content_sections(permission["content"]))
    reasons = [permission["description"], *(each.text for each in asked if each.kind == "output")]
    reason = "\n".join(filter(None, reasons))
    sections = [Section("brief", reason, "reason for asking", is_detail=not refused)] if reason else []
    if refused:
        proposed = (each for each in asked if each.kind != "output")
        return Note(f"{text} (refused)", "refused", sections + marked(proposed, "refused"))
    if tool is None or not any(map(is_diff, tool["content"])):
        sections += marked((each for each in asked if each.kind == "diff"), "proposed")
    return Note(text, "cancelled" if permission["outcome"] == "cancelled" else "", sections)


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
    sections = [Section("error", error)] if error else []
    sections += [Section("brief", pointer["description"], "description")] if pointer["description"] else []
    sections.append(Section("brief", pointer["session_id"], "session id", is_detail=True))
    return Job("Subagent", _name(pointer), status, sections)


def _name(pointer: doc.Subagent) -> str:
    return subagent_name(pointer["session_id"], pointer["title"], pointer["description"])


def _task(task: doc.Task, _: Surroundings) -> Job:
    title = task["name"] or task["description"] or short_id(task["task_id"])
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
