"""Everyday questions about a turn."""

from collections.abc import Iterator
from itertools import chain, takewhile
from typing import Any

from acp_timeline.events import ChangeSet, Cost, TextDiff
from acp_timeline.reducer import Item, Message, Permission, Session, State, ToolCall, Turn

from .document.lazy import built
from .document.rules import Directives, refuses, with_restated
from .document.texts import output_text
from .metrics.spending import cost_rise


def final_answer(turn: Turn, session: Session | None = None) -> str:
    """What the agent itself said after its last tool call, as views show it. Empty if it said nothing then.

    A directive is hidden if its file was recovered for this turn or, given the `session`, for any.
    """
    own_files = {name: each.attachments for name, each in turn.recovered.items()}
    directives = Directives.of(session) if session else Directives(None, own_files)
    texts: list[str] = []
    for item, restated in with_restated(turn):
        if item.parent_tool_call_id is not None:
            continue
        if isinstance(item, ToolCall):
            texts = []
        elif isinstance(item, Message) and item.role == "agent" and not restated:
            texts.append(
                directives.hide(item.text, turn.replayed) if directives.may_hide(item) else item.text
            )
    return "\n\n".join(filter(None, texts))


def tool_children(turn: Turn, tool_call_id: str) -> list[Item]:
    """The items of the subagent that a call started. Its own subagents' are their calls' children."""
    return [item for item in turn.items if item.parent_tool_call_id == tool_call_id]


def session_children(state: State, session_id: str) -> list[Session]:
    """The sessions that work for this one."""
    return [session for session in state.sessions if session.parent_id == session_id]


def tool_calls(turn: Turn) -> list[ToolCall]:
    return [item for item in turn.items if isinstance(item, ToolCall)]


def tool_output(turn: Turn, tool: ToolCall) -> str:
    """A call's text and its terminals' output or, if it has neither, its raw output."""
    terminals = {terminal.terminal_id: terminal for terminal in turn.terminals}
    return output_text(
        tool.tool_call_id,
        built(tool.content),
        built(tool.raw_output),
        lambda name: terminals[name].output if name in terminals else None,
    )


def open_permissions(session: Session) -> list[Permission]:
    """The requests that have no answer, oldest first. Each is answered under its `request_id`."""
    items = (item for turn in session.turns for item in turn.items)
    return [item for item in items if isinstance(item, Permission) and item.outcome is None]


def changed_files(turn: Turn) -> list[str]:
    """The paths that completed tool calls say they changed, each once. Shell commands do not say."""
    paths: list[str | None] = []
    answers = {item.tool_call_id: item for item in turn.items if isinstance(item, Permission)}
    for tool in tool_calls(turn):
        asked = answers.get(tool.tool_call_id)
        chosen = [each for each in asked.options if each.option_id == asked.option_id] if asked else []
        # Some agents end a refused call as completed.
        if tool.status != "completed" or any(refuses(each.kind) for each in chosen):
            continue
        named: list[str | None] = []
        for content in tool.content:
            if isinstance(content, TextDiff):
                named.append(content.path)
            elif isinstance(content, ChangeSet):
                for change in content.changes:
                    named += [change.old_path if change.operation == "move" else None, change.path]
        edits = tool.kind in ("edit", "delete", "move")
        paths += named or [location.path for location in tool.locations if edits]
    return [path for path in dict.fromkeys(paths) if path]


def usage(turn: Turn) -> dict[str, Any]:
    """The token counts that ended the turn, as sent. Some agents count the turn, others the session."""
    value = turn.usage.value if turn.usage else None
    return value if isinstance(value, dict) else {}


def cost(session: Session, turn: Turn) -> Cost | None:
    """How much the session's cumulative cost rose in a turn, if the agent told."""
    total = turn.context.cost if turn.context else None
    if total is None:
        return None
    places = reversed(range(session.place_of(turn.id) or 0))
    earlier = chain((session.turns[place] for place in places), _before_reload(session, turn))
    before = next((each.context.cost for each in earlier if each.context and each.context.cost), None)
    return cost_rise(before, total)


def _before_reload(session: Session, turn: Turn) -> Iterator[Turn]:
    """The turns that a load replaced, newest first, up to `turn` if it is among them."""
    yield from reversed(list(takewhile(lambda each: each.id != turn.id, session.superseded)))
