"""A small ACP client. Each message, in either direction, goes to the store, which knows all the rest."""

import asyncio
import contextlib
import itertools
import json
import os
import signal
from subprocess import PIPE

from acp_timeline.projections import open_requests, session_status

LONGEST_LINE = 2**26


class Refused(Exception):
    """Something could not be done, for a reason that the user should see."""


class Client:
    def __init__(self, store, command):
        self.store, self._command = store, command
        self._agent = self._listening = self._session = None
        self._ids, self._answers, self._starting = itertools.count(), {}, asyncio.Lock()

    async def start(self):
        """Start the agent unless it runs, and go on with the last session if the agent can."""
        async with self._starting:
            if self._session is not None:
                return
            await self.stop()
            try:
                self._agent = await asyncio.create_subprocess_exec(
                    *self._command, stdin=PIPE, stdout=PIPE, limit=LONGEST_LINE, start_new_session=True
                )
            except OSError as error:
                raise Refused(f"Cannot start {self._command[0]}: {error.strerror}") from error
            self._listening = asyncio.create_task(self._listen())
            hello = await self._call("initialize", protocolVersion=1, clientCapabilities={})
            self._session = await self._open(hello.get("agentCapabilities", {}).get("loadSession"))

    async def _open(self, can_load):
        place = {"cwd": os.getcwd(), "mcpServers": []}
        held = [each.id for each in self.store.state.sessions if each.turns and each.parent_id is None]
        if held and can_load:
            with contextlib.suppress(Refused):
                await self._call("session/load", sessionId=held[-1], **place)
                return held[-1]
        return (await self._call("session/new", **place))["sessionId"]

    async def stop(self):
        if self._listening:
            if self._agent.returncode is None:
                # Not `terminate()`: on an agent that has just exited, it takes the exit code from asyncio.
                with contextlib.suppress(ProcessLookupError):
                    os.kill(self._agent.pid, signal.SIGTERM)
            await asyncio.gather(self._listening, self._agent.wait())

    async def prompt(self, words):
        """The answer is not awaited: it reaches the page through the store."""
        if not words.strip():
            raise Refused("Write something first.")
        await self.start()
        if session_status(self.store.state.session(self._session)) != "idle":
            raise Refused("The agent is still at work.")
        params = {"sessionId": self._session, "prompt": [{"type": "text", "text": words}]}
        self._send(id=next(self._ids), method="session/prompt", params=params)

    def answer(self, request_id, option_id):
        if all(each.request_id != request_id for each in open_requests(self.store.state, self._session)):
            raise Refused("That question is no longer open.")
        self._send(id=request_id, result={"outcome": {"outcome": "selected", "optionId": option_id}})

    def cancel(self):
        if self._session is not None:
            self._send(method="session/cancel", params={"sessionId": self._session})
            for each in open_requests(self.store.state, self._session):
                self._send(id=each.request_id, result={"outcome": {"outcome": "cancelled"}})

    def _send(self, **fields):
        self.store.feed(message := {"jsonrpc": "2.0", **fields}, "client")
        self._agent.stdin.write(json.dumps(message).encode() + b"\n")

    async def _call(self, method, **params):
        if self._listening.done():
            raise Refused("The agent has exited.")
        answer = self._answers[request_id := next(self._ids)] = asyncio.Future()
        self._send(id=request_id, method=method, params=params)
        if error := (response := await answer).get("error"):
            raise Refused(f"{method} failed: {error.get('message')}")
        return response.get("result") or {}

    async def _listen(self):
        try:
            async for line in self._agent.stdout:
                with contextlib.suppress(ValueError):  # Some agents print their logs here too.
                    self._receive(json.loads(line))
        finally:
            self._session = None
            self.store.disconnect()
            while self._answers:
                self._answers.popitem()[1].set_result({"error": {"message": "the agent has exited"}})

    def _receive(self, message):
        self.store.feed(message, "agent")
        if not isinstance(message, dict) or "id" not in message:
            return
        if "method" not in message and message["id"] in self._answers:
            self._answers.pop(message["id"]).set_result(message)
        elif message.get("method") not in (None, "session/request_permission"):
            self._send(id=message["id"], error={"code": -32601, "message": "Method not found"})
