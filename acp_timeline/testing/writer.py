"""Writes a conversation one move at a time. Any order of moves gives sensible traffic, so it shrinks well."""

import base64
from collections.abc import Iterable
from itertools import count, cycle
from typing import Any, TypeAlias

from . import wire
from .wire import Message

# The name of a `Writer` method, then its arguments.
Move: TypeAlias = tuple[Any, ...]

TITLE = "Run"


def _shortened(turn: dict[str, str], loss: str) -> dict[str, str]:
    """The turn with its prompt, and as much of its reply as `loss` says: `whole`, `half` or `no reply`."""
    question, *answer = turn.items()
    size = sum(len(text) for _, text in answer)
    left, kept = {"whole": size, "half": size // 2}.get(loss, 0), [question]
    for id, text in answer:
        if left > 0:
            kept.append((id, text if left > len(text) or loss == "whole" else text[:left].rstrip("\ud83c")))
        left -= len(text)
    return dict(kept)


class Writer:
    def __init__(self, version: int, session: str = wire.SESSION) -> None:
        self.messages: list[Message] = []
        self._v2, self._session = version == 2, session
        self._numbers, self._spent = count(1), 0
        self._prompt_id: str | None = None
        self._message_id: str | None = None
        self._message_kind = ""
        self._statuses: dict[str, str] = {}
        self._tools: list[str] = []
        self._old_tools: list[str] = []
        self._parents: list[str] = []
        # Each turn's texts by message id, with the prompt first. A v2 reload resends them under those ids.
        self._history: list[dict[str, str]] = []

    def play(self, moves: Iterable[Move]) -> None:
        for name, *arguments in moves:
            getattr(self, name)(*arguments)

    def _name(self, kind: str) -> str:
        """An id that is unique in this session. Another session may use it too."""
        return f"{kind}{next(self._numbers)}"

    def _unique(self, kind: str) -> str:
        """An id that is unique on the connection, for a request or a child session."""
        return f"{self._session}-{self._name(kind)}"

    def _update(self, kind: str, **fields: Any) -> None:
        self.messages.append(wire.update(kind, session=self._session, **fields))

    def _chunk(self, kind: str, content: str | Message, message_id: str | None) -> None:
        self._update(
            f"{kind}_chunk", content=wire.text(content), **({"messageId": message_id} if message_id else {})
        )

    def _in_turn(self) -> None:
        if self._prompt_id is None:
            self.prompt("go")

    # Well-formed moves.

    def prompt(self, text: str) -> None:
        self.end("end_turn")
        self._send_prompt(text)
        if self._v2:
            self.messages.append(wire.result(str(self._prompt_id), messageId=(echo := self._name("u"))))
            self._history[-1] = {echo: text}
            self._update("user_message", messageId=echo, content=[wire.text(text)])
            self._update("state_update", state="running")

    def _send_prompt(self, text: str) -> None:
        self._prompt_id, self._message_id = self._unique("p"), None
        self._old_tools, self._tools = self._old_tools + self._tools, []
        self._history.append({self._prompt_id: text})
        self.messages.append(wire.prompt(text, id=self._prompt_id, session=self._session))

    def say(self, content: str | Message, naming: str = "none", kind: str = "agent_message") -> None:
        """`naming` gives the chunk no id (`none`, in v1), a `new` one, or the `same` as the last chunk.

        A thought and a message get different ids, unless `naming` is `shared`.
        """
        self._in_turn()
        if naming == "new" or self._message_id is None or (kind != self._message_kind and naming != "shared"):
            self._message_id = self._name("m")
        self._message_kind = kind
        self._chunk(kind, content, self._message_id if self._v2 or naming != "none" else None)
        if isinstance(content, str) and kind == "agent_message":
            self._history[-1][self._message_id] = self._history[-1].get(self._message_id, "") + content

    def link(self, name: str) -> None:
        self.say({"type": "resource_link", "uri": f"file:///w/{name}", "name": name})

    def replace(self, text: str) -> None:
        if self._v2 and self._prompt_id and self._message_id:
            self._update("agent_message", messageId=self._message_id, content=[wire.text(text)])
            self._history[-1][self._message_id] = text

    def call(self, raw_input: Any) -> None:
        self._in_turn()
        self._tools.append(self._name("c"))
        kind = "tool_call_update" if self._v2 else "tool_call"
        self._update(kind, toolCallId=self._tools[-1], title=TITLE, rawInput=raw_input)

    def patch(self, which: int, fields: dict[str, Any]) -> None:
        if not (self._prompt_id and self._tools):
            self.call({})
        tool, fields = self._tools[which % len(self._tools)], dict(fields)
        # A status only moves forward. In v2, null would set it back to `pending`.
        if fields.get("status") is None:
            if self._v2 and tool in self._statuses:
                fields.pop("status", None)
        elif self._statuses.get(tool) in ("completed", "failed"):
            del fields["status"]
        else:
            self._statuses[tool] = fields["status"]
        self._update("tool_call_update", toolCallId=tool, **fields)

    def ask(self, allow: bool) -> None:
        self.call({})
        call, id = {"toolCallId": self._tools[-1]}, self._unique("r")
        about = (
            {"title": "Run?", "subject": {"type": "tool_call", "toolCall": call}}
            if self._v2
            else {"toolCall": call}
        )
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
        if self._v2:
            self._update("state_update", state="requires_action")
        self.messages += [
            wire.request("session/request_permission", id, sessionId=self._session, options=options, **about),
            wire.result(id, outcome={"outcome": "selected", "optionId": options[not allow]["optionId"]}),
        ]
        if self._v2:
            self._update("state_update", state="running")

    def plan(self, step: str) -> None:
        self._in_turn()
        entries = [{"content": step, "priority": "low", "status": "pending"}]
        if self._v2:
            self._update("plan_update", plan={"type": "items", "planId": "p", "entries": entries})
        else:
            self._update("plan", entries=entries)

    def terminal(self, data: bytes) -> None:
        if self._v2 and self._prompt_id:
            self._update("terminal_output_chunk", terminalId="t", data=base64.b64encode(data).decode())

    def usage(self, used: int) -> None:
        self._spent += used
        self._update(
            "usage_update", used=used, size=1000, cost={"amount": self._spent / 1000, "currency": "USD"}
        )

    def end(self, reason: str) -> None:
        """Like `finish`, but if `reason` is `cancelled`, the client sends a cancel first."""
        if reason == "cancelled" and self._prompt_id:
            self.messages.append(wire.cancel(self._session))
        self.finish(reason)

    def finish(self, reason: str) -> None:
        """The agent ends the turn, if one runs."""
        if self._prompt_id is None:
            return
        if self._v2:
            self._update("state_update", state="idle", stopReason=reason)
        else:
            self.messages.append(wire.stop(reason, id=self._prompt_id))
        self._prompt_id = None

    def reload(self, succeeds: bool = True) -> None:
        self.end("end_turn")
        self._reload(self._history, "answered" if succeeds else "failed")

    def restart(self, losses: list[str], ending: str) -> None:
        """The agent dies, maybe in mid-turn, and a new one loads the session.

        `losses` says how each turn is resent: `whole`, `missing`, with `no reply` or with `half` of it.
        The list repeats. `ending` says how the load ends: `answered`, answered `early`, `failed`, or
        `cut off` by one more restart.
        """
        if self._prompt_id is not None:
            self._history[-1] = _shortened(self._history[-1], "no reply")
        self._prompt_id = None
        self.messages += self.opening()
        turns = zip(self._history, cycle(losses or ["whole"]))
        self._reload([_shortened(turn, loss) for turn, loss in turns if loss != "missing"], ending)
        if ending == "cut off":
            self.restart([], "answered")

    def opening(self) -> list[Message]:
        if self._v2:
            return wire.handshake(2)
        return wire.handshake(1, client={"subagents": {}}, agent={"loadSession": True})

    def _reload(self, history: list[dict[str, str]], ending: str) -> None:
        id, params = self._unique("l"), {"sessionId": self._session, "cwd": "/w", "mcpServers": []}
        replays = {"replayFrom": {"type": "start"}} if self._v2 else {}
        self.messages.append(
            wire.request("session/resume" if self._v2 else "session/load", id, **params, **replays)
        )
        if is_early := ending == "early" and not self._v2:
            self.messages.append(wire.result(id))
        for turn in history:
            if self._v2:
                for place, (message_id, text) in enumerate(turn.items()):
                    kind = "agent_message" if place else "user_message"
                    self._update(kind, messageId=message_id, content=[wire.text(text)])
            else:
                question, *answer = turn.values()
                self._chunk("user_message", question, None)
                self._chunk("agent_message", "".join(answer), None)
        if ending == "failed":
            self.messages.append(wire.error(id))
        elif ending != "cut off" and not is_early:
            if self._v2:
                self._update("replay_complete")
                self._update("state_update", state="idle")
            self.messages.append(wire.result(id))
        self._tools, self._old_tools, self._parents = [], [], []

    # Subagents and steering.

    def _as_child(self, which: int) -> Message:
        """The `_meta` that marks a subagent's update. The call that started it may be in an earlier turn."""
        if not self._parents:
            self._in_turn()
            self._parents.append(self._name("task"))
            self._update(
                "tool_call_update" if self._v2 else "tool_call", toolCallId=self._parents[0], title="Task"
            )
        return {"claudeCode": {"parentToolUseId": self._parents[which % len(self._parents)]}}

    def child_says(self, text: str, which: int) -> None:
        mark = self._as_child(which)
        named = {"messageId": f"of {mark['claudeCode']['parentToolUseId']}"} if self._v2 else {}
        self._update("agent_message_chunk", content=wire.text(text), _meta=mark, **named)

    def child_calls(self, which: int) -> None:
        """A subagent calls a tool, which later moves may use as the parent of another subagent."""
        mark, kind = self._as_child(which), "tool_call_update" if self._v2 else "tool_call"
        self._parents.append(self._name("task"))
        self._update(kind, toolCallId=self._parents[-1], title="Task", status="completed", _meta=mark)

    def spawn(self, text: str, ends: bool) -> None:
        """A subagent with a session of its own."""
        self._in_turn()
        child = self._unique("kid")
        self._update("subagent_update", sessionId=child, state={"state": "running"})
        self.messages.append(wire.say(text, self._name("m") if self._v2 else None, session=child))
        if ends:
            self._update(
                "subagent_update", sessionId=child, state={"state": "idle", "stopReason": "end_turn"}
            )

    def steer(self, text: str, outcome: str) -> None:
        self._in_turn()
        if outcome == "startedNewTurn":
            self.end("end_turn")
            self._history.append({f"steered{len(self._history)}": text})
        self._message_id = None
        id = self._unique("s")
        request = wire.request("_session/steering", id, sessionId=self._session, prompt=[wire.text(text)])
        self.messages += [request, wire.result(id, outcome=outcome)]

    # Quirks of real agents.

    def empty_chunk(self) -> None:
        self._in_turn()
        named = {"messageId": self._name("m")} if self._v2 else {}
        self._update("agent_message_chunk", content=wire.text(""), _meta={"phase": "final"}, **named)

    def echo(self, text: str) -> None:
        self.prompt(text)
        for piece in () if self._v2 else (text[:1], text[1:]):
            self._chunk("user_message", piece, None)

    def restate(self, text: str) -> None:
        self.say(text)
        self.say(text, "new")

    def late(self, text: str) -> None:
        self._in_turn()
        self.end("end_turn")
        self._chunk("agent_message", text, self._name("m") if self._v2 else None)
        for tool in self._tools[-1:]:
            self._update("tool_call_update", toolCallId=tool, status="completed")

    def unannounced(self) -> None:
        self._in_turn()
        self._tools.append(self._name("c"))
        self.patch(-1, {"status": "in_progress"})

    def reuse_tool_id(self) -> None:
        self._in_turn()
        if self._old_tools and not self._v2:
            self._tools.append(self._old_tools.pop())
            self._statuses.pop(self._tools[-1], None)
            self._update("tool_call", toolCallId=self._tools[-1], title="Again")

    def overlap(self, text: str) -> None:
        self.say("first")
        if not self._v2:
            first = str(self._prompt_id)
            self._send_prompt(text)
            self._chunk("agent_message", "still first", None)
            self.messages.append(wire.stop(id=first))
            self.say("second")

    def fail(self) -> None:
        self._in_turn()
        if self._v2:
            self.end("error")
        else:
            self.messages.append(wire.error(str(self._prompt_id)))
            self._prompt_id = None

    def extension(self, payload: Any) -> None:
        """Send a vendor extension: a custom update kind in v2, or a notification in v1, which allows none."""
        if self._v2:
            self._update("_vendor_note", payload=payload)
        else:
            self.messages.append(wire.request("_vendor/note", sessionId=self._session, payload=payload))
