"""Recordings with dates, as `record` writes them into a folder."""

import json

from helpers import as_lines

from acp_timeline import Decoder
from acp_timeline.testing import wire

MONDAY, DAY = 1_789_992_000_000, 86_400_000  # 2026-09-21 12:00 UTC


def record(path, *messages, day=0, start=0, step=1000):
    """One run of an agent. `start` and `step` are in ms, so that two runs can overlap."""
    decoder, first = Decoder(), MONDAY + day * DAY + start
    flat = map(json.loads, as_lines(wire.handshake(), *messages).splitlines())
    lines = [
        {"ts": first + n * step, "dir": decoder.feed(each)[-1].sender, "msg": each}
        for n, each in enumerate(flat)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(as_lines(lines), encoding="utf-8")
    return path


def turn(words, *work, session="s1", total=None):
    """`total` is the session's running cost when the turn ends."""
    cost = {"amount": total, "currency": "USD"}
    usage = [] if total is None else [wire.update("usage_update", session=session, used=1, size=9, cost=cost)]
    return [wire.prompt(words, session=session), *work, *usage, wire.stop()]


def resume(session="s1"):
    return [wire.request("session/resume", "resume", sessionId=session, cwd="/w"), wire.result("resume")]


def refused(command, session="s1"):
    options = [{"optionId": "no", "name": "Reject", "kind": "reject_once"}]
    call = {"toolCallId": "refused"}
    return [
        wire.tool_call("refused", command, kind="execute", session=session),
        wire.request("session/request_permission", "ask", sessionId=session, toolCall=call, options=options),
        wire.result("ask", outcome={"outcome": "selected", "optionId": "no"}),
    ]
