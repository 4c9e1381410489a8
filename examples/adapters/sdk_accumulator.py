"""An adapter around the official Python SDK's `SessionAccumulator`, which speaks ACP v1.

    acp-timeline laws --growth -- python examples/adapters/sdk_accumulator.py

The accumulator takes notifications alone, and keeps messages, thoughts and tool calls in three lists.
So the outline has one turn, with no `prompt` or `stop_reason`.
"""

import json
import sys
from collections import defaultdict
from itertools import groupby

from acp.contrib.session_state import SessionAccumulator
from acp.schema import SessionNotification


def text_of(blocks):
    return "".join(getattr(block, "text", "") for block in blocks)


def joined(kind, chunks):
    """The accumulator leaves it to its user to join chunks."""
    for _, run in groupby(chunks, lambda chunk: chunk.message_id):
        if text := text_of(chunk.content for chunk in run):
            yield {"kind": kind, "text": text}


def turn_of(snapshot):
    tools = [
        {
            "kind": "tool",
            "tool_call_id": call.tool_call_id,
            "title": call.title,
            "status": call.status,
            "output": text_of(getattr(each, "content", None) for each in call.content or ()),
        }
        for call in snapshot.tool_calls.values()
    ]
    items = [*joined("thought", snapshot.agent_thoughts), *joined("message", snapshot.agent_messages), *tools]
    return {"items": items, "plan": [entry.content for entry in snapshot.plan_entries]}


for line in sys.stdin:
    sessions = defaultdict(SessionAccumulator)  # One accumulator holds one session.
    for message in (each["msg"] for each in json.loads(line)):
        if message.get("method") == "session/update":
            notification = SessionNotification.model_validate(message["params"])
            sessions[notification.session_id].apply(notification)
    print(json.dumps({id: [turn_of(each.snapshot())] for id, each in sessions.items()}), flush=True)
