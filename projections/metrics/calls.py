"""Facts about tool calls that the tables, ATIF and OTLP share."""

from ..document.derived import duration
from ..document.texts import output_text
from ..document.types import Tool, Turn


def tools_of(turn: Turn) -> list[Tool]:
    return [item for item in turn["items"] if item["kind"] == "tool"]


def tool_name(tool: Tool) -> str:
    return tool["name"] or tool["tool_kind"]


def wait_seconds(tool: Tool) -> float | None:
    waits = (duration(each.get("asked_at"), each.get("answered_at")) for each in tool["waits"])
    known = [wait for wait in waits if wait is not None]
    return round(sum(known, 0.0), 6) if known else None


class Outputs:
    """The output of one turn's tool calls, as text."""

    def __init__(self, turn: Turn) -> None:
        self._terminals = {each["terminal_id"]: each["output"] for each in turn["terminals"]}

    def of(self, tool: Tool) -> str:
        return output_text(tool["tool_call_id"], tool["content"], tool["raw_output"], self._terminals.get)
