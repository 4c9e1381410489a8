"""Rules on using only what the other side advertised."""

from collections.abc import Iterator
from typing import Any

from acp_timeline import events as ev
from acp_timeline.events.json_values import dig, dig_list, dig_text
from acp_timeline.reducer import reduce

from .seen import Breach, Note, Seen, Verdicts, contents, is_rebuilt

# For each feature that a client may use: the agent capability that it needs in v1 and in v2, or None.
_OF_AGENT: dict[str, tuple[str | None, str | None]] = {
    "session/new": (None, "session"),
    "session/load": ("loadSession", None),
    "session/resume": ("sessionCapabilities.resume", "session"),
    "session/close": ("sessionCapabilities.close", "session"),
    "session/list": ("sessionCapabilities.list", "session"),
    "session/delete": ("sessionCapabilities.delete", "session.delete"),
    "session/set_title": ("sessionCapabilities.title", "session.title"),
    "auth/status": ("auth.status", "auth.status"),
    "logout": ("auth.logout", None),
    "additionalDirectories": ("sessionCapabilities.additionalDirectories", "session.additionalDirectories"),
    "systemPrompt": ("sessionCapabilities.systemPrompt", "session.systemPrompt"),
    "the mode override": (
        "sessionCapabilities.systemPrompt.mode.override",
        "session.systemPrompt.mode.override",
    ),
    "an MCP server over stdio": (None, "session.mcp.stdio"),
    "an MCP server over http": ("mcpCapabilities.http", "session.mcp.http"),
    "an MCP server over sse": ("mcpCapabilities.sse", None),
    "an MCP server over acp": ("mcpCapabilities.acp", "session.mcp.acp"),
    "an image": ("promptCapabilities.image", "session.prompt.image"),
    "audio": ("promptCapabilities.audio", "session.prompt.audio"),
    "a resource": ("promptCapabilities.embeddedContext", "session.prompt.embeddedContext"),
}
# For each feature that an agent may use: the client capability that it needs in v1 and in v2, or None.
_OF_CLIENT: dict[str, tuple[str | None, str | None]] = {
    "fs/read_text_file": ("fs.readTextFile", None),
    "fs/write_text_file": ("fs.writeTextFile", None),
    **{
        f"terminal/{name}": ("terminal", None)
        for name in ("create", "output", "wait_for_exit", "kill", "release")
    },
    "form elicitation": ("elicitation.form", "elicitation.form"),
    "url elicitation": ("elicitation.url", "elicitation.url"),
    "a login in a terminal": ("auth.terminal", "auth.terminal"),
    "a keyed plan": ("plan", None),
    "a notice": ("session.notices", None),
    "a compaction": ("session.compaction", None),
    "a boolean option": ("session.configOptions.boolean", None),
    "a subagent": ("subagents", None),
}
_BLOCKS = {ev.ImageBlock: "an image", ev.AudioBlock: "audio", ev.ResourceBlock: "a resource"}
_OPENERS = ("session/new", "session/load", "session/resume")
_CANCELS = {"tool_call/cancel": "toolCallId", "terminal/cancel": "terminalId"}


def _needs(seen: Seen, code: str, thing: str) -> Verdicts:
    """Yields a breach if the recorded handshake lacks the capability that `thing` needs."""
    is_agents = thing in _OF_AGENT
    side, handshake = ("agent", seen.timeline.agent) if is_agents else ("client", seen.timeline.client)
    v1, v2 = (_OF_AGENT if is_agents else _OF_CLIENT).get(thing, (None, None))
    path = {1: v1, 2: v2}.get(seen.version or 0)
    if path is None or handshake is None:
        return
    details = handshake.details.value
    found = dig(details.get(f"{side}Capabilities", details.get("capabilities")), *path.split("."))
    # A client that offered another version has not said what it can do in this one.
    if (found is None or found is False) and handshake.protocol_version == seen.version:
        yield Breach(code, f"{thing} needs the capability {path}, which the {side} did not advertise")


def calls(seen: Seen, event: ev.Request) -> Verdicts:
    method = event.method
    yield from _needs(seen, f"{'session' if method in _OF_AGENT else 'client'}-method-unadvertised", method)
    if method == "elicitation/create":
        yield from _needs(seen, "elicitation-unadvertised", f"{dig_text(event.params, 'mode')} elicitation")
    elif method in _OPENERS:
        for thing in dict.fromkeys(_options(event.params.value)):
            yield from _needs(seen, "session-option-unadvertised", thing)
    elif method in _CANCELS and seen.version == 2:
        # The capability may have been withdrawn while this request was on its way, so any offer counts.
        key = _CANCELS[method]
        if (name := dig_text(event.params, key)) and not seen.note(
            "cancellable", event.session_id, key, name
        ):
            message = f"{method} names {name[:80]}, which never advertised capabilities.cancel"
            yield Breach("session-method-unadvertised", message, since=0)
    elif method == "session/set_mode" and not is_rebuilt(event):
        modes, mode = seen.session(event.session_id).available_modes, dig_text(event.params, "modeId")
        if modes and mode and mode not in [dig(each, "id") for each in dig_list(modes)]:
            yield Breach("session-option-unadvertised", f"the mode {mode[:80]} is not in availableModes")


def _options(params: Any) -> Iterator[str]:
    yield from (key for key in ("additionalDirectories", "systemPrompt") if dig(params, key))
    if dig(params, "systemPrompt", "mode") == "override":
        yield "the mode override"
    for server in dig_list(params, "mcpServers"):
        yield f"an MCP server over {dig_text(server, 'type')}"


def logins(seen: Seen, event: ev.Request) -> Verdicts:
    is_login = event.method in ("authenticate", "auth/login", "auth/logout")
    if not (is_login and seen.timeline.agent and seen.version):
        return
    offered, chosen = dig_list(seen.timeline.agent.details, "authMethods"), dig_text(event.params, "methodId")
    usable = [dig(each, "methodId") or dig(each, "id") for each in offered if dig(each, "type") != "terminal"]
    if not offered:
        yield Breach("auth-unadvertised", f"{event.method} was sent to an agent with no authMethods")
    elif chosen is not None and chosen not in usable:
        yield Breach("auth-unadvertised", f"the agent offered no method {chosen[:80]} for {event.method}")


def offered_logins(seen: Seen, event: ev.Handshake) -> Verdicts:
    if any(dig(each, "type") == "terminal" for each in dig_list(event.details, "authMethods")):
        yield from _needs(Seen(reduce(seen.timeline, event)), "auth-unadvertised", "a login in a terminal")


def prompts(seen: Seen, event: ev.PromptSent) -> Verdicts:
    for thing in dict.fromkeys(_BLOCKS.get(type(block), "") for block in event.content or ()):
        yield from _needs(seen, "prompt-block-unadvertised", thing)


def updates(seen: Seen, event: ev.Update | ev.SettingsChanged | ev.PermissionRequested) -> Verdicts:
    if thing := _feature(event):
        yield from _needs(seen, "update-unadvertised", thing)
    if isinstance(event, ev.ToolUpdate) and dig(event.capabilities, "cancel") is not None:
        yield Note(("cancellable", event.session_id, "toolCallId", event.tool_call_id))
    elif isinstance(event, ev.TerminalUpdate) and dig(event.capabilities, "cancel") is not None:
        yield Note(("cancellable", event.session_id, "terminalId", event.terminal_id))
    elif isinstance(event, ev.PermissionRequested) and event.tool:
        yield from updates(seen, event.tool)


def _feature(event: ev.Event) -> str | None:
    if isinstance(event, ev.Update) and event.sent is None and not isinstance(event, ev.ToolUpdate):
        return None  # A dialect built this event from a vendor's message, so it needs no ACP capability.
    if isinstance(event, ev.MessageChunk | ev.MessageUpdate):
        return "a subagent" if event.role == "session" else None
    if isinstance(event, ev.PlanRemoved) or (isinstance(event, ev.PlanUpdate) and event.keyed):
        return "a keyed plan"
    if isinstance(event, ev.Notice):
        return "a notice"
    if isinstance(event, ev.CompactionUpdate | ev.CompactionSummaryChunk):
        return "a compaction"
    if isinstance(event, ev.ConfigOptionsUpdate | ev.SettingsChanged):
        return (
            "a boolean option" if any(each.type == "boolean" for each in event.config_options or ()) else None
        )
    if isinstance(event, ev.SubagentUpdate):
        return "a subagent"
    return "a subagent" if any(isinstance(each, ev.SessionReference) for each in contents(event)) else None
