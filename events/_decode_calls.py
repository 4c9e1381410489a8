"""The typed events that follow a `Request` or a `Response`."""

import shlex
from collections.abc import Iterator
from typing import Any

from ._base import KEEP, Event
from ._calls import (
    CancelRequested,
    ElicitationAnswered,
    ElicitationCompleted,
    ElicitationRequested,
    Handshake,
    LoadFailed,
    LoadStarted,
    PermissionAnswered,
    PermissionRequested,
    PromptAccepted,
    PromptEnded,
    PromptSent,
    SessionClosed,
    SessionOpened,
    SettingsChanged,
)
from ._content import Block, Command, ConfigOption, PermissionOption, RpcError
from ._decode_updates import Place, decode_update, text_as_bytes, unknown_blocks
from ._json import Json, dig, dig_list, dig_text
from ._pairing import Pending
from ._structure import structure
from ._updates import TerminalUpdate, ToolUpdate

REQUEST_CANCELLED = -32800
_OPENERS = ("session/new", "session/load", "session/resume", "session/fork")


def decode_request(request: Pending, params: dict[str, Any], place: Place, v2: bool) -> Iterator[Event]:
    method, session = request.method, request.session_id
    if method == "initialize":
        yield _handshake(params, place)
    elif session is None:
        return
    elif _replays(method, params):
        yield LoadStarted(session, **place)
    elif method == "session/prompt":
        content = structure(params["prompt"], tuple[Block, ...])
        yield PromptSent(session, content, request.request_id, _optional(params.get("_meta")), **place)
        yield from () if v2 else unknown_blocks(content, place)
        if len(content) < len(params["prompt"]):
            raise ValueError("a block lacks a required field, and was left out")
    elif method in ("session/cancel", "session/close"):
        yield CancelRequested(session, **place)
    elif method == "session/request_permission":
        yield from _permission(session, request, params, place, v2)
    elif method == "elicitation/create":
        keys = ("mode", "elicitationId", "toolCallId", "url")
        mode, key, tool, url = (dig_text(params, key) for key in keys)
        message, extra = structure(params["message"], str), _rest(params, "sessionId", "message", *keys)
        yield ElicitationRequested(session, request.request_id, message, mode, key, tool, url, extra, **place)
    elif method == "elicitation/complete":
        yield ElicitationCompleted(session, structure(params["elicitationId"], str), **place)


def decode_result(request: Pending, result: dict[str, Any], place: Place, v2: bool) -> Iterator[Event]:
    method, session, request_id = request.method, request.session_id, request.request_id
    if method == "initialize":
        yield _handshake(result, place)
    elif method in _OPENERS:
        params = request.params.value
        is_new = session is None or method in ("session/new", "session/fork")
        opened = session if session is not None and not is_new else structure(result["sessionId"], str)
        parent = session if method == "session/fork" else None
        yield SessionOpened(opened, dig_text(params, "cwd"), _optional(dig(params, "_meta")), parent, **place)
        yield _settings(opened, result, place)
    elif session is None:
        return
    elif method == "session/prompt":
        stop_reason, message_id = dig_text(result, "stopReason"), dig_text(result, "messageId")
        if stop_reason is None and (v2 or message_id is not None):
            yield PromptAccepted(session, request_id, message_id, **place)
        else:
            usage, extra = _optional(result.get("usage")), _rest(result, "stopReason", "usage")
            yield PromptEnded(session, request_id, stop_reason, None, usage, extra, **place)
    elif method == "session/request_permission":
        outcome = dig_text(result, "outcome", "outcome") or "error"
        yield PermissionAnswered(
            session, request_id, outcome, dig_text(result, "outcome", "optionId"), **place
        )
    elif method == "elicitation/create":
        action = dig_text(result, "action") or "error"
        content = _optional(result.get("content")) if action == "accept" else None
        yield ElicitationAnswered(session, request_id, action, content, **place)
    elif method == "session/set_mode":
        yield SettingsChanged(session, dig_text(request.params, "modeId"), **place)
    elif method == "session/set_config_option":
        yield _settings(session, result, place)
    elif method == "session/close":
        yield SessionClosed(session, **place)
    elif method.startswith("terminal/"):
        yield from _terminal(session, request, result, place)


def decode_error(request: Pending, error: RpcError, place: Place) -> Iterator[Event]:
    method, session, request_id = request.method, request.session_id, request.request_id
    cancelled = error.code == REQUEST_CANCELLED
    if session is None:
        return
    if method == "session/prompt":
        yield PromptEnded(session, request_id, error=error, **place)
    elif method == "session/request_permission":
        yield PermissionAnswered(session, request_id, "cancelled" if cancelled else "error", **place)
    elif method == "elicitation/create":
        yield ElicitationAnswered(session, request_id, "cancel" if cancelled else "error", **place)
    elif _replays(method, request.params):
        yield LoadFailed(session, error, **place)


def _replays(method: str, params: Any) -> bool:
    return method == "session/load" or (
        method == "session/resume" and dig(params, "replayFrom", "type") == "start"
    )


def _optional(value: Any) -> Json | None:
    return None if value is None else Json.of(value)


def _rest(fields: dict[str, Any], *taken: str) -> Json | None:
    return _optional({key: value for key, value in fields.items() if key not in taken} or None)


def _handshake(fields: dict[str, Any], place: Place) -> Handshake:
    version = fields.get("protocolVersion")
    info = fields.get("info") or fields.get("agentInfo") or fields.get("clientInfo")
    return Handshake(
        version if type(version) is int else None, dig_text(info, "name"), Json.of(fields), **place
    )


def _settings(session: str, result: dict[str, Any], place: Place) -> SettingsChanged:
    options, commands = result.get("configOptions"), result.get("availableCommands")
    return SettingsChanged(
        session,
        dig_text(result, "modes", "currentModeId"),
        _optional(dig(result, "modes", "availableModes")),
        structure(options, tuple[ConfigOption, ...]) if isinstance(options, list) else None,
        structure(commands, tuple[Command, ...]) if isinstance(commands, list) else None,
        _rest(result, "sessionId", "modes", "configOptions", "availableCommands"),
        **place,
    )


def _permission(
    session: str, request: Pending, params: dict[str, Any], place: Place, v2: bool
) -> Iterator[Event]:
    holder = "subject" if dig(params, "subject", "type") == "tool_call" else "toolCall"
    call = dig(params, "subject", "toolCall") if holder == "subject" else params.get("toolCall")
    events = (
        []
        if call is None
        else decode_update(session, {**call, "sessionUpdate": "tool_call_update"}, place, v2, {})
    )
    yield PermissionRequested(
        session,
        request.request_id,
        structure(dig_list(params, "options"), tuple[PermissionOption, ...]),
        next((event for event in events if isinstance(event, ToolUpdate)), None),
        dig_text(params, "title"),
        dig_text(params, "description"),
        _rest(params, "sessionId", "options", "title", "description", holder),
        **place,
    )
    yield from events[1:]


def _terminal(session: str, request: Pending, result: dict[str, Any], place: Place) -> Iterator[Event]:
    """v1's terminals are the client's, so only its answers tell what they hold."""
    params = request.params.value
    terminal = dig_text(result, "terminalId") or dig_text(params, "terminalId")
    if terminal is None:
        return
    if request.method == "terminal/create":
        arguments = shlex.join(structure(dig_list(params, "args"), tuple[str, ...]))
        command = f"{dig_text(params, 'command') or ''} {arguments}".strip()
        yield TerminalUpdate(session, terminal, command, dig_text(params, "cwd"), announced=True, **place)
    elif request.method == "terminal/output":
        output, status = text_as_bytes(structure(result["output"], str)), _optional(result.get("exitStatus"))
        cut = result.get("truncated") is True
        yield TerminalUpdate(
            session, terminal, output=output, exit_status=status or KEEP, truncated=cut, **place
        )
    elif request.method == "terminal/wait_for_exit":
        yield TerminalUpdate(session, terminal, exit_status=Json.of(result), **place)
    elif request.method == "terminal/release":
        yield TerminalUpdate(session, terminal, released=True, **place)
