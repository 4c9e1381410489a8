"""Short builders of wire messages and transcript records, for cases written by hand."""

from typing import Any, TypeAlias

from acp_timeline.events import Decoder, Event
from acp_timeline.reducer import State, replay

Message: TypeAlias = dict[str, Any]

__all__ = [
    "assistant_record",
    "cancel",
    "error",
    "events",
    "handshake",
    "load",
    "new_session",
    "prompt",
    "request",
    "result",
    "say",
    "stop",
    "text",
    "think",
    "timeline",
    "tool_call",
    "tool_update",
    "update",
    "user",
    "user_record",
]

SESSION = "s1"


def request(method: str, id: int | str | None = None, **params: Any) -> Message:
    """A request, or with no `id` a notification."""
    return {"jsonrpc": "2.0", **({} if id is None else {"id": id}), "method": method, "params": params}


def result(id: int | str, **fields: Any) -> Message:
    return {"jsonrpc": "2.0", "id": id, "result": fields}


def error(id: int | str, message: str = "failed", code: int = -32603) -> Message:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}


def handshake(version: int = 1, *, client: Any = None, agent: Any = None) -> list[Message]:
    """The `initialize` request and its response. `client` and `agent` are their capabilities."""
    ours, theirs = ("clientCapabilities", "agentCapabilities") if version == 1 else ("capabilities",) * 2
    info: Message = {} if version == 1 else {"info": {"name": "demo", "version": "1"}}
    baseline: Message = {} if version == 1 else {"session": {}}
    return [
        request("initialize", "init", protocolVersion=version, **info, **{ours: client or {}}),
        result("init", protocolVersion=version, **info, **{theirs: agent or baseline}),
    ]


def new_session(session: str = SESSION, cwd: str = "/w", **params: Any) -> list[Message]:
    id = f"new-{session}"
    return [request("session/new", id, cwd=cwd, mcpServers=[], **params), result(id, sessionId=session)]


def load(*history: Message, session: str = SESSION, id: int | str = "load", cwd: str = "/w") -> list[Message]:
    """A successful v1 load, in which the agent resends `history`."""
    return [request("session/load", id, sessionId=session, cwd=cwd, mcpServers=[]), *history, result(id)]


def text(content: str | Message) -> Message:
    """A text block. Any other block passes through."""
    return {"type": "text", "text": content} if isinstance(content, str) else content


def prompt(*blocks: str | Message, id: int | str = 1, session: str = SESSION, **params: Any) -> Message:
    return request(
        "session/prompt", id, sessionId=session, prompt=[text(block) for block in blocks], **params
    )


def stop(reason: str = "end_turn", *, id: int | str = 1, **fields: Any) -> Message:
    return result(id, stopReason=reason, **fields)


def cancel(session: str = SESSION) -> Message:
    return request("session/cancel", sessionId=session)


def update(kind: str, /, *, session: str = SESSION, **fields: Any) -> Message:
    return request("session/update", sessionId=session, update={"sessionUpdate": kind, **fields})


def _chunk(kind: str, content: str | Message, id: str | None, fields: dict[str, Any]) -> Message:
    return update(kind, content=text(content), **({} if id is None else {"messageId": id}), **fields)


def say(content: str | Message, id: str | None = None, **fields: Any) -> Message:
    return _chunk("agent_message_chunk", content, id, fields)


def think(content: str | Message, id: str | None = None, **fields: Any) -> Message:
    return _chunk("agent_thought_chunk", content, id, fields)


def user(content: str | Message, id: str | None = None, **fields: Any) -> Message:
    return _chunk("user_message_chunk", content, id, fields)


def tool_call(id: str, title: str = "Run", **fields: Any) -> Message:
    return update("tool_call", toolCallId=id, title=title, **fields)


def tool_update(id: str, **fields: Any) -> Message:
    return update("tool_call_update", toolCallId=id, **fields)


def events(*messages: Message | list[Message]) -> list[Event]:
    """Decode messages, and lists of messages, as one connection. Each message counts as one line."""
    decoder = Decoder()
    flat = [each for group in messages for each in (group if isinstance(group, list) else [group])]
    return [event for message in flat for event in decoder.feed(message)]


def timeline(*messages: Message | list[Message]) -> State:
    return replay(events(*messages))


def user_record(id: str, content: Any, **fields: Any) -> Message:
    """A user's record in an OpenClaw transcript. `fields` go into its message."""
    return {"type": "message", "id": id, "message": {"role": "user", "content": content, **fields}}


def assistant_record(id: str, content: str, **fields: Any) -> Message:
    message = {"role": "assistant", "content": [text(content)], "stopReason": "stop", **fields}
    return {"type": "message", "id": id, "message": message}
