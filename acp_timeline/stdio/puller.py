"""Has an agent list and replay its sessions, and keeps the messages of each apart."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any

from acp_timeline.events import Decoder, SubagentUpdate
from acp_timeline.events.internals import Side, dig, dig_list, dig_text, json_bytes

from ..files import InputError
from ..tape import tape_line
from .agent_process import AgentProcess, NoAnswer

# Some agents answer a load first, and replay afterwards. What comes later still is put with its session.
_QUIET_SECONDS, _LAST_QUIET_SECONDS = 0.25, 2.0
_MOST_PAGES = 10_000


class Puller:
    """`save` gets the agent's name, a session's id and its recording's lines, again if more of them come."""

    def __init__(
        self, command: Sequence[str], timeout: float, save: Callable[[str, str, list[bytes]], object]
    ) -> None:
        self._command, self._timeout, self._save = command, timeout, save
        self._agent: AgentProcess | None = None
        self._hello: Any = None
        self._decoder = Decoder()
        self._handshake: list[bytes] = []
        self._listed: dict[str, Any] = {}
        # By session; a subagent shares its parent's list. `_current` takes what names no known session.
        self._lines: dict[str, list[bytes]] = {}
        self._current: list[bytes] = []
        # For each session that was loaded on this connection, how many of its lines are saved.
        self._saved: dict[str, int] = {}

    def sessions(self, wanted: Sequence[str]) -> list[str]:
        """The ids of those to pull."""
        try:
            agent = self._started()
            if not self._can("loadSession"):
                raise NoAnswer("the agent cannot load sessions, so there is nothing to pull")
            if not (wanted or self._can("sessionCapabilities", "list")):
                raise NoAnswer("the agent cannot list its sessions; name each with --session")
            try:
                self._list(agent)
            except NoAnswer as error:  # Named sessions need the list only for their titles and folders.
                if error.is_lost or not wanted:
                    raise
        except NoAnswer as error:
            raise InputError(f"{self._command[0]}: {error}") from error
        return list(dict.fromkeys(wanted) or self._listed)

    def _can(self, *capability: str) -> bool:
        return self._is_v2() or dig(self._hello, "agentCapabilities", *capability) not in (None, False)

    def _is_v2(self) -> bool:
        return bool(dig(self._hello, "protocolVersion") == 2)

    def _started(self) -> AgentProcess:
        if self._agent is None:
            self._handshake = self._current = []
            self._agent = AgentProcess(self._command, self._timeout, self._hear)
            self._hello = self._agent.call("initialize", protocolVersion=1, clientCapabilities={})
            self._current = []
        return self._agent

    def _list(self, agent: AgentProcess) -> None:
        if not self._can("sessionCapabilities", "list"):
            return
        cursors: list[str] = []
        while len(cursors) < _MOST_PAGES:
            page = agent.call("session/list", **({"cursor": cursors[-1]} if cursors else {}))
            entries = dig_list(page, "sessions")
            self._listed |= {name: each for each in entries if (name := dig_text(each, "sessionId"))}
            if not (cursor := dig_text(page, "nextCursor")) or cursor in cursors:
                return
            cursors.append(cursor)

    def pull(self, session_id: str) -> None:
        """Raises `NoAnswer`, and then saves nothing of this session."""
        try:
            agent, entry = self._started(), self._listed.get(session_id)
            self._current = self._lines[session_id] = [*self._handshake]
            if entry:  # It has the title and the date. The rest of the list is not this recording's business.
                self._hear("client", {"jsonrpc": "2.0", "id": "list", "method": "session/list", "params": {}})
                self._hear("agent", {"jsonrpc": "2.0", "id": "list", "result": {"sessions": [entry]}})
            params = {"sessionId": session_id, "cwd": dig_text(entry, "cwd") or os.getcwd(), "mcpServers": []}
            if self._is_v2():
                agent.call("session/resume", **params, replayFrom={"type": "start"})
            else:
                agent.call("session/load", **params)
        except NoAnswer as error:
            if error.is_lost or self._current is self._handshake:
                self.close()
            raise
        agent.wait_for_quiet(_QUIET_SECONDS)
        self._saved[session_id] = 0
        self._save_news()

    def finish(self) -> None:
        if self._agent and self._saved:
            self._agent.wait_for_quiet(_LAST_QUIET_SECONDS)

    def close(self) -> None:
        agent, self._agent = self._agent, None
        if agent:
            agent.close()
        self._save_news()
        self._lines, self._saved = {}, {}

    def _save_news(self) -> None:
        name = dig_text(self._hello, "agentInfo", "name") or dig_text(self._hello, "info", "name") or "agent"
        for session_id, count in self._saved.items():
            if len(lines := self._lines[session_id]) > count:
                self._saved[session_id] = len(lines)
                self._save(name, session_id, lines)

    def _hear(self, sender: Side, message: dict[str, Any]) -> None:
        session_id = dig_text(message, "params", "sessionId")
        lines = self._lines.setdefault(session_id, self._current) if session_id else self._current
        lines.append(tape_line(time.time(), sender, json_bytes(message), []))
        for event in self._decoder.feed(message, sender=sender):
            if isinstance(event, SubagentUpdate):
                self._lines.setdefault(event.child_id, lines)
