"""OpenTelemetry traces as OTLP JSON, after the GenAI conventions. Each turn of a root session is a trace."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from acp_timeline.events.json_values import dig, json_bytes

from ..document.errors import error_text
from ..document.export import exported
from ..document.nesting import Family, Node, nested
from ..document.texts import payload_text, said
from ..document.types import Data, Document, Message, Session, Tool, Turn
from ..metrics.calls import Outputs, tool_name, wait_seconds
from ..safe_text import json_text
from .common import UNKNOWN, Unfit, is_clock_time, present

_INTERNAL, _ERROR = 1, 2
_PARTS = {"message": "text", "thought": "reasoning"}


class _Place(NamedTuple):
    """A span's ids and times."""

    trace_id: str
    span_id: str
    start: float
    end: float


def to_otlp(data: Document, *, full: bool = False, one_line: bool = False) -> str:
    """Exported data as OTLP JSON. Prompts, replies, and tools' titles, input and output need `full`."""
    by_agent: dict[tuple[str | None, str | None], list[Data]] = {}
    for turn, span in _Tracer(exported(data), full).spans():
        by_agent.setdefault((turn["agent"], turn["agent_version"]), []).append(span)
    if not by_agent:
        raise Unfit(
            "a trace needs times, and this recording has no live turn with a date and time; "
            "`acp-timeline record` makes one that has them"
        )
    resources = [
        {
            "resource": {
                "attributes": _attributes({"service.name": name or UNKNOWN, "service.version": version})
            },
            "scopeSpans": [{"scope": {"name": "acp-timeline"}, "spans": spans}],
        }
        for (name, version), spans in by_agent.items()
    ]
    return json_text({"resourceSpans": resources}, compact=one_line) + "\n"


class _Tracer:
    def __init__(self, document: Document, full: bool) -> None:
        self._full, self._family = full, Family(document)
        self._sessions: list[tuple[Session, _Place | None]] = [(root, None) for root in self._family.roots]

    def spans(self) -> Iterator[tuple[Turn, Data]]:
        for session, parent in self._sessions:  # `_inside` appends the subagents that it finds.
            for turn in session["turns"]:
                if turn["inherited"]:  # It is traced in the session that ran it.
                    continue
                place, self._outputs = None, Outputs(turn)
                if times := _times(turn):
                    name = _digest(session["id"], turn["id"], times[0])
                    trace_id = parent.trace_id if parent else name[:32]
                    place = _Place(trace_id, name[32:48], times[0], _clamped(turn["ended_at"], *times))
                    yield turn, self._turn_span(session, turn, place, parent)
                yield from ((turn, span) for span in self._inside(nested(turn), session, turn, place))

    def _inside(
        self, nodes: list[Node], session: Session, turn: Turn, parent: _Place | None
    ) -> Iterator[Data]:
        """Yields tool calls' spans and queues subagents.

        A turn with no span is walked too, since one of its subagents may have times.
        """
        for node in nodes:
            item = node.item
            if item["kind"] == "subagent" and (child := self._family.child(item)):
                self._sessions.append((child, parent))
            elif item["kind"] == "tool":
                place = None
                if parent:
                    start = _clamped(item["time"], 0, parent.start)
                    end = _clamped(item["ended_at"], start, max(start, parent.end))
                    place = _Place(parent.trace_id, _digest(parent.span_id, item["id"])[:16], start, end)
                    yield self._tool_span(session, turn, item, place, parent)
                yield from self._inside(node.children, session, turn, place)

    def _turn_span(self, session: Session, turn: Turn, place: _Place, parent: _Place | None) -> Data:
        tokens, agent, cost = turn["tokens"] or {}, turn["agent"], turn["cost"]
        error = turn["error"]
        failed = error is not None or turn["stop_reason"] == "error"
        attributes = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.conversation.id": session["id"],
            "gen_ai.agent.name": agent,
            "gen_ai.request.model": turn["model"],
            "gen_ai.response.finish_reasons": [turn["stop_reason"]] if turn["stop_reason"] else None,
            "gen_ai.usage.input_tokens": tokens.get("input"),
            "gen_ai.usage.output_tokens": tokens.get("output"),
            "acp.usage.cache_read_tokens": tokens.get("cache_read"),
            "acp.usage.cache_write_tokens": tokens.get("cache_write"),
            "error.type": str(dig(error, "code") or "_OTHER") if failed else None,
            "acp.turn.number": turn["number"],
            "acp.turn.ended": turn["ended"],
            "acp.turn.undone": turn["undone"] or None,
            "acp.usage.total_tokens": tokens.get("total"),
            "acp.cost.amount": cost and float(cost["amount"]),
            "acp.cost.currency": cost and cost["currency"],
            **(_conversation(turn) if self._full else {}),
        }
        span = _span(f"invoke_agent {agent}" if agent else "invoke_agent", place, parent, attributes)
        return span | (_failure(error_text(error)) if failed else {})

    def _tool_span(self, session: Session, turn: Turn, tool: Tool, place: _Place, parent: _Place) -> Data:
        failure = "rejected" if tool["permission"] == "rejected" else "failed"
        failed = tool["status"] == "failed"
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.conversation.id": session["id"],
            "gen_ai.agent.name": turn["agent"],
            "gen_ai.tool.name": tool_name(tool),
            "gen_ai.tool.call.id": tool["tool_call_id"],
            "error.type": failure if failed else None,
            "acp.tool.kind": tool["tool_kind"],
            "acp.tool.status": tool["status"],
            "acp.permission.outcome": tool["permission"],
            "acp.permission.wait_seconds": wait_seconds(tool),
        }
        if self._full:
            attributes["acp.tool.title"] = tool["title"]
            attributes["gen_ai.tool.call.arguments"] = payload_text(tool["raw_input"])
            attributes["gen_ai.tool.call.result"] = self._outputs.of(tool)
        span = _span(f"execute_tool {tool_name(tool)}", place, parent, attributes)
        return (
            span | present({"events": list(_permission_events(tool))}) | (_failure(failure) if failed else {})
        )


def _times(turn: Turn) -> tuple[float, float] | None:
    """The first and last known time of a turn that was seen live."""
    inner = (dig(item, key) for item in turn["items"] for key in ("time", "ended_at", "answered_at"))
    every = (turn["started_at"], *inner, turn["ended_at"])
    known = [time for time in every if time is not None and is_clock_time(time)]
    return (known[0], max(known)) if known and not turn["replayed"] else None


def _clamped(time: float | None, earliest: float, otherwise: float) -> float:
    return max(time, earliest) if time is not None and is_clock_time(time) else otherwise


def _conversation(turn: Turn) -> Data:
    asked = [said(turn["prompt"])] if turn["prompt"] else []
    parts = []
    for item in turn["items"]:
        if item["parent_tool_call_id"] is not None:
            continue
        role = str(item.get("role", item["kind"]))
        if role == "user_message":
            asked.append(said(cast(Message, item)))
        elif role in _PARTS:
            parts.append({"type": _PARTS[role], "content": said(cast(Message, item))})
    inputs = [{"role": "user", "parts": [{"type": "text", "content": text}]} for text in asked]
    outputs = [{"role": "assistant", "parts": parts, "finish_reason": turn["stop_reason"] or UNKNOWN}]
    return {
        "gen_ai.input.messages": payload_text(inputs) if inputs else None,
        "gen_ai.output.messages": payload_text(outputs) if parts else None,
    }


def _permission_events(tool: Tool) -> Iterator[Data]:
    for wait in tool["waits"]:
        for name, time in (("requested", wait.get("asked_at")), (wait["verdict"], wait.get("answered_at"))):
            if time is not None and is_clock_time(time):
                yield {"timeUnixNano": _nanoseconds(time), "name": f"acp.permission.{name}"}


def _span(name: str, place: _Place, parent: _Place | None, attributes: Data) -> Data:
    return {
        "traceId": place.trace_id,
        "spanId": place.span_id,
        **({"parentSpanId": parent.span_id} if parent else {}),
        "name": name,
        "kind": _INTERNAL,
        "startTimeUnixNano": _nanoseconds(place.start),
        "endTimeUnixNano": _nanoseconds(place.end),
        "attributes": _attributes(attributes),
    }


def _failure(message: str | None) -> Data:
    return {"status": present({"code": _ERROR, "message": message})}


def _attributes(fields: Data) -> list[Data]:
    return [{"key": key, "value": _value(value)} for key, value in present(fields).items()]


def _value(value: Any) -> Data:
    if isinstance(value, list):
        return {"arrayValue": {"values": [_value(each) for each in value]}}
    if type(value) is int:
        return {"intValue": str(value)}
    return {{bool: "boolValue", float: "doubleValue", str: "stringValue"}[type(value)]: value}


def _nanoseconds(time: float) -> str:
    """A float of this size is precise only to the microsecond."""
    return str(round(time * 10**6) * 1000)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json_bytes(parts)).hexdigest()
