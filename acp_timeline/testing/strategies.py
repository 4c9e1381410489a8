"""Hypothesis strategies for ACP traffic."""

import copy
from typing import Any

from hypothesis import strategies as st

from acp_timeline.events import Event

from . import wire
from .anything import any_traffic, local_events
from .wire import Message
from .writer import Move, Writer

# This includes the two surrogates of an emoji, because agents may split a chunk between them.
_TEXTS = st.lists(
    st.sampled_from(["a", "ha ", "\n", "回", "🎉", "\ud83c", "\udf89"]), min_size=1, max_size=4
).map("".join)
_PROMPTS = st.sampled_from(["go", "continue", "Read a.py", "回合 🎉"])
_NAMING = st.sampled_from(["none", "same", "new", "shared"])
_OUTPUT = [{"type": "content", "content": wire.text("output")}]
_PATCHES = st.sampled_from(
    [
        {"status": "completed"},
        {"title": None},
        {"status": "in_progress", "title": None, "content": _OUTPUT},
        {"status": None, "content": None},
        {"status": "failed", "title": "Renamed"},
        {"status": "completed", "title": None, "rawInput": None},
    ]
).map(copy.deepcopy)


def json_values() -> st.SearchStrategy[Any]:
    numbers = st.integers() | st.floats(allow_nan=False, allow_infinity=False)
    leaves = st.none() | st.booleans() | numbers | _TEXTS | st.text(max_size=5)
    return st.recursive(
        leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_PROMPTS, inner), max_leaves=6
    )


def _move(name: str, *arguments: st.SearchStrategy[Any]) -> st.SearchStrategy[Move]:
    return st.tuples(st.just(name), *arguments)


def restarts() -> st.SearchStrategy[Move]:
    losses = st.lists(st.sampled_from(["whole", "missing", "no reply", "half"]), max_size=3)
    return _move("restart", losses, st.sampled_from(["answered", "early", "failed", "cut off"]))


def moves(*, quirks: bool, delegation: bool = False, may_restart: bool = True) -> st.SearchStrategy[Move]:
    every = [
        _move("say", _TEXTS, _NAMING),
        _move("say", _TEXTS, _NAMING, st.sampled_from(["agent_message", "agent_thought"])),
        _move("prompt", _PROMPTS),
        _move("call", st.sampled_from([{}, {"path": "/w/a.py", "lines": [1, 2], "all": True}])),
        _move("patch", st.integers(0, 3), _PATCHES),
        _move("patch", st.just(0), _PATCHES),
        _move("end", st.sampled_from(["end_turn", "cancelled", "refusal"])),
        _move("reload"),
        _move("replace", _TEXTS),
        _move("ask", st.booleans()),
        _move("plan", _PROMPTS),
        _move("link", st.sampled_from(["a.pdf", "b.pdf"])),
        _move("terminal", st.binary(max_size=4)),
        _move("usage", st.integers(0, 1000)),
    ]
    if delegation:
        every += [
            _move("child_says", _TEXTS, st.integers(0, 2)),
            _move("child_calls", st.integers(0, 2)),
            _move("spawn", _TEXTS, st.booleans()),
            _move("steer", _PROMPTS, st.sampled_from(["injected", "startedNewTurn", "failed"])),
        ]
    odd = [_move(name) for name in ("empty_chunk", "unannounced", "reuse_tool_id", "fail")]
    odd += [_move(name, _PROMPTS) for name in ("echo", "restate", "late", "overlap", "extension")]
    odd += [_move("reload", st.just(False)), *([restarts()] if may_restart else [])]
    return st.one_of([*every, *odd] if quirks else every)


def opening(version: int) -> list[Message]:
    return Writer(version).opening()


@st.composite
def conversations(
    draw: st.DrawFn,
    *,
    version: int | None = None,
    quirks: bool = False,
    session: str = wire.SESSION,
    setup: bool | None = None,
    delegation: bool = False,
) -> list[Message]:
    """One session's traffic, in both directions. `quirks` adds the odd things that real agents do.

    `setup` is whether `initialize` and `session/new` come first. By default v1 may go without.
    `delegation` adds subagents and steering.
    """
    version = version or draw(st.sampled_from([1, 2]))
    if setup is None:
        setup = version == 2 or draw(st.booleans())
    writer = Writer(version, session)
    each = moves(quirks=quirks, delegation=delegation, may_restart=setup)
    writer.play(draw(st.lists(each, min_size=1, max_size=20)))
    return [*opening(version), *wire.new_session(session), *writer.messages] if setup else writer.messages


def event_lists(
    *, version: int | None = None, quirks: bool = False, any_order: bool = False
) -> st.SearchStrategy[list[Event]]:
    """The events of `conversations`. With `any_order`, those of `any_traffic` plus local events.

    Local events, such as supplements, are those that never cross the wire.
    """
    return _any_events() if any_order else conversations(version=version, quirks=quirks).map(wire.events)


@st.composite
def _any_events(draw: st.DrawFn) -> list[Event]:
    events = wire.events(draw(any_traffic()))
    for event, from_end in draw(st.lists(st.tuples(local_events(), st.integers(0, 12)), max_size=4)):
        events.insert(len(events) - from_end, event)
    return events


@st.composite
def damaged_conversations(draw: st.DrawFn, *, any_order: bool = False) -> list[Any]:
    """Conversations in which some values, at any depth, are missing or are any JSON at all."""

    def damage(value: Any) -> Any:
        if not isinstance(value, dict | list) or not value or draw(st.integers(0, 4)) == 4:
            return draw(json_values())
        key: Any = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        copy = value.copy()
        if draw(st.integers(0, 5)) == 5:
            del copy[key]
        else:
            copy[key] = damage(copy[key])
        return copy

    messages = draw(any_traffic() if any_order else conversations(quirks=True))
    return [damage(each) if draw(st.booleans()) else each for each in messages]
