"""Functions that look up common values of a session or a turn."""

from typing import Any, Literal

from acp_timeline.events import Cost
from acp_timeline.reducer import Elicitation, Item, Message, Permission, Session, State, ToolCall, Turn
from acp_timeline.reducer.family import children, family
from acp_timeline.reducer.questions import owed_answers
from acp_timeline.reducer.state import WORKING

from .document.derived import changed_paths, with_restated
from .document.file_context import context_of, file_context
from .document.lazy import built
from .document.texts import output_text


def final_answer(turn: Turn, session: Session | None = None) -> str:
    """What the agent itself said after its last tool call, as views show it. Empty if it said nothing then.

    A line that only names a file is hidden if a supplement of this turn carries that file.
    Given the `session`, a supplement of any turn will do.
    """
    own_files = {name: each.attachments for name, each in turn.recovered.items()}
    files = context_of(session) if session else file_context(None, own_files)
    texts: list[str] = []
    for item, restated in with_restated(turn):
        if item.parent_tool_call_id is not None:
            continue
        if isinstance(item, ToolCall):
            texts = []
        elif isinstance(item, Message) and item.role == "agent" and not restated:
            texts.append(files.shown(item.text, turn.replayed))
    return "\n\n".join(filter(None, texts))


def tool_children(turn: Turn, tool_call_id: str) -> list[Item]:
    """The items of the subagent that a call started. Nested subagents' items are under their own calls."""
    return [item for item in turn.items if item.parent_tool_call_id == tool_call_id]


def session_children(state: State, session_id: str) -> list[Session]:
    """The sessions that work for this one."""
    return children(state, session) if (session := state.session(session_id)) else []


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
    """The permissions that wait for an answer, oldest first. Each is answered under its `request_id`."""
    asked = ((turn, item) for turn, item in owed_answers(session) if isinstance(item, Permission))
    return [item for turn, item in asked if item.outcome is None or not turn.ended]


def open_requests(state: State, session_id: str) -> list[Permission | Elicitation]:
    """Every unanswered request of a session and its subagents. After a cancel, answer them all."""
    sessions = family(state, session) if (session := state.session(session_id)) else []
    return [item for each in sessions for _, item in owed_answers(each)]


def session_status(session: Session) -> Literal["idle", "running", "waiting", "closed"]:
    """A session is `waiting` while the agent needs the user. It is `running` during a turn or a load."""
    if session.closed:
        return "closed"
    asked = (item for turn, item in owed_answers(session) if not turn.ended)
    is_asking = any((each.outcome if isinstance(each, Permission) else each.action) is None for each in asked)
    if is_asking or session.state == "requires_action":
        return "waiting"
    return "running" if session.running_turn or session.loading or session.state in WORKING else "idle"


def changed_files(turn: Turn) -> list[str]:
    """The paths that completed tool calls say they changed, each once. Shell commands do not say."""
    return list(dict.fromkeys(path for tool in tool_calls(turn) for path in changed_paths(tool)))


def usage(turn: Turn) -> dict[str, Any]:
    """The token counts that ended the turn, as sent. Some agents count the turn, others the session."""
    value = turn.usage.value if turn.usage else None
    return value if isinstance(value, dict) else {}


def cost(session: Session, turn: Turn) -> Cost | None:
    """The turn's cost: the rise in the session's running total. None if either total is unknown."""
    return turn.cost
