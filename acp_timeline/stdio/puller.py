"""Lists an agent's sessions, and fetches the history of one at a time.

`_session/read` has no side effects. `session/load` does: some agents resume the session's work, or delete old
data. So a load needs the user's consent, unless the agent's dialect marks it as harmless.
"""

import os
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from acp_timeline.events import Decoder, SubagentUpdate
from acp_timeline.events.base import Side
from acp_timeline.events.dialects import BUILT_IN
from acp_timeline.events.dialects.drafts import READ
from acp_timeline.events.json_values import dig, dig_list, dig_text, json_bytes

from ..files import InputError
from ..tape import tape_line
from .client import AgentLost, Client, Message, RequestFailed
from .pulled import LIST_ID, SessionFile, Summary, history_in

# Agents send their subagents' work only to a client that says it can show it. In v2 every client can.
_HELLO_V1 = {"protocolVersion": 1, "clientCapabilities": {"subagents": {}}}
_HELLO_V2 = {"protocolVersion": 2, "info": {"name": "acp-timeline pull", "version": "1"}, "capabilities": {}}
# After the answer to a load, an agent may still send history, or start to work.
_QUIET_SECONDS, _HARMLESS_QUIET_SECONDS = 2.0, 0.25
_SECONDS_TO_CANCEL, _SECONDS_BETWEEN_CANCELS = 5.0, 0.5
_MOST_PAGES, _MOST_BYTES = 10_000, 2**31
# opencode lists at most this many sessions, and gives no cursor for the rest.
_LIST_LIMIT = 100
_LOAD_IS_RISKY = (
    "the agent can only send a session's history by loading it, and a load is not known to be harmless with "
    "this agent. It may resume unfinished work, run hooks, change sessions' dates or delete old sessions. "
    "Back up the agent's data, and pass --load to go ahead"
)


class Puller:
    """Starts the agent on first use, and restarts it after it dies or is stopped. Call `stop` at the end."""

    def __init__(
        self, command: Sequence[str], timeout: float, folder: Path, warn: Callable[[str], object]
    ) -> None:
        self._command, self._timeout, self._folder, self._warn = command, timeout, folder, warn
        self._client: Client | None = None
        self._hello: Any = None
        self._handshake: list[tuple[Side, Message]] = []
        self._listed: dict[str, Any] = {}
        # The sessions and subagents that were fetched on this connection.
        self._finished: set[str] = set()

    def sessions(self, wanted: Sequence[str], *, may_load: bool) -> list[str]:
        """The ids to pull. Raises `InputError` if this agent cannot or may not be pulled."""
        try:
            client = self._connected()
            if not (self._can_read or self._can("loadSession")):
                raise RequestFailed("the agent cannot load sessions, so there is nothing to pull")
            if not (wanted or self._can("sessionCapabilities", "list")):
                raise RequestFailed("the agent cannot list its sessions; name each with --session")
            if not (self._can_read or self._is_harmless or may_load):
                raise RequestFailed(_LOAD_IS_RISKY)
            try:
                pages = self._list(client) if self._can("sessionCapabilities", "list") else 0
            except RequestFailed as error:  # Named sessions need the list only for their titles and folders.
                if isinstance(error, AgentLost) or not wanted:
                    raise
        except RequestFailed as error:
            raise InputError(f"{self._command[0]}: {error}") from error
        if not wanted and pages == 1 and len(self._listed) == _LIST_LIMIT:
            self._warn(
                f"the list ends at exactly {_LIST_LIMIT} sessions, which may be the agent's limit; "
                "name older ones with --session"
            )
        return list(dict.fromkeys(wanted) or self._listed)

    def pull(self, session_id: str, *, force: bool = False) -> bool:
        """Save the session if it has changed, and say whether it has. On `RequestFailed` nothing is saved.

        Without `force`, a session that is listed with the date of its last pull is not loaded again.
        """
        file = SessionFile(self._folder, self._name, session_id)
        date = dig_text(self._listed.get(session_id), "updatedAt")
        if not (self._can_read or force) and date and file.last and file.last.date == date:
            return False
        may_retry = self._client and self._finished and (self._can_read or self._is_harmless)
        with tempfile.TemporaryFile() as lines:
            try:
                summary = self._fetch(session_id, lines)
            except AgentLost:
                if not may_retry:
                    raise
                # An earlier session may have broken the agent, so retry with a new process.
                lines.truncate(lines.seek(0))
                summary = self._fetch(session_id, lines)
            if file.last and file.last.is_same(summary):
                return False
            lines.seek(0)
            file.append(lines)
        return True

    def stop(self) -> None:
        client, self._client = self._client, None
        if client:
            client.stop()

    @property
    def _name(self) -> str:
        return dig_text(self._hello, "agentInfo", "name") or dig_text(self._hello, "info", "name") or "agent"

    @property
    def _is_v2(self) -> bool:
        return bool(dig(self._hello, "protocolVersion") == 2)

    @property
    def _can_read(self) -> bool:
        return dig(self._hello, "_meta", "sessionRead", "supported") is True

    @property
    def _is_harmless(self) -> bool:
        return BUILT_IN.harmless_loads.get(self._name.lower(), False)

    def _can(self, *capability: str) -> bool:
        return self._is_v2 or dig(self._hello, "agentCapabilities", *capability) not in (None, False)

    def _connected(self) -> Client:
        if self._client:
            return self._client
        try:
            return self._connect(_HELLO_V2 if self._is_v2 else _HELLO_V1)
        except RequestFailed as refusal:
            if not isinstance(refusal, AgentLost):
                with suppress(RequestFailed):
                    return self._connect(_HELLO_V2)
            raise

    def _connect(self, params: dict[str, Any]) -> Client:
        client = self._client = Client(self._command, self._timeout)
        self._handshake, self._finished = [], set()

        def keep_handshake(sender: Side, message: Message) -> None:
            if message.get("id") == 0 and message.get("method") in ("initialize", None):
                self._handshake.append((sender, message))

        client.observer = keep_handshake
        try:
            self._hello = client.request("initialize", **params)
        except RequestFailed:
            self.stop()
            raise
        client.observer = _ignore
        return client

    def _list(self, client: Client) -> int:
        """Returns the number of pages."""
        cursors: list[str] = []
        while len(cursors) < _MOST_PAGES:
            page = client.request("session/list", **({"cursor": cursors[-1]} if cursors else {}))
            entries = dig_list(page, "sessions")
            self._listed |= {name: each for each in entries if (name := dig_text(each, "sessionId"))}
            if not (cursor := dig_text(page, "nextCursor")) or cursor in cursors:
                break
            cursors.append(cursor)
        return len(cursors) + 1

    def _fetch(self, session_id: str, lines: IO[bytes]) -> Summary:
        client, entry = self._connected(), self._listed.get(session_id)
        capture = client.observer = _Capture(session_id, lines, self._finished)
        for sender, message in self._handshake:
            capture(sender, message)
        if entry:  # Record only this session's entry of the list, for its title and date.
            capture("client", {"jsonrpc": "2.0", "id": LIST_ID, "method": "session/list", "params": {}})
            capture("agent", {"jsonrpc": "2.0", "id": LIST_ID, "result": {"sessions": [entry]}})
        cwd = dig_text(entry, "cwd") or os.getcwd()
        try:
            if self._can_read:
                client.request(READ, sessionId=session_id, cwd=cwd)
            else:
                self._load(client, capture, session_id, cwd)
        except (AgentLost, OSError):
            self.stop()
            raise
        finally:
            client.observer = _ignore
            self._finished |= capture.family
        return capture.summary

    def _load(self, client: Client, capture: "_Capture", session_id: str, cwd: str) -> None:
        cancels: list[float] = []

        def cancel() -> None:
            """Cancel the agent's work. Later calls repeat the cancel, since the first may come too early."""
            now = time.monotonic()
            if not cancels:
                self._warn(f"session {session_id}: it seems to have started working, and was cancelled")
            elif now - cancels[0] > _SECONDS_TO_CANCEL:
                raise AgentLost("it went on working after the cancel, so the agent was stopped")
            if not cancels or now - cancels[-1] > _SECONDS_BETWEEN_CANCELS:
                cancels.append(now)
                client.cancel(session_id)

        capture.on_work = None if self._is_harmless else cancel
        params = {"sessionId": session_id, "cwd": cwd, "mcpServers": []}
        if self._is_v2:
            client.request("session/resume", **params, replayFrom={"type": "start"})
        else:
            client.request("session/load", **params)
        is_whole = self._is_harmless and capture.has_history
        client.listen(lambda: capture.last_heard + (_HARMLESS_QUIET_SECONDS if is_whole else _QUIET_SECONDS))
        client.observer = _ignore
        try:
            if self._can("sessionCapabilities", "close"):
                client.request("session/close", sessionId=session_id)
            elif not self._is_harmless:
                self.stop()  # Stopping the agent also closes the session.
        except RequestFailed:
            self.stop()


def _ignore(sender: Side, message: Message) -> None:
    pass


class _Capture:
    """Writes a session's and its subagents' traffic to `lines`. Calls `on_work` if the agent starts work."""

    def __init__(self, session_id: str, lines: IO[bytes], finished: set[str]) -> None:
        self._lines, self._finished, self._decoder = lines, finished, Decoder()
        self.family, self.summary = {session_id}, Summary()
        self.on_work: Callable[[], None] | None = None
        self.last_heard = time.monotonic()
        self.has_history = self._is_answered = self._is_history_late = False

    def __call__(self, sender: Side, message: Message) -> None:
        session_id = dig_text(message, "params", "sessionId")
        if session_id in self._finished and session_id not in self.family:
            return
        self._lines.write(tape_line(time.time(), sender, json_bytes(message), []))
        if self._lines.tell() > _MOST_BYTES:
            raise AgentLost(f"the agent sent more than {_MOST_BYTES >> 30} GiB")
        self.summary.add(sender, message)
        events = self._decoder.feed(message, sender=sender)
        self.family.update(each.child_id for each in events if isinstance(each, SubagentUpdate))
        if sender == "agent" and self.on_work and self._shows_work(message):
            self.on_work()
        if sender == "agent" and ("method" not in message or history_in(message)):
            self.last_heard = time.monotonic()
            self.has_history |= "method" in message

    def _shows_work(self, message: Message) -> bool:
        """Whether the agent is working: it sends a request, reports activity, or adds to its history."""
        if "method" not in message:
            self._is_answered = True
            return False
        if update := history_in(message):
            if self._is_answered and not self.has_history:
                # Some agents send the history after the load's response. It starts with a user message.
                self._is_history_late = (dig_text(update, "sessionUpdate") or "").startswith("user_message")
            return self._is_answered and not self._is_history_late
        is_request = "id" in message and dig(message, "params", "sessionId") is not None
        return is_request or dig(message, "params", "update", "state") in ("running", "requires_action")
