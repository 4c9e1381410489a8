"""A small ACP client. It feeds every message to a `Store`, and reads the session's state from that store."""

import asyncio
import itertools
import json
import os
import signal
from contextlib import suppress
from subprocess import PIPE

from page_state import Announced

from acp_timeline.projections import open_requests, session_status


class Refused(Exception):
    """An action failed for a reason that the user should see."""


class Client:
    def __init__(self, store, command, notice):
        self.store, self._command, self._notice = store, command, notice
        self._agent = self._listening = self._session = None
        self._ids, self._responses, self._starting = itertools.count(), {}, asyncio.Lock()

    async def start(self):
        """Start the agent unless it runs, and continue the last session if the agent can load it."""
        async with self._starting:
            if self._session is not None:
                return
            await self.stop()
            self.store.dispatch(Announced(self._notice))
            self._agent = await asyncio.create_subprocess_exec(
                *self._command, stdin=PIPE, stdout=PIPE, limit=2**26, start_new_session=True
            )
            self._listening = asyncio.create_task(self._listen())
            hello = await self._call("initialize", protocolVersion=1, clientCapabilities={})
            place = {"cwd": os.getcwd(), "mcpServers": []}
            earlier = [each.id for each in self.store.state.sessions if each.turns and not each.parent_id]
            if earlier and hello.get("agentCapabilities", {}).get("loadSession"):
                with suppress(Refused):
                    await self._call("session/load", sessionId=earlier[-1], **place)
                    self._session = earlier[-1]
            self._session = self._session or (await self._call("session/new", **place))["sessionId"]

    async def stop(self):
        """Give the agent and its children two seconds to exit. After that, `_listen` kills them."""
        if self._listening and not self._listening.done():
            self._signal(signal.SIGTERM)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._listening, 2)

    async def prompt(self, words):
        await self.start()
        if session_status(self.store.state.session(self._session)) != "idle":
            raise Refused("The agent is still working.")
        params = {"sessionId": self._session, "prompt": [{"type": "text", "text": words}]}
        self._send(id=next(self._ids), method="session/prompt", params=params)

    def answer(self, request_id, option_id):
        """Answer a permission request. A second answer is ignored, since the page already shows the first."""
        if any(each.request_id == request_id for each in open_requests(self.store.state, self._session)):
            self._send(id=request_id, result={"outcome": {"outcome": "selected", "optionId": option_id}})

    def cancel(self):
        if self._session is not None:
            self._send(method="session/cancel", params={"sessionId": self._session})
            for each in open_requests(self.store.state, self._session):
                self._send(id=each.request_id, result={"outcome": {"outcome": "cancelled"}})

    def _signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self._agent.pid, number)

    def _send(self, **fields):
        self.store.feed(message := {"jsonrpc": "2.0", **fields}, "client")
        self._agent.stdin.write(json.dumps(message).encode() + b"\n")

    async def _call(self, method, **params):
        self._send(id=(request_id := next(self._ids)), method=method, params=params)
        response = self._responses[request_id] = asyncio.Future()
        await asyncio.wait([response, self._listening], return_when=asyncio.FIRST_COMPLETED)
        if error := response.result().get("error") if response.done() else {"message": "the agent exited"}:
            raise Refused(f"{method} failed: {error.get('message')}")
        return response.result().get("result") or {}

    async def _listen(self):
        try:
            async for line in self._agent.stdout:
                with suppress(ValueError):  # Some agents print their logs here too.
                    self._receive(json.loads(line))
        except OSError as error:
            self.store.dispatch(Announced(f"The agent was stopped. {error}"))
        finally:
            self._session = None
            self._signal(signal.SIGKILL)
            self.store.disconnect()

    def _receive(self, message):
        self.store.feed(message, "agent")
        match message:
            case {"id": request_id, "method": method} if method != "session/request_permission":
                self._send(id=request_id, error={"code": -32601, "message": "Method not found"})
            case {"id": int(request_id)} if "method" not in message and request_id in self._responses:
                self._responses.pop(request_id).set_result(message)
