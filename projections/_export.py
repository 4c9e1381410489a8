"""State as plain data. Every view is drawn from this, so all formats agree."""

from collections.abc import Callable, Iterable, Set
from itertools import groupby
from typing import Any, TypeAlias

import attrs

from acp_timeline import events as ev
from acp_timeline.events._content import BLOCK_TYPES, TOOL_CONTENT_TYPES
from acp_timeline.reducer import Item, Message, Plan, Prompt, Session, State, Terminal, ToolCall, Turn
from acp_timeline.reducer._items import is_for_user, text_of
from acp_timeline.reducer._log import Log

from ._attachments import attachments
from ._references import normalized
from ._selectors import duration, tool_calls, with_restated
from .openclaw._directives import unglued, without_directives

Data: TypeAlias = dict[str, Any]

FORMAT = 1

_TYPES = {cls: name for name, cls in (BLOCK_TYPES | TOOL_CONTENT_TYPES).items()} | {ev.ChangeSet: "changes"}
_MESSAGE_KINDS = {
    "agent": "message",
    "thought": "thought",
    "user": "user_message",
    "session": "session_message",
}
_SESSION_FIELDS = """generation title updated_at cwd state background closed parent_id forked_from
    available_modes config_options available_commands context meta request_meta notices activity extensions"""
_TURN_FIELDS = "ended cancelled replayed usage context extra line started_at ended_at"


def export(state: State) -> Data:
    """Everything in `state` as JSON-ready data, which is yours to change."""
    if not isinstance(state, State):
        raise TypeError(f"expected a State, got {type(state).__name__}; replay(read(path)) makes one")
    return {
        "format": FORMAT,
        **_fields(state, "client agent"),
        "sessions": [_session(session) for session in state.sessions],
        **_fields(state, "activity extensions"),
        "diagnostics": _diagnostics(state.diagnostics),
    }


def exported(data: Data) -> Data:
    """Guards against the easy mistake of passing a state where its export is due."""
    if not isinstance(data, dict):
        raise TypeError(f"expected the data that export(state) gives, got {type(data).__name__}")
    return data


def _plain(value: Any) -> Any:
    """A record becomes an object of its fields that are not None."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, ev.Json):
        return value.value
    if isinstance(value, tuple | list | Log):
        return [_plain(each) for each in value]
    pairs = attrs.asdict(value, recurse=False).items()
    fields = {name: _plain(field) for name, field in pairs if field is not None}
    if type(value) not in _TYPES:
        return fields
    hidden = {"hidden": True} if type(value) in BLOCK_TYPES.values() and not is_for_user(value) else {}
    return {"type": _TYPES[type(value)], **fields, **hidden}


def _fields(record: object, names: str) -> Data:
    return {name: _plain(getattr(record, name)) for name in names.split()}


def _diagnostics(diagnostics: Iterable[ev.Diagnostic]) -> list[Data]:
    return [_fields(each, "code line message") for each in diagnostics]


def _session(session: Session) -> Data:
    if session.loading and not session.turns:
        session = session.loading  # The recording ends inside its first load.
    recovered = recovered_references(session)
    return {
        "id": session.id,
        "turns": [export_turn(turn, session.cwd, recovered) for turn in session.turns],
        "superseded": [export_turn(turn, session.cwd, recovered) for turn in session.superseded],
        "loading": session.loading and [export_turn(turn, session.cwd) for turn in session.loading.turns],
        "mode": session.mode,
        "plans": [_plain(plan) for plan in session.plans.values() if plan],
        **_fields(session, _SESSION_FIELDS),
    }


def recovered_references(session: Session) -> set[str]:
    supplements = (
        each for log in (session.superseded, session.turns) for turn in log for each in turn.supplements
    )
    return {normalized(file.uri, session.cwd) for each in supplements for file in each.attachments}


def export_turn(turn: Turn, cwd: str | None = None, recovered: Set[str] = frozenset()) -> Data:
    """One turn as `export` gives it. Directives for the `recovered` references are hidden."""

    def is_recovered(reference: str) -> bool:
        return normalized(reference, cwd) in recovered

    def hide(text: str) -> str:
        if not recovered:
            return text
        return without_directives(unglued(text, is_recovered) if turn.replayed else text, is_recovered)

    after_tool: dict[str | None, list[Data]] = {}
    for each in turn.supplements:
        supplement = {"kind": "supplement", "id": each.id, **_plain(each)}
        after_tool.setdefault(each.after_tool and _last_call(turn, each.after_tool), []).append(supplement)
    items = []
    for item, restated in with_restated(turn):
        if not isinstance(item, Message):
            items.append(_item(item))
            items += after_tool.pop(item.tool_call_id, []) if isinstance(item, ToolCall) else []
        elif item.tail or item.blocks or item.meta or item.route:
            items.append(_message(item, restated, hide))
    return {
        "id": turn.id,
        "prompt": turn.prompt and _prompt(turn.prompt),
        "items": items + after_tool.get(None, []),
        "attachments": [attrs.asdict(file) for file in attachments(turn, cwd)],
        "stop_reason": turn.stop_reason,
        "error": _plain(turn.error),
        "terminals": [_terminal(terminal) for terminal in turn.terminals],
        **_fields(turn, _TURN_FIELDS),
        "duration": duration(turn.started_at, turn.ended_at),
        "diagnostics": _diagnostics(turn.diagnostics),
    }


def _last_call(turn: Turn, tool_call_id: str) -> str | None:
    """The call itself or, if it only wraps another whose id holds its own, that one."""
    ids = (tool.tool_call_id for tool in reversed(tool_calls(turn)))
    return next((each for each in ids if f":{tool_call_id}:" in f":{each}:"), None)


def _joined(chunks: Iterable[ev.Block]) -> list[ev.Block]:
    """Each run of plain text chunks as one block."""
    blocks: list[ev.Block] = []
    for is_plain, run in groupby(
        chunks, lambda block: isinstance(block, ev.TextBlock) and block.extra is None
    ):
        group = list(run)
        blocks += [ev.TextBlock(text_of(group))] if is_plain else group
    return blocks


def _prompt(prompt: Prompt) -> Data:
    return {
        "text": prompt.text,
        "content": _plain(_joined(prompt.content) if prompt.streamed else prompt.content),
        "echo": _plain(_joined(prompt.echo)),
        **_fields(prompt, "sent message_id meta"),
    }


def _message(message: Message, restated: bool, hide: Callable[[str], str]) -> Data:
    shown = hide if message.role == "agent" else str
    sent = message.text
    data = {"kind": _MESSAGE_KINDS[message.role], "text": shown(sent)}
    if restated or not data["text"]:
        # So that joining the text of every `message` gives what a reader should see.
        data = {**data, "kind": "restated" if restated else "content", "role": data["kind"]}
    if data["text"] != sent:
        data["sent_text"] = sent
    rest = _fields(message, "message_id line time late meta")
    if message.route:
        rest["route"] = message.route.value
    if message.blocks or message.tail_extra:
        blocks = _plain(message.content)
        rest["content"] = [
            {**each, "text": shown(each["text"])} if each["type"] == "text" else each for each in blocks
        ]
    return data | rest


def _item(item: Item) -> Data:
    fields = {name: _plain(value) for name, value in attrs.asdict(item, recurse=False).items()}
    if isinstance(item, ToolCall):
        return {
            **fields,
            "kind": "tool",
            "tool_kind": item.kind,
            "duration": duration(item.time, item.ended_at),
        }
    if isinstance(item, Plan):
        return {"kind": "removed_plan" if fields.pop("removed") else "plan", **fields.pop("plan"), **fields}
    return {"kind": type(item).__name__.lower(), **fields}


def _terminal(terminal: Terminal) -> Data:
    pairs = attrs.asdict(terminal, recurse=False).items()
    fields = {name: _plain(value) for name, value in pairs if name != "raw"}
    return {**fields, "output": terminal.output}
