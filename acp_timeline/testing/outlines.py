"""The outline: what a user sees of a timeline, as plain data that any reducer can give."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from acp_timeline.events import BlockContent, TerminalReference, TextBlock
from acp_timeline.projections import attachments
from acp_timeline.reducer import Message, Plan, Session, State, ToolCall, Turn

Outline: TypeAlias = dict[str, list[dict[str, Any]]]


def outline(state: State, *, details: bool = False) -> Outline:
    """Each session's turns, with `id`, `prompt`, `items` (text and tools), `stop_reason` and `files`.

    A rewound turn also has `undone`. With `details`, a tool also has its `output`, and a turn its `plan`.
    """
    return {
        session.id: [_turn(turn, session, details) for turn in session.turns] for session in state.sessions
    }


def _turn(turn: Turn, session: Session, details: bool) -> dict[str, Any]:
    shown: dict[str, Any] = {
        "id": turn.id,
        "prompt": turn.prompt and turn.prompt.text,
        "items": list(_items(turn, details)),
        "stop_reason": turn.stop_reason,
        "files": [file.uri for file in attachments(turn, session.cwd)],
    }
    if turn.undone:
        shown["undone"] = True
    return shown | {"plan": _steps(turn)} if details else shown


def _items(turn: Turn, details: bool) -> Iterator[dict[str, Any]]:
    for item in turn.items:
        parent = {} if item.parent_tool_call_id is None else {"parent": item.parent_tool_call_id}
        if isinstance(item, ToolCall):
            facts = {"tool_call_id": item.tool_call_id, "title": item.title, "status": item.status}
            output = {"output": "".join(_output(item, turn))} if details else {}
            yield {"kind": "tool", **facts, **output, **parent}
        elif isinstance(item, Message) and item.text:
            yield {"kind": "message" if item.role == "agent" else item.role, "text": item.text, **parent}


def _output(tool: ToolCall, turn: Turn) -> Iterator[str]:
    for each in tool.content:
        if isinstance(each, BlockContent) and isinstance(each.content, TextBlock):
            yield each.content.text
        elif isinstance(each, TerminalReference):
            yield from (found.output for found in turn.terminals if found.terminal_id == each.terminal_id)


def _steps(turn: Turn) -> list[str]:
    plans = [item.plan for item in turn.items if isinstance(item, Plan) and not item.removed]
    return [entry.content for plan in plans for entry in plan.entries]
