"""Flat rows: one for each session, turn, tool call, or file that a turn changed."""

from collections import Counter
from collections.abc import Callable, Iterator
from string import ascii_letters, digits, punctuation
from typing import Any

import attrs
from attrs import frozen

from acp_timeline.reducer import Session, State
from acp_timeline.reducer.listing import listed_sessions

from ..document.derived import date_of
from ..document.errors import error_text
from ..document.export import export
from ..document.types import Data, Document, Turn
from .calls import tool_name, tools_of, wait_seconds
from .days import DAY_COLUMNS
from .stats import SessionStats, counted_turns, session_stats
from .time_split import Runs, time_split

_PROMPT_LENGTH = 200


@frozen(kw_only=True)
class _AboutSession:
    agent: str | None
    model: str | None
    parent_session_id: str | None
    title: str | None
    cwd: str | None
    started_at: str | None
    updated_at: str | None
    prompt: str | None


@frozen(kw_only=True)
class _InTurn:
    file: str | None
    session_id: str
    parent_session_id: str | None
    agent: str | None
    model: str | None
    turn: int
    turn_id: str
    replayed: bool
    undone: bool
    parent_turn_id: str | None


@frozen(kw_only=True)
class TurnRow(_InTurn):
    line: int | None
    stop_reason: str | None
    cut_off: bool
    error: str | None
    tool_calls: int
    tokens: int | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    currency: str | None
    seconds: float | None
    wait_seconds: float | None
    tool_seconds: float | None
    model_seconds: float | None
    started_at: str | None
    prompt: str | None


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
    started_at: str | None


@frozen(kw_only=True)
class FileRow(_InTurn):
    line: int | None
    path: str
    started_at: str | None


COLUMNS = {
    "session": ["file", *attrs.fields_dict(SessionStats), "diagnostics", *attrs.fields_dict(_AboutSession)],
    "turn": [*attrs.fields_dict(TurnRow)],
    "tool": [*attrs.fields_dict(ToolRow)],
    "file": [*attrs.fields_dict(FileRow)],
    "day": DAY_COLUMNS,
}


def session_rows(state: State, since: float | None) -> Iterator[tuple[SessionStats, Data]]:
    """With `since`, a row counts only the turns that began at that time or later."""
    listed = {each.session_id: each.updated_at for each in listed_sessions(state)}
    diagnostics = Counter(each.file for each in state.diagnostics)
    for session in state.sessions:
        if (stats := session_stats(session, since=since)).turns or since is None:
            files = {turn.file for turn in session.turns} | {session._origin.file}
            row = {"file": _latest_file(session), **attrs.asdict(stats)}
            row["diagnostics"] = sum(diagnostics[file] for file in files | {None})
            yield stats, row | attrs.asdict(_about(session, listed.get(session.id)))


def _latest_file(session: Session) -> str | None:
    """The file of the last turn that was recorded live or, if there is none, of the last reloaded turn."""
    turns = [turn for turn in session.turns if not turn.replayed] or session.turns
    return turns[-1].file if turns else session._origin.file


def _about(session: Session, listed_at: str | None) -> _AboutSession:
    turns = counted_turns(session, None)
    dates = [time for turn in turns if (time := turn.started_at) and date_of(time)]
    prompts = (_first_words(turn.prompt.text) for turn in turns if turn.prompt)
    return _AboutSession(
        agent=session.agent.name,
        model=session.model,
        parent_session_id=session.parent_id,
        title=session.title,
        cwd=session.cwd,
        started_at=_iso(min(dates, default=None)),
        updated_at=_iso(max(dates, default=None)) or listed_at or session.updated_at,
        prompt=next(filter(None, prompts), None),
    )


def rows_in_turns(state: State, by: str, since: float | None) -> Iterator[Data]:
    document = export(state)
    runs = _runs(document)
    counted = {(each.id, turn.id) for each in state.sessions for turn in counted_turns(each, since)}
    for session in document["sessions"]:
        for turn in session["turns"]:
            if (session["id"], turn["id"]) in counted:
                shared = {
                    "file": turn["file"],
                    "session_id": session["id"],
                    "parent_session_id": session["parent_id"],
                    "agent": turn["agent"],
                    "model": turn["model"],
                    "turn": turn["number"],
                    "turn_id": turn["id"],
                    "replayed": turn["replayed"],
                    "undone": turn["undone"],
                    "parent_turn_id": turn["parent_turn_id"],
                }
                yield from map(attrs.asdict, _ROWS[by](turn, shared, runs))


def _runs(document: Document) -> Runs:
    turns = {(each["id"], turn["id"]): turn for each in document["sessions"] for turn in each["turns"]}
    runs: dict[int, list[Turn]] = {}
    for session in document["sessions"]:
        for turn in session["turns"]:
            if parent := turns.get((session["parent_id"] or "", turn["parent_turn_id"] or "")):
                runs.setdefault(id(parent), []).append(turn)
    return runs


def _of_turn(turn: Turn, shared: Data, runs: Runs) -> Iterator[TurnRow]:
    tokens, cost = turn["tokens"] or {}, turn["cost"]
    waiting, in_tools, in_model = time_split(turn, runs)
    yield TurnRow(
        **shared,
        line=turn["line"],
        stop_reason=turn["stop_reason"],
        cut_off=turn["cut_off"],
        error=error_text(turn["error"]),
        tool_calls=len(tools_of(turn)),
        tokens=tokens.get("total"),
        input_tokens=tokens.get("input"),
        output_tokens=tokens.get("output"),
        cost=cost["amount"] if cost else None,
        currency=cost["currency"] if cost else None,
        seconds=turn["duration"],
        wait_seconds=waiting,
        tool_seconds=in_tools,
        model_seconds=in_model,
        started_at=_iso(turn["started_at"]),
        prompt=_first_words(turn["prompt"]["text"]) if turn["prompt"] else None,
    )


def _of_tools(turn: Turn, shared: Data, _: Runs) -> Iterator[ToolRow]:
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
            started_at=_iso(tool["time"]),
        )


def _of_files(turn: Turn, shared: Data, _: Runs) -> Iterator[FileRow]:
    for path in dict.fromkeys(path for tool in tools_of(turn) for path in tool["changed"]):
        yield FileRow(**shared, line=turn["line"], path=path, started_at=_iso(turn["started_at"]))


_ROWS: dict[str, Callable[[Turn, Data, Runs], Iterator[Any]]] = {
    "turn": _of_turn,
    "tool": _of_tools,
    "file": _of_files,
}


def _iso(time: float | None) -> str | None:
    date = date_of(time)
    return date.isoformat(timespec="milliseconds").replace("+00:00", "Z") if date else None


def _first_words(text: str) -> str | None:
    """The start of the first line. It never ends inside an ASCII word, which may be part of a secret."""
    line = text.lstrip().partition("\n")[0]
    if len(line) > _PROMPT_LENGTH:
        line = line[:_PROMPT_LENGTH].rstrip(ascii_letters + digits + punctuation)
    return line.rstrip() or None
