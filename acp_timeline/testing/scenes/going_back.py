"""Scenes of rewinds and forks. Stable ACP has neither, so a difference in them is always a choice."""

from collections.abc import Iterator

from .. import wire
from ..wire import Message
from ..writer import Move
from .scene import Scene, between, chunk, during, say

_FORK = "s2"


def going_back_scenes(version: int) -> Iterator[Scene]:
    yield from _rewinds(version)
    yield from _forks(version)


def _rewind(version: int, *, succeeds: bool) -> Move:
    """Two turns, and a request to take back the second. Stable v1 has no update that could carry a cursor."""
    turns = say("one", "new"), ("prompt", "more"), say("two", "new")
    if version == 1:
        request = wire.request("_x.ai/rewind/execute", "back", sessionId=wire.SESSION, targetPromptIndex=1)
        return "together", *turns, between(request, wire.result("back", success=succeeds))
    anchor = {"type": "agent_message", "messageId": "m3", "position": "after"}
    cursor = wire.update("cursor_update", cursorId="before:more", capabilities={"rewind": {}}, anchor=anchor)
    request = wire.request("_session/rewind", "back", sessionId=wire.SESSION, cursorId="before:more")
    return "together", *turns, during(cursor), between(request, wire.result("back", rewound=succeeds))


def _rewinds(version: int) -> Iterator[Scene]:
    agents = "Grok" if version == 1 else "Claude, Codex"
    yield Scene(
        "rewind",
        "A turn that a rewind took back is removed, or marked `undone`.",
        agents,
        [_rewind(version, succeeds=True)],
    )
    yield Scene(
        "refused-rewind",
        "A rewind that the agent refuses changes no turn.",
        agents,
        [_rewind(version, succeeds=False)],
    )


def _forks(version: int) -> Iterator[Scene]:
    request = wire.request("session/fork", "fork", sessionId=wire.SESSION, cwd="/w", mcpServers=[])
    response = wire.result("fork", sessionId=_FORK)
    parent = ("allow_forks",), say("Hi", "new")
    yield Scene(
        "fork",
        "A fork that is loaded shows its parent's turns and then its own. The parent does not change.",
        "Claude, Codex",
        [("together", *parent, between(request, response), ("load_fork", _FORK))],
    )
    history: list[Message] = [
        wire.user("go", "copied-prompt", session=_FORK),
        chunk(version, "Hi", "copied-reply", session=_FORK),
    ]
    yield Scene(
        "history-before-fork-answer",
        "History that comes before `session/fork` is answered belongs to the new session.",
        "opencode",
        [("together", *parent, between(request, *history, response))],
    )
