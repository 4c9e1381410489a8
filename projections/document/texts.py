"""Content as plain text, for outputs that have no place for blocks."""

from collections.abc import Callable
from typing import Any

from acp_timeline.events.content import PROGRESS
from acp_timeline.events.json_values import dig_text

from ..safe_text import json_text
from .types import Block, Message, Prompt, ToolContent


def block_text(block: Block) -> str:
    return block.get("text") or dig_text(block, "resource", "text") or ""


def said(message: Message | Prompt) -> str:
    """The message's text, followed by a line that names each block that is not text."""
    lines = [message["text"]]
    for block in message.get("content", ()):
        if block["type"] != "text" and not block.get("hidden"):
            name = block.get("uri") or dig_text(block, "resource", "uri") or block.get("mime_type")
            lines += [f"[{block['type']}: {name}]" if name else f"[{block['type']}]", block_text(block)]
    return "\n".join(filter(None, lines))


def payload_text(value: Any) -> str:
    if value in (None, {}):
        return ""
    return value if isinstance(value, str) else json_text(value, compact=True)


def is_progress(content: ToolContent) -> bool:
    return "extra" in content and content["extra"] == PROGRESS.value


def output_text(
    tool_call_id: str, content: list[ToolContent], raw_output: Any, terminal: Callable[[str], str | None]
) -> str:
    """A tool call's text and terminal output, plus its raw output if those are empty or only progress.

    `terminal` looks up a terminal's output by id. Some agents use the call's id as the terminal's.
    """
    texts = [block_text(each["content"]) for each in content if "content" in each]
    names = [each["terminal_id"] for each in content if "terminal_id" in each]
    outputs = map(terminal, dict.fromkeys([*names, tool_call_id]))
    text = "\n".join(filter(None, (*texts, *outputs)))
    is_result = text and not (content and all(map(is_progress, content)))
    return text if is_result else text + payload_text(raw_output)
