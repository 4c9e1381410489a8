"""Scenes of subagents, and of steering: the user speaks while a turn runs."""

from collections.abc import Iterator

from .. import wire
from ..wire import Message
from .scene import LAYOUT, PROMPT, Scene, announcement, between, chunk, during, say

_NESTING = f"{LAYOUT} parent"


def delegation_scenes(version: int) -> Iterator[Scene]:
    yield from _subagents(version)
    yield from _steering(version)


def _subagents(version: int) -> Iterator[Scene]:
    yield Scene(
        "child-session",
        "A subagent's text belongs to its own session.",
        "Claude, Codex",
        [("spawn", "Found", True)],
    )
    yield Scene(
        "child-text",
        "Text marked with `parentToolUseId` belongs to that call, and splits no message of the parent.",
        "Claude",
        [("child_says", "Fou", 0), say("Wait"), ("child_says", "nd", 0)],
        _NESTING,
    )
    yield Scene(
        "child-call",
        "A call marked with `parentToolUseId` belongs to that call.",
        "Claude",
        [("child_calls", 0)],
        _NESTING,
    )
    yield Scene(
        "child-outlives-turn",
        "A subagent's work stays in the turn that started it.",
        "Claude",
        [("child_calls", 0), PROMPT, ("child_says", "Found", 0)],
        "text turns",
    )
    subtask = {"agentSubtaskId": "k"}
    launch = announcement(version, "task", "Task", _meta={"kiro": {"kind": "agent-subtask", **subtask}})
    if version == 1:
        yield Scene(
            "subtask",
            "A call with an `agentSubtaskId` belongs to the call that started that subtask.",
            "Kiro",
            [during(launch, wire.tool_call("c", _meta={"kiro": subtask}))],
            _NESTING,
        )


def _steer(outcome: str, *meanwhile: Message) -> list[Message]:
    request = wire.request("_session/steering", "s", sessionId=wire.SESSION, prompt=[wire.text("Stop")])
    return [request, *meanwhile, wire.result("s", outcome=outcome)]


def _steering(version: int) -> Iterator[Scene]:
    agents = "Claude, Codex"
    yield Scene(
        "steering",
        "Steering answered `injected` is a user's message in the running turn.",
        agents,
        [during(*_steer("injected"))],
    )
    yield Scene(
        "steering-in-message",
        "Steering does not split a message that goes on under the same id.",
        "Claude",
        [say("one", "same"), during(*_steer("injected")), say("two", "same")],
        "text messages",
    )
    yield Scene(
        "steering-fails", "Steering answered `failed` is not shown.", agents, [during(*_steer("failed"))]
    )
    yield Scene(
        "steering-starts-turn",
        "Steering answered `startedNewTurn` is the prompt of a new turn.",
        agents,
        [between(*_steer("startedNewTurn"))],
    )
    yield Scene(
        "text-before-steering-answer",
        "Text that comes before `startedNewTurn` is answered belongs to the new turn.",
        "Codex",
        [PROMPT, between(*_steer("startedNewTurn", chunk(version, "Hi", "m")))],
        "text turns",
    )
    if version == 1:
        consumed = {"sessionUpdate": "steering_consumed", "content": "Stop"}
        queued = [
            wire.request("_session/steer", "s", sessionId=wire.SESSION, message="Stop"),
            wire.result("s", queued=True),
            wire.request("_kiro.dev/session/update", sessionId=wire.SESSION, update=consumed),
        ]
        yield Scene(
            "queued-steering", "Queued steering is shown once it is consumed.", "Kiro", [during(*queued)]
        )
