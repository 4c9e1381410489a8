"""`sdk_agent.py FOLDER`: an agent on the official SDK that asks before each job, and replays them badly."""

import asyncio
import os
import sys
from pathlib import Path

import acp
from acp.schema import (
    AgentCapabilities,
    PermissionOption,
    TextContentBlock,
    ToolCallProgress,
    ToolCallStart,
    ToolCallUpdate,
    UserMessageChunk,
)

FOLDER = Path(sys.argv[1])
OPTIONS = [
    PermissionOption(option_id="yes", name="Allow", kind="allow_once"),
    PermissionOption(option_id="no", name="Refuse", kind="reject_once"),
]


class Agent:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        (FOLDER / "pid").write_text(str(os.getpid()))
        return acp.InitializeResponse(
            protocol_version=1, agent_capabilities=AgentCapabilities(load_session=True)
        )

    async def new_session(self, **_):
        (FOLDER / "jobs").write_text("")
        return acp.NewSessionResponse(session_id="s1")

    async def load_session(self, session_id, **_):
        for job in (FOLDER / "jobs").read_text().splitlines():
            await self.client.session_update(
                session_id=session_id,
                update=UserMessageChunk(
                    session_update="user_message_chunk", content=TextContentBlock(type="text", text=job)
                ),
            )
            await self.client.session_update(
                session_id=session_id,
                update=ToolCallStart(
                    session_update="tool_call", tool_call_id=job, title=job, status="completed"
                ),
            )
        return acp.LoadSessionResponse()

    async def prompt(self, session_id, prompt, **_):
        with (FOLDER / "jobs").open("a") as jobs:
            print(job := prompt[0].text, file=jobs)
        await self.client.session_update(
            session_id=session_id,
            update=ToolCallStart(session_update="tool_call", tool_call_id=job, title=job, status="pending"),
        )
        answer = await self.client.request_permission(
            session_id=session_id, tool_call=ToolCallUpdate(tool_call_id=job), options=OPTIONS
        )
        if answer.outcome.outcome == "cancelled":
            return acp.PromptResponse(stop_reason="cancelled")
        status = "completed" if answer.outcome.option_id == "yes" else "failed"
        await self.client.session_update(
            session_id=session_id,
            update=ToolCallProgress(session_update="tool_call_update", tool_call_id=job, status=status),
        )
        return acp.PromptResponse(stop_reason="end_turn")

    async def cancel(self, **_):
        pass


asyncio.run(acp.run_agent(Agent()))
