"""What stable ACP requires of each message: fields, their types, closed sets of words and absolute paths.

`shapes.py` has the notation. Most optional fields that require nothing of their own are left out.
Tests derived from the schemas show where these tables fall behind.
"""

from attrs import frozen

from .shapes import PATH, Either, Shape, Tagged, Values


@frozen
class Required:
    """The params and the result of each method, and each kind of update. A notification has no result."""

    calls: dict[str, tuple[Shape, Shape]]
    updates: dict[str, Shape]


class _Parts:
    """Shapes that several messages share. Most enums and unions are closed in v1 and open in v2."""

    def __init__(self, v2: bool) -> None:
        self.v2 = v2
        self.block = self._block()
        self.tool_content = self._tool_content()
        self.tool = {
            "toolCallId": str,
            "name?": str,
            "kind?": self.words("read edit delete move search execute think fetch switch_mode other"),
            "status?": self.words("pending in_progress completed failed"),
            "content?": [self.tool_content],
            "locations?": [{"path": PATH, "line?": int}],
        }
        self.config_options = [self._config_option()]
        self.commands = [self._command()]
        self.state = self._state()

    def words(self, words: str) -> Shape:
        return str if self.v2 else tuple(words.split())

    def some(self, shape: Shape) -> Shape:
        return [shape, ...] if self.v2 else [shape]

    def union(self, tag: str, common: Shape = None, /, **variants: Shape) -> Tagged:
        return Tagged(tag, variants, other={} if self.v2 else None, common=common or {})

    def _block(self) -> Shape:
        media = {"data": str, "mimeType": str}
        return self.union(
            "type",
            {"annotations?": {"audience?": [self.words("assistant user")]}} if not self.v2 else {},
            text={"text": str},
            image=media,
            audio=media,
            resource_link={"uri": str, "name": str, **({"icons?": [{"src": str}]} if self.v2 else {})},
            resource={"resource": Either({"uri": str, "text": str}, {"uri": str, "blob": str})},
        )

    def _tool_content(self) -> Shape:
        one, two = {"path": PATH}, {"path": PATH, "oldPath": PATH}
        change = self.union("operation", add=one, delete=one, modify=one, move=two, copy=two)
        changes = {"changes": [change, ...], "patch?": {"format": str, "text": str}}
        return self.union(
            "type",
            content={"content": self.block},
            diff=changes if self.v2 else {"path": PATH, "oldText?": str, "newText": str},
            terminal={"terminalId": str},
            session={"sessionId": str},
        )

    def _config_option(self) -> Shape:
        choices = self.some({"value": str, "name": str})
        groups = self.some({"groupId" if self.v2 else "group": str, "name": str, "options": choices})
        return self.union(
            "type",
            {"configId" if self.v2 else "id": str, "name": str},
            select={"currentValue": str, "options": Either(choices, groups)},
            boolean={"currentValue": bool},
        )

    def _command(self) -> Shape:
        named, hint = {"name": str, "description": str}, {"hint": str}
        if self.v2:
            return self.union("type", named, command={"input?": self.union("type", text=hint)})
        return {**named, "input?": hint}

    def _state(self) -> Shape:
        work = self.union(
            "type", terminal={"terminalId": str}, tool_call={"toolCallId": str}, subagent={"sessionId": str}
        )
        listed = {"background?": [work]} if self.v2 else {}
        failure = {"error?": {"code": int, "message": str}}
        idle = Tagged(
            "stopReason", {"error": failure}, other={}, untagged={"stopReason?": str}, common=listed
        )
        states = {"running": listed, "requires_action": listed, "unknown": listed, "idle": idle}
        return Tagged("state", states, other={})


def _updates(parts: _Parts) -> dict[str, Shape]:
    v2, blocks = parts.v2, [parts.block]
    chunk = {"content": parts.block, "messageId" if v2 else "messageId?": str}
    message = {"messageId": str, "content?": blocks}
    priority, status = parts.words("high medium low"), parts.words("pending in_progress completed")
    entries = {"entries": [{"content": str, "priority": priority, "status": status}]}
    plan = parts.union("type", {"planId": str}, items=entries, markdown={"content": str, "path?": PATH})
    both = {
        "user_message_chunk": chunk,
        "agent_message_chunk": chunk,
        "agent_thought_chunk": chunk,
        "session_message_chunk": {"messageId": str, "content": parts.block},
        "session_message": message,
        "tool_call_update": {**parts.tool, "title?": str},
        "plan_update": {"plan": plan},
        "plan_removed": {"planId": str},
        "available_commands_update": {"availableCommands": parts.commands},
        "config_option_update": {"configOptions": parts.config_options},
        "session_info_update": {"title?": str, "updatedAt?": str},
        "usage_update": {
            **({"used?": int, "size?": int} if parts.v2 else {"used": int, "size": int}),
            "cost?": {"amount": float, "currency": str},
        },
        "notice": {"severity": str, "title": str},
        "compaction_update": {"compactionId": str, "status?" if v2 else "status": str, "summary?": blocks},
        "compaction_summary_chunk": {"compactionId": str, "content": parts.block},
        "subagent_update": {"sessionId": str, "state?": parts.state, "cwd?": PATH, **_ROOTS},
    }
    if not v2:
        return both | {
            "tool_call": {**parts.tool, "title": str},
            "plan": entries,
            "current_mode_update": {"currentModeId": str},
        }
    screen = {"output?": {"data": str}, "size?": {"cols": int, "rows": int}, "exitStatus?": _EXIT}
    return both | {
        "user_message": message,
        "agent_message": message,
        "agent_thought": message,
        "state_update": parts.state,
        "tool_call_content_chunk": {"toolCallId": str, "content": parts.tool_content},
        "terminal_update": {"terminalId": str, "cwd?": PATH, **screen},
        "terminal_output_chunk": {"terminalId": str, "data": str},
        "replay_complete": {},
    }


_SESSION = {"sessionId": str}
_TERMINAL = {**_SESSION, "terminalId": str}
_ROOTS = {"additionalDirectories?": [PATH]}
_PAIRS = [{"name": str, "value": str}]
_INFO = {"name": str, "version": str}
_EXIT = {"exitCode?": int, "signal?": str}


def _elicitation(parts: _Parts) -> Shape:
    titled = parts.some({"const": str, "title": str})
    listed = Tagged("type", {"string": {"enum": parts.some(str)}}, other={}, untagged={"anyOf": titled})
    string = {"format?": parts.words("email uri date date-time"), "enum?": parts.some(str), "oneOf?": titled}
    items = Either(listed, {"anyOf": titled})
    fields = Values(Tagged("type", {"string": string, "array": {"items": items}}, other={}))
    mark = "" if parts.v2 else "?"
    form = {"message": str, "requestedSchema": {f"type{mark}": ("object",), f"properties{mark}": fields}}
    modes = {"form": form, "url": {"message": str, "elicitationId": str, "url": str}}
    return Tagged("mode", modes, other={"message": str}, common=Either(_SESSION, {"requestId": object}))


def _calls(parts: _Parts) -> dict[str, tuple[Shape, Shape]]:
    listed = {**_SESSION, "cwd": PATH, **_ROOTS}
    login = {"state": str, "accounts?": [{"label": str}]}
    return {
        "auth/status": ({}, login),
        "auth/status_update": (login, None),
        "session/set_title": ({**_SESSION, "title": str}, {"title": str}),
        "session/list": ({"cwd?": PATH}, {"sessions": [listed]}),
        "session/delete": (_SESSION, {}),
        "session/close": (_SESSION, {}),
        "session/cancel": (_SESSION, None),
        "elicitation/create": (_elicitation(parts), {"action": str}),
        "elicitation/complete": ({"elicitationId": str}, None),
        "$/cancel_request": ({"requestId": object}, None),
    }


def _permission(parts: _Parts, about: dict[str, Shape]) -> tuple[Shape, Shape]:
    kind = parts.words("allow_once allow_always reject_once reject_always")
    options = parts.some({"optionId": str, "name": str, "kind": kind})
    outcome = parts.union("outcome", cancelled={}, selected={"optionId": str})
    return {**_SESSION, **about, "options": options}, {"outcome": outcome}


def _workplace(parts: _Parts) -> dict[str, Shape]:
    return {"cwd": PATH, **_ROOTS, "systemPrompt?": {"mode": str, "content": [parts.block, ...]}}


def _v1() -> Required:
    parts = _Parts(v2=False)
    remote = {"name": str, "url": str, "headers": _PAIRS}
    local = {"name": str, "command": PATH, "args": [str], "env": _PAIRS}
    # `acp` is not yet stable, and has a capability of its own.
    servers = [Tagged("type", {"http": remote, "sse": remote, "acp": {}}, other=local, untagged=local)]
    opening = {**_workplace(parts), "mcpServers": servers}
    named = [{"id": str, "name": str}]
    modes = {"currentModeId": str, "availableModes": named}
    settings = {"modes?": modes, "configOptions?": parts.config_options}
    value = {"value": str}
    choice = Tagged("type", {"boolean": {"value": bool}}, value, value, {**_SESSION, "configId": str})
    reason = parts.words("end_turn max_tokens max_turn_requests refusal cancelled")
    command = {**_SESSION, "command": str, "args?": [str], "env?": _PAIRS, "cwd?": PATH}
    calls = {
        "initialize": (
            {"protocolVersion": int, "clientInfo?": _INFO},
            {"protocolVersion": int, "agentInfo?": _INFO, "authMethods?": named},
        ),
        "authenticate": ({"methodId": str}, {}),
        "logout": ({}, {}),
        "session/new": (opening, {**_SESSION, **settings}),
        "session/load": ({**_SESSION, **opening}, settings),
        "session/resume": ({**_SESSION, **_workplace(parts), "mcpServers?": servers}, settings),
        "session/set_mode": ({**_SESSION, "modeId": str}, {}),
        "session/set_config_option": (choice, {"configOptions": parts.config_options}),
        "session/prompt": ({**_SESSION, "prompt": [parts.block]}, {"stopReason": reason}),
        "session/request_permission": _permission(parts, {"toolCall": parts.tool}),
        "fs/read_text_file": ({**_SESSION, "path": PATH, "line?": int, "limit?": int}, {"content": str}),
        "fs/write_text_file": ({**_SESSION, "path": PATH, "content": str}, {}),
        "terminal/create": (command, {"terminalId": str}),
        "terminal/output": (_TERMINAL, {"output": str, "truncated": bool, "exitStatus?": _EXIT}),
        "terminal/wait_for_exit": (_TERMINAL, _EXIT),
        "terminal/kill": (_TERMINAL, {}),
        "terminal/release": (_TERMINAL, {}),
    }
    return Required(_calls(parts) | calls, _updates(parts))


def _v2() -> Required:
    parts = _Parts(v2=True)
    server = parts.union(
        "type",
        http={"name": str, "url": str, "headers?": _PAIRS},
        stdio={"name": str, "command": PATH, "args?": [str], "env?": _PAIRS},
    )
    opening = {**_workplace(parts), "mcpServers?": [server]}
    settings = {"configOptions?": parts.config_options, "availableCommands?": parts.commands}
    values = {"id": {"value": str}, "boolean": {"value": bool}}
    choice = Tagged("type", values, other={"value": object}, common={**_SESSION, "configId": str})
    login = parts.union("type", {"methodId": str, "name": str}, agent={}, terminal={"env?": _PAIRS})
    subject = parts.union("type", tool_call={"toolCall": parts.tool}, command={"command": str, "cwd": PATH})
    hello = {"protocolVersion": int, "info": _INFO}
    calls = {
        "initialize": (hello, {**hello, "authMethods?": [login]}),
        "auth/login": ({"methodId": str}, {}),
        "auth/logout": ({}, {}),
        "session/new": (opening, {**_SESSION, **settings}),
        "session/resume": ({**_SESSION, **opening, "replayFrom?": {"type": str}}, settings),
        "session/set_config_option": (choice, {"configOptions": parts.config_options}),
        "session/prompt": ({**_SESSION, "prompt": [parts.block, ...]}, {"messageId": str}),
        "session/request_permission": _permission(parts, {"title": str, "subject?": subject}),
        "tool_call/cancel": ({**_SESSION, "toolCallId": str}, {}),
        "terminal/cancel": (_TERMINAL, {}),
    }
    return Required(_calls(parts) | calls, _updates(parts))


REQUIRED = {1: _v1(), 2: _v2()}
