"""The work that a document holds, each piece once. Tables, ATIF and OTLP all count from this."""

from collections.abc import Iterator

from attrs import Factory, define

from acp_timeline.events import Cost
from acp_timeline.events.internals import dig_text

from ..document.export import Data, as_document
from ..document.reloads import Mark, worked_places
from ..document.rules import duration, refuses
from ..document.texts import output_text
from ..document.types import Document, Permission, Session, Tool, Turn
from .spending import Tokens, costs, tokens_of

UNKNOWN = "unknown"
# Both formats' clocks begin in 1970, and OTLP's ends in 2554.
_END_OF_TIME = 2**64 // 10**9


class Unfit(ValueError):
    """The timeline cannot be put in the format that was asked for. The message says what to do."""


@define
class Call:
    """A tool call, with the permissions that were asked for it."""

    tool: Tool
    terminals: dict[str, str]
    asked: list[Permission] = Factory(list)

    @property
    def name(self) -> str:
        return self.tool["name"] or self.tool["tool_kind"]

    @property
    def output(self) -> str:
        tool = self.tool
        return output_text(tool["tool_call_id"], tool["content"], tool["raw_output"], self.terminals.get)

    @property
    def permission(self) -> str | None:
        return verdict(self.asked[-1]) if self.asked else None

    @property
    def wait_seconds(self) -> float | None:
        waits = (duration(each["time"], each.get("answered_at")) for each in self.asked)
        known = [wait for wait in waits if wait is not None]
        return round(sum(known, 0.0), 6) if known else None


@define
class Work:
    """A turn. Its `calls` go by their items' ids."""

    turn: Turn
    tokens: Tokens
    cost: Cost | None
    calls: dict[str | None, Call]


def as_worked(data: Data) -> Document:
    """The document with the turns that a reload replaced, in place of their replay."""
    document = as_document(data).copy()
    document["sessions"] = [session.copy() for session in document["sessions"]]
    for session in document["sessions"]:
        every = [*session["superseded"], *session["turns"]]
        places = worked_places([_mark(turn) for turn in every])
        session["turns"] = [_with_ending(every[place], every[end]) for place, end in places]
        session["superseded"] = []
    return document


def _mark(turn: Turn) -> Mark:
    heard = bool(turn["prompt"] and not turn["prompt"]["sent"])
    return Mark(turn["id"], turn["replayed"], heard, bool(turn["stop_reason"]))


def _with_ending(turn: Turn, replay: Turn) -> Turn:
    """A turn that went on in its replay has all of its items there, and its start here."""
    if replay is turn:
        return turn
    done = {tool["tool_call_id"]: tool for tool in _tools(turn) if tool["ended_at"] is not None}
    whole = replay.copy()
    whole["items"] = [
        done.get(item["tool_call_id"], item) | {"id": item.get("id", "")} if item["kind"] == "tool" else item
        for item in replay["items"]
    ]
    whole["id"], whole["line"], whole["model"] = turn["id"], turn["line"], turn.get("model")
    whole["started_at"], whole["replayed"] = turn["started_at"], turn["replayed"]
    whole["duration"] = None if turn["replayed"] else duration(turn["started_at"], replay["ended_at"])
    return whole


def work_of(session: Session) -> list[Work]:
    """For a session of `as_worked`."""
    turns = session["turns"]
    newest: dict[str | None, Call] = {}
    works = []
    for turn, cost in zip(turns, costs(turns), strict=True):
        terminals = {each["terminal_id"]: each["output"] for each in turn["terminals"]}
        calls = {tool.get("id"): Call(tool, terminals) for tool in _tools(turn)}
        # A request may come before its call, or in a later turn.
        newest |= {call.tool["tool_call_id"]: call for call in reversed(calls.values())}
        for item in turn["items"]:
            if item["kind"] == "tool":
                newest[item["tool_call_id"]] = calls[item.get("id")]
            elif item["kind"] == "permission" and item["tool_call_id"] in newest:
                newest[item["tool_call_id"]].asked.append(item)
        works.append(Work(turn, tokens_of(turn), cost, calls))
    return works


def _tools(turn: Turn) -> Iterator[Tool]:
    return (item for item in turn["items"] if item["kind"] == "tool")


def verdict(permission: Permission) -> str:
    """`unknown` is for an answer that names no option to allow or reject."""
    if permission["outcome"] in (None, "cancelled"):
        return permission["outcome"] or "unanswered"
    kinds = {option["option_id"]: option.get("kind", "") for option in permission["options"]}
    kind = kinds.get(permission["option_id"] or "", "")
    return "rejected" if refuses(kind) else "allowed" if kind.startswith("allow") else UNKNOWN


def agent_name(document: Document) -> str | None:
    return dig_text(document["agent"], "name")


def agent_version(document: Document) -> str | None:
    """v1 has it under one key, and v2 under the other."""
    versions = (dig_text(document["agent"], "details", key, "version") for key in ("agentInfo", "info"))
    return next(filter(None, versions), None)


def is_clock_time(time: float) -> bool:
    return 0 <= time < _END_OF_TIME


def present(fields: Data) -> Data:
    """The fields that have a value."""
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})}
