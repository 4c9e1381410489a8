"""Renders a turn as lines of text with no chunking, ids or times, so that two runs can be compared."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from attrs import frozen

from acp_timeline.events.json_values import dig_text

from ..document.nesting import Node, nested
from ..document.types import Block, Item, Tool, Turn

KINDS = (
    *("prompt", "message", "thought", "user_message", "session_message"),
    *("tool", "tool_input", "tool_output", "plan", "permission", "elicitation", "compaction"),
    *("subagent", "task", "terminal", "file", "ended"),
)
# A reload never carries these kinds.
LIVE_ONLY = frozenset({"permission", "elicitation", "ended"})

_NEVER = ("restated", "supplement")
_FACTS = ("title", "name", "description", "message", "status", "outcome", "option_id", "action", "error")
_MASK = "[masked]"


@frozen
class Lens:
    """Writes a turn as lines. It leaves out the `ignored` kinds, and hides whatever the `masks` match."""

    ignored: frozenset[str]
    masks: tuple[re.Pattern[str], ...]

    def masked(self, text: str) -> str:
        for mask in self.masks:
            text = mask.sub(lambda found: found[0] and _MASK, text)
        return text

    def lines(self, turn: Turn) -> tuple[str, ...]:
        blocks = turn["prompt"]["content"] if turn["prompt"] else []
        # Join the text blocks, because a reload does not show where one ended and the next began.
        text = "".join(block.get("text", "") for block in blocks if not block.get("hidden"))
        lines = self._labelled("prompt", text) + self._blocks("prompt", blocks) + self._nodes(nested(turn))
        for terminal in turn["terminals"]:
            lines += self._labelled("terminal", terminal["command"], "terminal command")
            lines += self._labelled("terminal", terminal["output"])
            lines += self._labelled("terminal", _compact(terminal["exit_status"]), "terminal exit")
        for file in turn["attachments"]:
            lines += self._labelled("file", file["uri"])
        ending = turn["error"]["message"] if turn["error"] else turn["stop_reason"]
        return (*lines, *self._labelled("ended", str(ending)))

    def _labelled(self, kind: str, text: str | None, label: str | None = None) -> list[str]:
        if kind in self.ignored or not text:
            return []
        return [f"{label or kind}: {line}" for line in self.masked(text).split("\n") if line.strip()]

    def _blocks(self, kind: str, blocks: list[Block]) -> list[str]:
        others = (block for block in blocks if block["type"] != "text")
        return [
            line for each in others for line in self._labelled(kind, _name(each), f"{kind} {each['type']}")
        ]

    def _nodes(self, nodes: list[Node]) -> list[str]:
        """List a subagent's work under its call, so that the interleaving of subagents does not matter."""
        lines = []
        for kind, run in groupby(self._kept(nodes), lambda node: _kind(node.item)):
            group = list(run)
            lines += self._labelled(kind, "".join(str(node.item.get("text", "")) for node in group))
            for node in group:
                lines += self._item(kind, node.item)
                if "subagent" not in self.ignored:
                    lines += [f"  {line}" for line in self._nodes(node.children)]
        return lines

    def _kept(self, nodes: list[Node]) -> list[Node]:
        """The items to compare. Tasks go last, because one may be announced in the middle of a message."""
        kept = [
            node
            for node in nodes
            if node.item["kind"] not in _NEVER and (node.children or _kind(node.item) not in self.ignored)
        ]
        return sorted(kept, key=lambda node: node.item["kind"] == "task")

    def _item(self, kind: str, item: Item) -> list[str]:
        if kind in self.ignored:
            return []
        if item["kind"] == "tool":
            return [line for part in _tool(item) for line in self._labelled(*part)]
        if item["kind"] == "plan":
            entries = [f"{entry['content']} ({entry['status']})" for entry in item["entries"]]
            return self._labelled(kind, "\n".join([*entries, item.get("content", "")]))
        fields: dict[str, Any] = dict(item)
        if "text" in fields:
            return self._blocks(kind, fields.get("content", []))
        if item["kind"] == "subagent" and item["outcome"] == "completed":
            del fields["outcome"]  # A reload may not report that the subagent ended.
        facts = [fields.get(key) for key in _FACTS]
        if item["kind"] == "task":
            facts += [item["state"], item["summary"]]
        elif item["kind"] == "compaction":
            facts += ["".join(block.get("text", "") for block in item["summary"])]
        said = ", ".join(str(fact) for fact in facts if fact)
        return self._labelled(kind, said, item["kind"]) or [f"{item['kind']}: "]


def _kind(item: Item) -> str:
    return "plan" if item["kind"] == "removed_plan" else str(item.get("role", item["kind"]))


def _tool(tool: Tool) -> Iterator[tuple[str, str | None, str]]:
    """The kind, text and label of each part."""
    yield "tool", f"{tool['title']} ({tool['status']})", "tool"
    yield "tool_input", _compact(tool["raw_input"]), "tool raw_input"
    yield "tool_output", _compact(tool["raw_output"]), "tool raw_output"
    blocks = [each["content"] for each in tool["content"] if "content" in each]
    texts = (each["text"] if "text" in each else f"{each['type']}: {_name(each)}" for each in blocks)
    yield "tool_output", "".join(texts), "tool output"
    for block in blocks:
        yield "tool_output", dig_text(block, "resource", "text"), "tool resource"
    for each in tool["content"]:
        if each["type"] in ("diff", "changes"):
            yield "tool_output", _compact(each), "tool diff"


def _name(block: Block) -> str:
    return block.get("resource", {}).get("uri") or block.get("uri") or block.get("mime_type") or "unnamed"


def _compact(value: Any) -> str | None:
    return None if value is None else json.dumps(value, ensure_ascii=False, sort_keys=True)
