"""Flat rows: one for each turn, and one for each tool call."""

from collections.abc import Iterator

from attrs import frozen

from acp_timeline.events.internals import dig_text

from ..document.export import Data, as_document
from ..document.types import Turn
from .calls import tool_name, tools_of, wait_seconds


@frozen(kw_only=True)
class _InTurn:
    session_id: str
    parent_session_id: str | None
    agent: str | None
    model: str | None
    turn: int
    turn_id: str
    replayed: bool


@frozen(kw_only=True)
class TurnRow(_InTurn):
    line: int | None
    stop_reason: str | None
    error: str | None
    tool_calls: int
    tokens: int | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    currency: str | None
    seconds: float | None


@frozen(kw_only=True)
class ToolRow(_InTurn):
    line: int | None
    tool_call_id: str
    parent: str | None
    name: str
    kind: str
    status: str
    seconds: float | None
    permission: str | None
    wait_seconds: float | None
    title: str | None


def turn_rows(data: Data) -> Iterator[TurnRow]:
    for turn, shared in _turns(data):
        tokens, cost = turn["tokens"] or {}, turn["cost"]
        yield TurnRow(
            **shared,
            line=turn["line"],
            stop_reason=turn["stop_reason"],
            error=dig_text(turn["error"], "message"),
            tool_calls=len(tools_of(turn)),
            tokens=tokens.get("total"),
            input_tokens=tokens.get("input"),
            output_tokens=tokens.get("output"),
            cost=cost["amount"] if cost else None,
            currency=cost["currency"] if cost else None,
            seconds=turn["duration"],
        )


def tool_rows(data: Data) -> Iterator[ToolRow]:
    for turn, shared in _turns(data):
        for tool in tools_of(turn):
            yield ToolRow(
                **shared,
                line=tool["line"],
                tool_call_id=tool["tool_call_id"],
                parent=tool["parent_tool_call_id"],
                name=tool_name(tool),
                kind=tool["tool_kind"],
                status=tool["status"],
                seconds=tool["duration"],
                permission=tool["permission"],
                wait_seconds=wait_seconds(tool),
                title=tool["title"],
            )


def _turns(data: Data) -> Iterator[tuple[Turn, Data]]:
    for session in as_document(data)["sessions"]:
        for turn in session["turns"]:
            shared = {
                "session_id": session["id"],
                "parent_session_id": session["parent_id"],
                "agent": turn["agent"],
                "model": turn["model"],
                "turn": turn["number"],
                "turn_id": turn["id"],
                "replayed": turn["replayed"],
            }
            yield turn, shared
