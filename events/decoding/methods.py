"""Decodes the typed events that follow a `Request` or a `Response`, with a table of methods for each."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from .. import requests as ev
from ..base import KEEP, Event
from ..connection import Connection
from ..content import Block, Command, ConfigOption, ListedSession, PermissionOption, RpcError
from ..copying import maker
from ..dialects import questions
from ..dialects.drafts import READ
from ..framing.frame import Frame
from ..json_values import Json, dig, dig_list, dig_text, optional
from ..requests import Request
from ..updates import SessionInfoUpdate, TerminalUpdate, ToolUpdate
from .structure import hook_for, structure
from .updates import decode_update, unknown_blocks
from .vendors import Vendors

_Fields: TypeAlias = dict[str, Any]
# A reader takes a call, its session, and its params or its result.
_Reader: TypeAlias = Callable[[Request, str, _Fields, Connection, Vendors], Iterator[Event]]

REQUEST_CANCELLED = -32800
OPENERS = ("session/new", "session/load", "session/resume", "session/fork")

# Faster constructors for the events that almost every turn has.
_prompt_sent, _prompt_ended = maker(ev.PromptSent), maker(ev.PromptEnded)
_permission_requested, _permission_answered = maker(ev.PermissionRequested), maker(ev.PermissionAnswered)
_blocks, _options = hook_for(tuple[Block, ...]), hook_for(tuple[PermissionOption, ...])


def decode_request(
    call: Request, params: _Fields, connection: Connection, vendors: Vendors
) -> Iterable[Event]:
    if call.session_id is not None and call.method in _REQUESTS:
        return _REQUESTS[call.method](call, call.session_id, params, connection, vendors)
    if call.method == "initialize":
        return [_handshake(params, connection)]
    if (unwrap := vendors.tables.wrappers.get(call.method)) and (wrapped := unwrap(params)):
        return decode_update(*wrapped, connection, vendors, call)
    read = vendors.tables.requests.get(call.method)
    return read(call, params, connection) if read else ()


def decode_result(
    call: Request, result: _Fields, connection: Connection, vendors: Vendors, at: Frame
) -> Iterable[Event]:
    if call.session_id is not None and call.method in _RESULTS:
        return _RESULTS[call.method](call, call.session_id, result, connection, vendors, at)
    if call.method in OPENERS:
        return _opened(call, result, connection)
    if call.method == "session/list":
        return [_listed(call.params.value, result)]
    if call.method == "initialize":
        handshake = _handshake(result, connection)
        connection.v2 = (handshake.protocol_version or 1) >= 2
        connection.usage_scope = vendors.scope_of(handshake)
        return [handshake]
    read = vendors.tables.results.get(call.method)
    return read(call, result, connection) if read else ()


def decode_error(call: Request, error: RpcError, connection: Connection) -> Iterator[Event]:
    yield from questions.answer(call, {}, connection)
    method, session, cancelled = call.method, call.session_id, error.code == REQUEST_CANCELLED
    if session is None:
        return
    if method == "session/prompt":
        yield ev.PromptEnded(session, call.request_id, error=error)
    elif method == "session/request_permission":
        yield ev.PermissionAnswered(session, call.request_id, "cancelled" if cancelled else "error")
    elif method == "elicitation/create":
        yield ev.ElicitationAnswered(session, call.request_id, "cancel" if cancelled else "error")
    elif method in ("session/load", "session/resume", READ):
        yield ev.LoadFailed(session, error)


def _replays(method: str, params: Any) -> bool:
    return method == "session/load" or (
        method == "session/resume" and dig(params, "replayFrom", "type") == "start"
    )


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _rest(fields: _Fields, *taken: str) -> Json | None:
    rest = fields.copy()
    for key in taken:
        rest.pop(key, None)
    return Json.of(rest) if rest else None


def _handshake(fields: _Fields, connection: Connection) -> ev.Handshake:
    version = fields.get("protocolVersion")
    connection.is_acp |= type(version) is int
    info = fields.get("info") or fields.get("agentInfo") or fields.get("clientInfo")
    name, release = dig_text(info, "name"), dig_text(info, "version")
    return ev.Handshake(version if type(version) is int else None, name, Json.of(fields), release)


# Requests.


def _load(
    call: Request, session: str, params: _Fields, connection: Connection, _: Vendors
) -> Iterator[Event]:
    yield (ev.LoadStarted if _replays(call.method, params) else ev.ResumeStarted)(session)


def _prompt(
    call: Request, session: str, params: _Fields, connection: Connection, _: Vendors
) -> Iterator[Event]:
    content = _blocks(params["prompt"])
    connection.launches.pop(session, None)  # A call that was cancelled may never have ended.
    key = _text(params.get("idempotencyKey")) if connection.v2 else None
    yield _prompt_sent(
        session,
        content,
        call.request_id,
        optional(params.get("_meta")),
        key,
        line=call.line,
        sender=call.sender,
        time=call.time,
    )
    if not connection.v2:
        yield from unknown_blocks(content)
    if len(content) < len(params["prompt"]):
        raise ValueError("a block lacks a required field, and was left out")


def _permission(
    call: Request, session: str, params: _Fields, connection: Connection, vendors: Vendors
) -> Iterator[Event]:
    holder = (
        "subject" if "subject" in params and dig(params, "subject", "type") == "tool_call" else "toolCall"
    )
    tool = (params["subject"] if holder == "subject" else params).get("toolCall")
    update = None if tool is None else {**tool, "sessionUpdate": "tool_call_update"}
    events = decode_update(session, update, connection, vendors, call) if update else []
    yield _permission_requested(
        session,
        call.request_id,
        _options(dig_list(params, "options")),
        events[0] if events and isinstance(events[0], ToolUpdate) else None,
        _text(params.get("title")),
        _text(params.get("description")),
        _rest(params, "sessionId", "options", "title", "description", holder),
        line=call.line,
        sender=call.sender,
        time=call.time,
    )
    yield from events[1:]


def _elicitation(call: Request, session: str, params: _Fields, *__: object) -> Iterator[Event]:
    keys = ("mode", "elicitationId", "toolCallId", "url")
    mode, name, tool, url = (dig_text(params, key) for key in keys)
    message, extra = structure(params["message"], str), _rest(params, "sessionId", "message", *keys)
    yield ev.ElicitationRequested(session, call.request_id, message, mode, name, tool, url, extra)


def _completion(_: Request, session: str, params: _Fields, *__: object) -> Iterator[Event]:
    yield ev.ElicitationCompleted(session, structure(params["elicitationId"], str))


def _cancel(_: Request, session: str, *__: object) -> Iterator[Event]:
    yield ev.CancelRequested(session)


_REQUESTS: dict[str, _Reader] = {
    "session/load": _load,
    "session/resume": _load,
    "session/prompt": _prompt,
    "session/cancel": _cancel,
    "session/close": _cancel,
    "session/request_permission": _permission,
    "elicitation/create": _elicitation,
    "elicitation/complete": _completion,
}


# Results.


def _opened(call: Request, result: _Fields, connection: Connection) -> Iterator[Event]:
    params, named = call.params.value, call.session_id
    is_new = call.method in ("session/new", "session/fork")
    session = structure(result["sessionId"], str) if is_new or named is None else named
    parent = named if call.method == "session/fork" else None
    connection.enter(session)
    connection.opened.add(session)
    connection.launches.pop(session, None)
    connection.left_behind.discard(session)
    yield ev.SessionOpened(session, dig_text(params, "cwd"), optional(dig(params, "_meta")), parent, is_new)
    yield from _settings(call, session, result, connection)


def _settings(_: Request, session: str, result: _Fields, *__: object) -> Iterator[Event]:
    options, commands = result.get("configOptions"), result.get("availableCommands")
    yield ev.SettingsChanged(
        session,
        dig_text(result, "modes", "currentModeId"),
        optional(dig(result, "modes", "availableModes")),
        structure(options, tuple[ConfigOption, ...]) if isinstance(options, list) else None,
        structure(commands, tuple[Command, ...]) if isinstance(commands, list) else None,
        _rest(result, "sessionId", "modes", "configOptions", "availableCommands"),
        dig_text(result, "models", "currentModelId"),
    )


def _mode_set(call: Request, session: str, *_: object) -> Iterator[Event]:
    yield ev.SettingsChanged(session, dig_text(call.params, "modeId"))


def _model_set(call: Request, session: str, *_: object) -> Iterator[Event]:
    yield ev.SettingsChanged(session, model=dig_text(call.params, "modelId"))


def _title_set(_: Request, session: str, result: _Fields, *__: object) -> Iterator[Event]:
    yield SessionInfoUpdate(session, dig_text(result, "title") or KEEP)


def _closed(_: Request, session: str, *__: object) -> Iterator[Event]:
    yield ev.SessionClosed(session)


def _deleted(_: Request, session: str, *__: object) -> Iterator[Event]:
    yield ev.SessionDeleted(session)


def _listed(params: Any, result: _Fields) -> Event:
    sessions = structure(dig_list(result, "sessions"), tuple[ListedSession, ...])
    return ev.SessionsListed(sessions, dig(params, "cursor") is None, dig_text(params, "cwd"))


def _prompt_answer(
    call: Request, session: str, result: _Fields, connection: Connection, vendors: Vendors, at: Frame
) -> Iterator[Event]:
    connection.launches.pop(session, None)
    reason, message_id = _text(result.get("stopReason")), _text(result.get("messageId"))
    if reason is None and (connection.v2 or message_id is not None):
        yield ev.PromptAccepted(session, call.request_id, message_id)
    else:
        usage, extra = optional(result.get("usage")), _rest(result, "stopReason", "usage")
        yield _prompt_ended(
            session,
            call.request_id,
            reason,
            vendors.failure(result),
            usage,
            extra,
            False,
            vendors.counting(result, connection),
            line=at.line,
            sender=at.sender,
            time=at.time,
        )


def _permission_answer(
    call: Request, session: str, result: _Fields, _: Connection, __: Vendors, at: Frame
) -> Iterator[Event]:
    outcome, option = dig_text(result, "outcome", "outcome"), dig_text(result, "outcome", "optionId")
    yield _permission_answered(
        session, call.request_id, outcome or "error", option, line=at.line, sender=at.sender, time=at.time
    )


def _elicitation_answer(call: Request, session: str, result: _Fields, *__: object) -> Iterator[Event]:
    action = dig_text(result, "action") or "error"
    content = optional(result.get("content")) if action == "accept" else None
    yield ev.ElicitationAnswered(session, call.request_id, action, content)


def _terminal(call: Request, session: str, result: _Fields, *__: object) -> Iterator[Event]:
    """In v1 the client runs the terminals, so only its responses show their output."""
    params = call.params.value
    terminal = dig_text(result, "terminalId") or dig_text(params, "terminalId")
    if terminal is None:
        return
    if call.method == "terminal/create":
        arguments = shlex.join(structure(dig_list(params, "args"), tuple[str, ...]))
        command = f"{dig_text(params, 'command') or ''} {arguments}".strip()
        yield TerminalUpdate(session, terminal, command, dig_text(params, "cwd"), announced=True)
    elif call.method == "terminal/output":
        output = structure(result["output"], str).encode(errors="surrogatepass")
        status, cut = optional(result.get("exitStatus")) or KEEP, result.get("truncated") is True
        yield TerminalUpdate(session, terminal, output=output, exit_status=status, truncated=cut)
    elif call.method == "terminal/wait_for_exit":
        yield TerminalUpdate(session, terminal, exit_status=Json.of(result))
    else:
        yield TerminalUpdate(session, terminal, released=True)


_RESULTS: dict[str, Callable[[Request, str, _Fields, Connection, Vendors, Frame], Iterator[Event]]] = {
    "session/prompt": _prompt_answer,
    "session/request_permission": _permission_answer,
    "elicitation/create": _elicitation_answer,
    "session/set_mode": _mode_set,
    "session/set_model": _model_set,
    "session/set_config_option": _settings,
    "session/set_title": _title_set,
    "session/close": _closed,
    "session/delete": _deleted,
    **{f"terminal/{name}": _terminal for name in ("create", "output", "wait_for_exit", "release")},
}
