"""Generates any message, in any order and envelope. It uses few ids, so that unrelated messages collide."""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from hypothesis import strategies as st

from .. import events as ev
from . import wire
from .wire import Message

T = TypeVar("T")

_ERROR = {"code": -32800, "message": "cancelled"}
_LINK = {"type": "resource_link", "uri": "file:///w/a.pdf", "name": "a.pdf"}
_MARKED = {"type": "text", "text": "b", "annotations": {"audience": ["assistant"]}}
_OUTPUT = {"type": "content", "content": wire.text("out")}
_CONTENTS = [
    _OUTPUT,
    wire.text("bare"),
    {"type": "diff", "path": "/w/a", "oldText": "a", "newText": "b"},
    {"type": "terminal", "terminalId": "t"},
    {"type": "session", "sessionId": "kid"},
]
_METAS = [
    {"a": 1},
    {"a": None, "b/~": [True]},
    None,
    {"claudeCode": {"parentToolUseId": "c", "toolName": "Task"}},
    {"kiro": {"kind": "agent-subtask", "agentSubtaskId": "k"}},
    {"kiro": {"agentSubtaskId": "k"}},
    {"terminal_output": {"terminal_id": "t", "data": "é"}},
]
_STATES: list[Message] = [
    {"state": "running"},
    {"state": "idle", "stopReason": "end_turn"},
    {"state": "idle"},
    {"state": "idle", "stopReason": "error", "error": _ERROR},
    {"state": "requires_action", "background": [{"type": "tool_call", "toolCallId": "c"}]},
]
_MODEL = [
    {"id": "m", "name": "M", "category": "model", "type": "select", "currentValue": "m-1", "options": []}
]


class _Dice:
    """Makes all the choices for one message from one number. Zero gives the simplest, for shrinking."""

    def __init__(self, number: int) -> None:
        self._number = number
        self.session = self.pick([wire.SESSION] * 4 + ["kid"])

    def pick(self, options: Sequence[T]) -> T:
        self._number, place = divmod(self._number, len(options))
        return options[place]

    def maybe(self, **options: Sequence[Any]) -> Message:
        """Each field is left out half of the time."""
        return {name: self.pick(values) for name, values in options.items() if self.pick([False, True])}

    def id(self) -> int | str:
        ids: list[int | str] = [1, 2, 1, "1"]
        return self.pick(ids)

    def block(self) -> Message:
        texts = ["a", "ha ", "", "\nMEDIA:/w/a.pdf\n", "\ud83c", "\udf89", "long " * 210]
        return self.pick([*map(wire.text, texts), _LINK, _MARKED])

    def call(self, method: str, **params: Any) -> Message:
        return wire.request(method, self.id(), sessionId=self.session, **params)

    def answer(self, **fields: Any) -> Message:
        return wire.result(self.id(), **fields)

    def update(self, kind: str, /, **fields: Any) -> Message:
        meta = self.maybe(_meta=_METAS) if self.pick([False, True]) else {}
        return wire.update(kind, session=self.session, **(meta | fields))

    def chunk(self) -> list[Message]:
        """One to three consecutive chunks of the same message."""
        role = self.pick(
            ["agent_message", "agent_message", "agent_thought", "user_message", "session_message"]
        )
        first = self.update(f"{role}_chunk", content=self.block(), **self.maybe(messageId=["m", "n"]))
        params = first["params"]
        more = [{**params["update"], "content": self.block()} for _ in range(self.pick([0, 1, 2]))]
        return [first, *({**first, "params": {**params, "update": each}} for each in more)]

    def tool(self) -> Message:
        statuses = ["completed", "in_progress", "failed", None]
        contents = [[each] for each in _CONTENTS]
        fields = self.maybe(
            status=statuses, title=["Run", None], content=[*contents, None], rawInput=[{"a": 1}]
        )
        return {"toolCallId": self.pick(["c", "d"]), **fields}

    def exchange(self, request: Message, **result: Any) -> list[Message]:
        return [request, wire.result(request["id"], **result)]


_Maker: TypeAlias = Callable[[_Dice], Any]

_TALK: list[_Maker] = [
    _Dice.chunk,
    lambda d: d.call("session/prompt", prompt=[d.block()], **d.maybe(idempotencyKey=["k"])),
    lambda d: d.answer(stopReason=d.pick(["end_turn", "cancelled"]), **d.maybe(usage=[{"totalTokens": 5}])),
    lambda d: d.update(d.pick(["tool_call", "tool_call_update"]), **d.tool()),
    lambda d: d.update("state_update", **d.pick(_STATES)),
    lambda d: d.call(
        d.pick(["session/load", "session/resume"]), cwd="/w", **d.maybe(replayFrom=[{"type": "start"}])
    ),
    lambda d: d.answer(**d.maybe(messageId=["m", "n"])),
    lambda d: d.update(
        d.pick(["agent_message", "user_message"]),
        messageId=d.pick(["m", "n"]),
        **d.maybe(content=[[d.block()], [], None]),
    ),
]
_RARE: list[_Maker] = [
    lambda d: wire.handshake(d.pick([1, 2])),
    lambda d: wire.new_session(d.session),
    lambda d: wire.cancel(d.session),
    lambda d: {"jsonrpc": "2.0", "id": d.id(), "error": _ERROR},
    lambda d: [
        d.call("session/load", cwd="/w") | {"id": 3},
        wire.error(3) if d.pick([0, 1]) else wire.result(3),
    ],
    lambda d: d.exchange(d.call(d.pick(["session/close", "session/delete"]))),
    lambda d: d.exchange(wire.request("session/list", d.id()), sessions=[{"sessionId": d.session}]),
    lambda d: wire.request("_acp_timeline/disconnected"),
    lambda d: d.exchange(d.call("session/set_mode", modeId="plan")),
    lambda d: d.exchange(d.call("session/fork", cwd="/w"), sessionId="kid", configOptions=_MODEL),
    lambda d: d.call(
        "session/request_permission", toolCall=d.tool(), options=[{"optionId": "y", "kind": "allow_once"}]
    ),
    lambda d: d.answer(outcome={"outcome": "selected", "optionId": "y"}),
    lambda d: d.call(
        "elicitation/create", mode="url", message="Go", elicitationId="e", url="https://a.invalid"
    ),
    lambda d: d.answer(action="accept", content={"name": "x"}),
    lambda d: wire.request("elicitation/complete", sessionId=d.session, elicitationId="e"),
    lambda d: d.exchange(d.call("terminal/create", command="ls"), terminalId="t"),
    lambda d: d.exchange(d.call("terminal/output", terminalId="t"), output="é", truncated=True),
    lambda d: d.call("fs/read_text_file", path="/w/a"),
    lambda d: d.update("tool_call_content_chunk", toolCallId=d.pick(["c", "d"]), content=d.pick(_CONTENTS)),
    lambda d: d.update(
        "terminal_update", terminalId="t", **d.maybe(output=[{"data": "aGk="}], exitStatus=[{}])
    ),
    lambda d: d.update("terminal_output_chunk", terminalId="t", data=d.pick(["aGk=", "ww==", "qQ=="])),
    lambda d: d.update("plan", entries=[{"content": d.pick("ab"), "priority": "low", "status": "pending"}]),
    lambda d: d.update("plan_removed", planId="main"),
    lambda d: d.update("available_commands_update", availableCommands=[{"name": "a", "description": "A"}]),
    lambda d: d.update("config_option_update", configOptions=_MODEL),
    lambda d: d.update("current_mode_update", currentModeId="ask"),
    lambda d: d.update(
        "session_info_update", **d.maybe(title=["T", None], updatedAt=["2027-01-01T00:00:00Z"])
    ),
    lambda d: d.update(
        "usage_update", used=1, size=9, **d.maybe(cost=[{"amount": 1, "currency": "USD"}, None])
    ),
    lambda d: d.update("notice", severity="info", title="Note"),
    lambda d: d.update(
        "compaction_update", compactionId="x", **d.maybe(status=["completed"], summary=[[], None])
    ),
    lambda d: d.update("compaction_summary_chunk", compactionId="x", content=d.block()),
    lambda d: d.update("replay_complete"),
    lambda d: d.update("subagent_update", sessionId=d.pick(["kid", wire.SESSION]), **d.maybe(state=_STATES)),
    lambda d: d.update("subagent_state_update", subagentSessionId="kid", state="failed"),
    lambda d: d.update("async_task_progress", asyncTaskId="b", **d.maybe(toolCallId=["c"], state=["failed"])),
    lambda d: d.exchange(
        d.call("_session/steering", prompt=[d.block()]),
        outcome=d.pick(["injected", "startedNewTurn", "failed"]),
    ),
    lambda d: wire.request(
        "_kiro.dev/subagent/list_update",
        subagents=[{"sessionId": "kid", "status": {"type": d.pick(["working", "terminated"])}}],
    ),
    lambda d: wire.request("_x.ai/session/prompt_complete", sessionId=d.session, stopReason="end_turn"),
    lambda d: d.update("user_message_chunk", content=wire.text("[Request interrupted by user]")),
    lambda d: d.update("agent_message_chunk", content=wire.text(""), _meta={"reset": True}),
    lambda d: d.update("agent_message_chunk", content=wire.text(""), _meta={"usage": {"totalTokens": 5}}),
    lambda d: d.update("usage_update", _meta={"lastTurnTotalTokens": 1, "totalTokens": d.pick([1, 5, 9])}),
    lambda d: d.exchange(d.call("cursor/ask_question", questions=[{"prompt": "Which?"}]), outcome="answered"),
    lambda d: d.exchange(d.call("_session/read", cwd="/w")),
    lambda d: d.update("cursor_update", cursorId="before:x"),
    lambda d: d.exchange(d.call("_session/rewind", cursorId="before:x"), rewound=True),
    lambda d: d.update("rewind_marker", target_prompt_index=d.pick([0, 1])),
    lambda d: d.update("session_info_update", _meta={"codex": {"threadStatus": {"type": "systemError"}}}),
    lambda d: d.update("session_info_update", _meta={"sessionKey": "main"}),
    lambda d: d.update("_vendor_note", payload=1),
    lambda d: [[*d.chunk(), d.update("replay_complete")]],
    lambda d: d.update("tool_call"),
    lambda d: {**d.chunk()[0], "jsonrpc": "1.0"},
]
_NUMBERS = st.randoms(use_true_random=False).map(lambda random: random.getrandbits(48))


@st.composite
def any_traffic(draw: st.DrawFn) -> list[Any]:
    """Messages of every kind, in any order. A list among them is a batch."""
    makers = st.sampled_from(_TALK) | st.sampled_from(_RARE)
    messages: list[Any] = wire.handshake(2) if draw(st.booleans()) else []
    for make, number in draw(
        st.lists(st.tuples(makers, _NUMBERS), min_size=draw(st.sampled_from([1, 15])), max_size=30)
    ):
        made = make(_Dice(number))
        messages += made if isinstance(made, list) else [made]
    return [json.loads(json.dumps(each)) for each in messages]


def local_events() -> st.SearchStrategy[ev.Event]:
    """The events that never cross the wire."""
    turns, token = st.sampled_from(["g0-t0", "g0-t1", "g1-t0"]), ev.ReadToken(0, "load", 1)
    files = st.lists(st.sampled_from(["/w/a.pdf", "/w/b.pdf"]).map(ev.Attachment), max_size=2)
    session, tokens = st.just(wire.SESSION), st.sampled_from([None, None, token])
    supplements = st.builds(
        ev.MediaSupplement,
        *(session, turns, st.sampled_from("xy"), st.integers(0, 1), files),
        after_tool=st.sampled_from([None, "c"]),
        token=tokens,
    )
    answers = st.builds(
        ev.AccessResolved, session, turns, st.just("/w/a.pdf"), st.just(ev.Access("a")), tokens
    )
    return (
        supplements
        | answers
        | st.sampled_from(
            [
                ev.ReadStarted(wire.SESSION, token),
                ev.SessionSelected("kid"),
                ev.TurnsLeftOut(wire.SESSION),
                ev.ConnectionChanged(1, "other.jsonl"),
                ev.ConnectionChanged(),
            ]
        )
    )


# The line formats of recordings. Each function takes a message, its sender and a time, and returns a line.
ENVELOPES: dict[str, Callable[[Any, str | None, int], str]] = {
    "bare": lambda message, *_: json.dumps(message),
    "recorded": lambda message, side, time: json.dumps({"ts": time, "dir": side, "msg": message}),
    "wrapped": lambda message, side, time: json.dumps(
        {"seq": 1, "at": time, "way": f"{side}>", "frame": message}
    ),
    "as a string": lambda message, side, _: json.dumps(
        {"direction": f"{side}>", "json": json.dumps(message)}
    ),
    "prefixed": lambda message, side, time: (
        f"2027-01-15T08:00:{time % 60:02}Z [{side}] {json.dumps(message)}"
    ),
    "a proxy's": lambda message, side, time: (
        f"C {'→' if side == 'client' else '←'} +{time % 999}ms {json.dumps(message)}"
    ),
    "a literal": lambda message, side, _: f"[{side}] {message!a}",
    "nested": lambda message, *_: json.dumps({"event": {"data": message}}),
}


def in_envelope(messages: list[Any], name: str) -> list[str]:
    """The lines of a recording of `messages`."""
    decoder = ev.Decoder()
    sides = [next((event.sender for event in reversed(decoder.feed(each))), None) for each in messages]
    times = range(1_800_000_000_000, 1_900_000_000_000, 1001)
    return [ENVELOPES[name](*each) + "\n" for each in zip(messages, sides, times, strict=False)]
