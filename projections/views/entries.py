"""Entries: the five shapes that views draw, and how each kind of item becomes one of them."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

from attrs import Factory, define, field

from acp_timeline.events.json_values import dig_text
from acp_timeline.reducer.items import OPEN_STATUSES

from ..document import types as doc
from ..safe_text import json_text, one_line
from . import phrases
from .names import Names, key_of, short_id, subagent_name
from .raw_values import command_in, readable
from .sections import Section, content_sections, is_diff, marked, terminal_facts, terminal_status
from .tool_sections import DIFF_MARKS, as_reason, call_sections

_ACTIONS = ("read", "edit", "delete", "move", "search", "fetch")
_SPEAKERS = {
    "message": "Agent",
    "thought": "Thought",
    "user_message": "User, during the turn",
    "session_message": "Message between sessions",
}


@define
class _Placed:
    """`key` identifies the entry, and stays the same as the timeline grows. The page uses it as an id.

    An entry `is_running` while the agent is expected to change it, so `--follow` waits for it.
    """

    key: str = field(default="", kw_only=True)
    line: int | None = field(default=None, kw_only=True)
    late: bool = field(default=False, kw_only=True)
    is_running: bool = field(default=False, kw_only=True)


@define
class Words(_Placed):
    """A message. For one between sessions, `ends` has the two session ids and `route` has their names."""

    role: str
    text: str
    blocks: list[doc.Block]
    route: str = ""
    ends: tuple[str | None, str | None] = (None, None)

    @property
    def speaker(self) -> str:
        return self.route or _SPEAKERS[self.role]


@define
class Job(_Placed):
    """A tool call, subagent, background task or terminal. `children` are the entries of a subagent."""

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
    command: str = ""

    @property
    def heading(self) -> str:
        return self.title if self.noun == "Tool" else f"{self.noun}: {self.title}"

    @property
    def is_landmark(self) -> bool:
        """Whether the page's outline links to it: it delegated work, failed or was refused."""
        return self.noun == "Subagent" or bool(self.children) or self.status in ("failed", "refused")

    @property
    def anchor(self) -> str:
        """The HTML id of an element inside this job's fold, so that a link to it opens the fold."""
        return f"{self.key}-inside"

    def change_anchor(self, path: str) -> str:
        return f"{self.key}-change-{self.changed.index(path) + 1}"


@define
class Note(_Placed):
    """`trouble` is one of `TROUBLES`, or empty. `open_request` is the id of a request that has no answer."""

    text: str
    trouble: str = ""
    sections: list[Section] = Factory(list)
    open_request: int | float | str | None = None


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
    """The parts of a turn that affect how an item is drawn. Drawing a tool takes its `terminals` out."""

    names: Names
    key: str = ""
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
            self.names.subagents[item["session_id"]] = subagent_name(item)


def entry_of(item: doc.Item, around: Surroundings) -> Entry | None:
    """Returns None for an item with nothing to show."""
    entry = DRAWINGS[item["kind"]](item, around)
    if entry:
        entry.key = key_of(around.key, item["id"])
        if item["kind"] != "supplement":
            entry.line, entry.late = item["line"], item["late"]
    return entry


def terminal_step(terminal: doc.Terminal) -> Job:
    """The entry of a terminal that belongs to no tool call."""
    title = terminal["command"] or short_id(terminal["terminal_id"])
    output = [Section("output", terminal["output"])] if terminal["output"] else []
    status, facts = terminal_status(terminal), terminal_facts(terminal)
    sections = as_reason(output) if status == "failed" else output
    job = Job("Terminal", title, status, sections, facts, line=terminal["line"], late=terminal["late"])
    job.is_running = status == "unfinished" and not terminal["released"]
    return job


def _words(message: doc.Message, around: Surroundings) -> Words | None:
    role, blocks = message.get("role", message["kind"]), phrases.other_blocks(message.get("content", ()))
    if role == "message":  # A file that the agent only links to gets a card at the end of the turn.
        blocks = [each for each in blocks if not phrases.block_uri(each) or phrases.has_content(each)]
    sender, recipient = (dig_text(message, "route", key) for key in ("senderSessionId", "recipientSessionId"))
    name = around.names.session
    route = f"From {name(sender)} to {name(recipient)}" if sender or recipient else ""
    return (
        Words(role, message["text"], blocks, route, (sender, recipient))
        if message["text"] or blocks
        else None
    )


def _tool(tool: doc.Tool, around: Surroundings) -> Job:
    # Agents end a refused call as failed, as cancelled, and even as completed.
    status = "refused" if tool["permission"] == "rejected" else tool["status"]
    permission = around.permissions.get(tool["tool_call_id"])
    # The permission's entry shows the reason for asking and any refused or still proposed change, so the
    # call's entry leaves those out.
    asked = permission["content"] if permission else []
    elsewhere = [each for each in asked if status == "refused" or "content" in each]
    if permission and _is_waiting(permission, tool):
        elsewhere += filter(is_diff, tool["content"])
    content = [each for each in tool["content"] if each not in elsewhere]
    terminals = [found for name in _terminal_names(tool) if (found := around.terminals.pop(name, None))]
    kind = "" if tool["tool_kind"] == "other" else tool["tool_kind"]
    title = tool["title"] or tool["name"] or kind.capitalize() or short_id(tool["tool_call_id"])
    noun, fact = ("Tool", kind) if tool["subagent_type"] is None else ("Subagent", tool["subagent_type"])
    command = _command(tool) or next((each["command"] for each in terminals if each["command"]), "")
    return Job(
        noun,
        _title(title, tool, around.names),
        status,
        call_sections(tool, status, content, terminals, command),
        command=_unless_in(title, command),
        facts=[fact] if fact else [],
        locations=[
            around.names.relative(each["path"]) + (f":{each['line']}" if "line" in each else "")
            for each in tool["locations"]
        ],
        changed=tool["changed"],
        time=tool["time"],
        duration=tool["duration"],
        is_running=tool["status"] in OPEN_STATUSES,
    )


def _command(tool: doc.Tool) -> str:
    """The call's shell command, if any. Other tools use the key `command` for an action such as `view`."""
    command = command_in(tool["raw_input"])
    is_shell = tool["tool_kind"] == "execute" or (tool["tool_kind"] == "other" and " " in command)
    return command if is_shell else ""


def _unless_in(title: str, command: str) -> str:
    """The command, unless the title already quotes all of it."""
    words = re.escape(one_line(command))
    return "" if re.search(rf"(?<!\w){words}(?!\w)", one_line(title)) else command


def _title(title: str, tool: doc.Tool | None, names: Names) -> str:
    """Make paths relative, except in a command, which may have run in another folder."""
    return title if tool is None or tool["tool_kind"] == "execute" else names.relative(title)


def _terminal_names(tool: doc.Tool) -> list[str]:
    return [*(each["terminal_id"] for each in tool["content"] if "terminal_id" in each), tool["tool_call_id"]]


def _chosen(permission: doc.Permission) -> doc.PermissionOption | None:
    if permission["outcome"] != "selected":
        return None
    name = permission["option_id"] or "selected"
    unknown = doc.PermissionOption(option_id=name)
    return next((each for each in permission["options"] if each["option_id"] == name), unknown)


def _is_waiting(permission: doc.Permission, tool: doc.Tool | None) -> bool:
    """Whether the permission still awaits an answer.

    A recording of only the agent's side has no answers, so a call that has ended counts as answered.
    """
    return permission["outcome"] is None and (tool is None or tool["status"] in OPEN_STATUSES)


def _permission(permission: doc.Permission, around: Surroundings) -> Note:
    option, name = _chosen(permission), permission["tool_call_id"]
    tool, refused = around.tools.get(name), permission["verdict"] == "rejected"
    is_waiting = _is_waiting(permission, tool)
    answer = (option.get("name") or option["option_id"]) if option else permission["outcome"]
    answer = answer or ("waiting for an answer" if is_waiting else "no answer recorded")
    command = dig_text(permission, "extra", "subject", "command") or ""
    what = permission["title"] or command or (tool and tool["title"])
    what = _title(what, tool, around.names) if what else short_id(name or "a request")
    # Some titles are only a path, and do not say what is to be done with it.
    action = tool["tool_kind"] if tool and tool["tool_kind"] in _ACTIONS else ""
    is_path = action and " " not in what and not what.isalpha()
    note = Note(f"Permission {f'to {action}' if is_path else 'for'} {what}: {answer}")
    if permission["outcome"] is None:
        note.open_request = permission["request_id"]
    asked = list(content_sections(permission["content"]))
    reasons = [permission["description"], *(each.text for each in asked if each.kind == "output")]
    if reason := "\n".join(filter(None, reasons)):
        note.sections.append(
            Section("brief", reason, "reason for asking", is_detail=not (refused or is_waiting))
        )
    if command := _unless_in(what, command or (_command(tool) if tool and is_waiting else "")):
        note.sections.append(Section("command", command, "command"))
    diffs = [each for each in asked if each.kind == "diff"]
    if refused:
        note.text, note.trouble = f"{note.text} (refused)", "refused"
        note.sections += marked((each for each in asked if each.kind != "output"), "refused")
    elif is_waiting and tool:  # Show what is to be allowed, wherever the agent put it.
        diffs = diffs or list(content_sections(filter(is_diff, tool["content"])))
        note.sections += marked(diffs, "proposed")
        if tool["raw_input"] and not (diffs or _command(tool)):
            note.sections.append(Section("input", readable(tool["raw_input"])))
    elif tool is None or not any(map(is_diff, tool["content"])):
        note.sections += marked(diffs, DIFF_MARKS.get(tool["status"] if tool else "", "proposed"))
    if permission["outcome"] == "cancelled":
        note.trouble = "cancelled"
    return note


def _elicitation(question: doc.Elicitation, _: Surroundings) -> Note:
    answer = "" if question["content"] is None else " " + " ".join(json_text(question["content"]).split())
    text = f"Question: {question['message']} → {question['action'] or 'no answer recorded'}{answer}"
    return Note(text, open_request=None if question["action"] else question["request_id"])


def _compaction(compaction: doc.Compaction, _: Surroundings) -> Note:
    summary = compaction["error"] or "".join(block.get("text", "") for block in compaction["summary"])
    text = f"Context compaction ({compaction['status'] or 'no status'})" + (f": {summary}" if summary else "")
    is_running = compaction["status"] in (None, *OPEN_STATUSES)
    return Note(text, "failed" if compaction["status"] == "failed" else "", is_running=is_running)


def _subagent(pointer: doc.Subagent, _: Surroundings) -> Job:
    state, error = dig_text(pointer, "state", "state"), dig_text(pointer, "state", "error", "message")
    status = pointer["outcome"] or state or "started"
    sections = [Section("error", error)] if error else []
    sections += [Section("brief", pointer["description"], "description")] if pointer["description"] else []
    sections.append(Section("brief", pointer["session_id"], "session id", is_detail=True))
    return Job(
        "Subagent", subagent_name(pointer), status, sections, is_running=status not in phrases.STATUS_MARKS
    )


def _task(task: doc.Task, _: Surroundings) -> Job:
    title = task["name"] or task["description"] or short_id(task["task_id"])
    texts = (("task", task["description"]), ("summary", task["summary"]))
    sections = [Section("brief", text, name) for name, text in texts if text and text != title]
    status = "cancelled" if task["state"] == "stopped" else task["state"]
    facts = [task["task_type"]] if task["task_type"] else []
    return Job(
        "Background task", title, status, sections, facts, is_running=status not in phrases.STATUS_MARKS
    )


def _supplement(supplement: doc.Supplement, around: Surroundings) -> Files | None:
    """Only images are shown in place. Other files get a card at the end of the turn."""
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
