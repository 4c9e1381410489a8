"""Codex, and agents that copied it: a terminal's output streams in its tool's `_meta`."""

from collections.abc import Callable

from ..base import KEEP, Event
from ..connection import Connection
from ..content import PROGRESS, BlockContent, RpcError, TextBlock
from ..json_values import Json, dig_text
from ..requests import TurnFailed
from ..updates import TerminalOutputChunk, TerminalUpdate, ToolContentChunk, ToolUpdate, Update
from .dialect import Dialect, Fields, Updates


def _started(session: str, terminal: str, fields: Fields) -> list[Event]:
    return [TerminalUpdate(session, terminal, cwd=dig_text(fields, "cwd") or KEEP, announced=True)]


def _printed(session: str, terminal: str, fields: Fields) -> list[Event]:
    data = dig_text(fields, "data")
    return [TerminalOutputChunk(session, terminal, data.encode(errors="surrogatepass"))] if data else []


def _exited(session: str, terminal: str, fields: Fields) -> list[Event]:
    status = {"exitCode": fields.get("exit_code"), "signal": fields.get("signal")}
    return [TerminalUpdate(session, terminal, exit_status=Json.of(status))]


def _of_terminal(
    read: Callable[[str, str, Fields], list[Event]],
) -> Callable[[Update, Fields, Connection], Updates]:
    def read_meta(event: Update, fields: Fields, _: Connection) -> Updates:
        terminal = dig_text(fields, "terminal_id") if isinstance(event, ToolUpdate) else None
        following = read(event.session_id, terminal, fields) if terminal else []
        return event, *following

    return read_meta


def _progress(event: Update, fields: Fields, _: Connection) -> Updates:
    """An MCP tool's progress, a line at a time. Its result comes as raw output."""
    if not (isinstance(event, ToolUpdate) and (text := dig_text(fields, "data"))):
        return (event,)
    return event, ToolContentChunk(
        event.session_id, event.tool_call_id, BlockContent(TextBlock(f"{text}\n"), PROGRESS)
    )


def _status(event: Update, fields: Fields, _: Connection) -> Updates:
    """A `systemError` fails the turn. Codex then sends the cause as a message, and ends with `end_turn`."""
    if dig_text(fields, "threadStatus", "type") == "systemError":
        return event, TurnFailed(event.session_id, RpcError(None, ""))
    return (event,)


DIALECT = Dialect(
    meta={
        "codex": _status,
        "terminal_info": _of_terminal(_started),
        "terminal_output": _of_terminal(_printed),
        "terminal_output_delta": _of_terminal(_printed),
        "terminal_exit": _of_terminal(_exited),
        "mcp_output_delta": _progress,
    }
)
