"""Flat rows: one for each turn, and one for each tool call."""

from collections.abc import Iterator

from attrs import frozen

from acp_timeline.events.internals import dig_text

from ..document.export import Data
from ..document.nesting import turn_number
from .work import Work, agent_name, as_worked, work_of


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
    for work, shared in _turns(data):
        turn = work.turn
        yield TurnRow(
            **shared,
            line=turn["line"],
            stop_reason=turn["stop_reason"],
            error=dig_text(turn["error"], "message"),
            tool_calls=len(work.calls),
            tokens=work.tokens.total,
            input_tokens=work.tokens.input,
            output_tokens=work.tokens.output,
            cost=work.cost.amount if work.cost else None,
            currency=work.cost.currency if work.cost else None,
            seconds=turn["duration"],
        )


def tool_rows(data: Data) -> Iterator[ToolRow]:
    for work, shared in _turns(data):
        for call in work.calls.values():
            tool = call.tool
            yield ToolRow(
                **shared,
                line=tool["line"],
                tool_call_id=tool["tool_call_id"],
                parent=tool.get("parent_tool_call_id"),
                name=call.name,
                kind=tool["tool_kind"],
                status=tool["status"],
                seconds=tool["duration"],
                permission=call.permission,
                wait_seconds=call.wait_seconds,
                title=tool["title"],
            )


def _turns(data: Data) -> Iterator[tuple[Work, Data]]:
    document = as_worked(data)
    for session in document["sessions"]:
        for work in work_of(session):
            shared = {
                "session_id": session["id"],
                "parent_session_id": session["parent_id"],
                "agent": agent_name(document),
                "model": work.turn.get("model"),
                "turn": turn_number(work.turn),
                "turn_id": work.turn["id"],
                "replayed": work.turn["replayed"],
            }
            yield work, shared
