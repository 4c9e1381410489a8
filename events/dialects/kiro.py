"""Kiro: subagents and steering in both of its engines, tool names, and changes of model."""

from collections.abc import Iterator

from ..base import KEEP, Event
from ..connection import Connection
from ..content import TextBlock
from ..json_values import Json, dig, dig_list, dig_text
from ..requests import Request, SettingsChanged, Steered
from ..updates import MessageUpdate, SubagentUpdate, ToolUpdate, Update
from .dialect import Dialect, Fields, Updates, completed

# Topics in the connection's notes: each subtask's launching call, each child's parent, each child's state.
_LAUNCHERS, _PARENTS, _STATES = "kiro launchers", "kiro parents", "kiro states"
_NOBODY, _KILLED = "", "killed"


def _meta(event: Update, fields: Fields, connection: Connection) -> Updates:
    """The newer engine keeps a subagent in its parent's session, under an id of its own."""
    launchers, subtask = connection.notes.setdefault(_LAUNCHERS, {}), dig_text(fields, "agentSubtaskId")
    tool_call_id = event.tool_call_id if isinstance(event, ToolUpdate) else None
    if subtask and tool_call_id and fields.get("kind") == "agent-subtask":
        launchers.setdefault(subtask, tool_call_id)
    # A call that is never announced is the child's report, which is addressed to the parent.
    is_own_work = not isinstance(event, ToolUpdate) or event.announced
    launcher = launchers.get(subtask or "") if is_own_work else None
    event = completed(
        event, parent=None if launcher == tool_call_id else launcher, name=dig_text(fields, "toolName")
    )
    return event, *_steered(event.session_id, fields.get("kind"), fields)


def _reported(event: Update, fields: Fields, connection: Connection) -> Updates:
    """In the older engine, a child sends its report to its parent as the input of a tool call."""
    parent, report = connection.notes.get(_PARENTS, {}).get(event.session_id), dig_text(fields, "value")
    if not (parent and report and isinstance(event, ToolUpdate)):
        return (event,)
    route = Json.of({"senderSessionId": event.session_id, "recipientSessionId": parent})
    name = f"report of {event.tool_call_id}"
    return event, MessageUpdate(event.session_id, "session", name, (TextBlock(report),), route)


def _own_update(call: Request, params: Fields, _: Connection) -> Iterator[Event]:
    if call.session_id is not None:
        yield from _steered(call.session_id, dig(params, "update", "sessionUpdate"), params.get("update"))


def _steered(session: str, kind: object, fields: object) -> Iterator[Event]:
    """Steering counts only once it is consumed, since a queued message can still be withdrawn."""
    if kind in ("steering_consumed", "steering_injected", "AgentExecutionSteeringInjected"):
        words = dig_text(fields, "content") or dig_text(fields, "message")
        yield from [Steered(session, (TextBlock(words),))] if words else []


def _listed(_: Request, params: Fields, connection: Connection) -> Iterator[Event]:
    """The older engine sends the whole list each time. It names no parent, and drops children that ended."""
    parents, states = (connection.notes.setdefault(topic, {}) for topic in (_PARENTS, _STATES))
    listed = {name: each for each in dig_list(params, "subagents") if (name := dig_text(each, "sessionId"))}
    parents.update(dict.fromkeys(new := [child for child in listed if child not in parents], _NOBODY))
    for child in new:
        parents[child] = _parent(listed[child], connection)
    dropped = [child for child, state in states.items() if state == "running" and child not in listed]
    for child in (*listed, *dropped):
        entry = listed.get(child)
        state = "running" if dig(entry, "status", "type") == "working" else "idle"
        if parents[child] != _NOBODY and states.get(child) not in (state, _KILLED):
            states[child] = state
            title, task = dig_text(entry, "sessionName") or KEEP, dig_text(entry, "initialQuery") or KEEP
            yield SubagentUpdate(parents[child], child, title, task, Json.of({"state": state}))


def _parent(entry: Fields, connection: Connection) -> str:
    """Guess a child's parent: the session that is spawning it, or else the only working main session."""
    requests = connection.requests
    spawns = [
        call
        for call in requests.of_method("_session/spawn")
        if dig(call.params, "task") == entry.get("initialQuery")
    ]
    at_work = {call.session_id or _NOBODY for call in spawns or requests.of_method("session/prompt")}
    if not spawns:
        # If only the agent's side was recorded, no prompts are seen, so any session may be working.
        at_work = (at_work if requests.heard_client else connection.sessions) - connection.notes[
            _PARENTS
        ].keys()
    return at_work.pop() if len(at_work) == 1 else _NOBODY


def _spawned(call: Request, result: Fields, connection: Connection) -> Iterator[Event]:
    parents, child = connection.notes.setdefault(_PARENTS, {}), dig_text(result, "sessionId")
    if child and call.session_id and parents.get(child, _NOBODY) == _NOBODY:
        parents[child] = call.session_id
        title, task = dig_text(result, "name") or KEEP, dig_text(call.params, "task") or KEEP
        yield SubagentUpdate(call.session_id, child, title, task)


def _terminated(call: Request, _: Fields, connection: Connection) -> Iterator[Event]:
    """The list does not distinguish a killed child from a finished one, so record the kill here."""
    parents, states = (connection.notes.setdefault(topic, {}) for topic in (_PARENTS, _STATES))
    if (child := call.session_id) is not None and states.get(child) == "running":
        states[child] = _KILLED
        yield SubagentUpdate(
            parents[child], child, state=Json.of({"state": "idle", "stopReason": "cancelled"})
        )


def _switched(call: Request, fields: Fields, _: Connection) -> Iterator[Event]:
    model = dig_text(fields, "model") or dig_text(fields, "data", "model", "id")
    if model and call.session_id is not None:
        yield SettingsChanged(call.session_id, model=model)


DIALECT = Dialect(
    meta={"kiro": _meta},
    inputs={"taskResult": _reported},
    requests={
        "_kiro.dev/session/update": _own_update,
        "_kiro.dev/subagent/list_update": _listed,
        "_kiro.dev/session/terminate": _terminated,
        "_kiro.dev/agent/switched": _switched,
    },
    results={"_session/spawn": _spawned, "_kiro.dev/commands/execute": _switched},
)
