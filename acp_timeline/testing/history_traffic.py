"""Generates sessions that combine many complications, with the replies and calls that each must show.

A simulated agent keeps its own list of turns. The recording has some of them live, and others only in a
reload. The expected result comes from that simulation, and not from a reducer.
"""

import random
from itertools import count

from attrs import Factory, define, frozen
from hypothesis import strategies as st

from . import wire
from .wire import Message

# The last three are edits of one another.
_PROMPTS = ["continue", "continue", "yes", "Run the tests", "Run the tests again", "Run the tests in unit"]
_STEPS = [
    "live",
    "live",
    "elsewhere",
    "cancel",
    "crash",
    "retry",
    "edit",
    "compact",
    "reload",
    "newest",
    "fail",
]


@frozen
class HistoryCase:
    """`work` maps each unique reply or call title to its turn's prompt. `again` repeats the last reload."""

    messages: list[Message]
    again: list[Message]
    work: dict[str, str]


@define
class _Turn:
    number: int
    prompt: str
    call: str | None
    reply: str | None


@define
class _Agent:
    version: int
    # `none`, `stable`, or `fresh` for new ids in each reload.
    ids: str
    wraps_prompts: bool
    dice: random.Random
    store: list[_Turn] = Factory(list)
    messages: list[Message] = Factory(list)
    work: dict[str, str] = Factory(dict)
    numbers: "count[int]" = Factory(count)

    def play(self, step: str) -> None:
        prompt = self.dice.choice(_PROMPTS)
        if step in ("retry", "edit") and self.store:  # The agent forgets the first attempt.
            first = self.store.pop()
            prompt, step = (
                first.prompt if step == "retry" else prompt,
                self.dice.choice(["live", "elsewhere"]),
            )
        if step in ("live", "cancel", "crash"):
            self._live(self._run(prompt), step)
        elif step == "elsewhere":
            self._run(prompt)
        elif step == "compact":
            kept = self.store[-1:] * self.dice.randrange(2)
            number = next(self.numbers)
            self.store = [_Turn(number, f"Summary {number}", None, f"Understood <{number}>."), *kept]
        elif step in ("reload", "newest", "fail"):
            self.messages += self.reload(self.store[-2:] if step == "newest" else self.store, step)

    def _run(self, prompt: str) -> _Turn:
        number = next(self.numbers)
        call = self.dice.choice([None, f"Run <call {number}>"])
        self.store.append(_Turn(number, prompt, call, self.dice.choice([f"Reply <{number}>.", "Done."])))
        return self.store[-1]

    def _live(self, turn: _Turn, ending: str) -> None:
        request, start = f"p{turn.number}", len(self.messages)
        self.messages.append(wire.prompt(turn.prompt, id=request))
        if self.version == 2:
            self.messages += [wire.result(request, messageId=f"u{turn.number}"), self._state("running")]
        if ending == "cancel":
            turn.call = turn.reply = None
            self.messages.append(wire.cancel())
            self.store[-1:] = self.store[-1:] * self.dice.randrange(2)
        body = self._body(turn, "")
        if ending == "crash":  # The agent has stored the whole turn, but the client saw only its start.
            self.messages += body[: self.dice.randrange(len(body))]
            if self.version == 2:
                self.messages.append(wire.update("agent_message", messageId=f"blank{turn.number}"))
            self.messages += [*wire.handshake(self.version), *self._opening("session/resume", [], {})]
            self._saw(turn, self.messages[start:])
            return
        reason = "cancelled" if ending == "cancel" else "end_turn"
        end = self._state("idle", stopReason=reason) if self.version == 2 else wire.stop(reason, id=request)
        self.messages += [*body, end]
        self._saw(turn, body)

    def _body(self, turn: _Turn, suffix: str) -> list[Message]:
        body = []
        if turn.call:
            kind, id = "tool_call" + "_update" * (self.version == 2), f"c{turn.number}{suffix}"
            body.append(wire.update(kind, toolCallId=id, title=turn.call, status="completed"))
        if turn.reply:
            id = f"m{turn.number}{suffix}"
            body += [
                wire.say(piece, None if self.ids == "none" else id)
                for piece in (turn.reply[:3], turn.reply[3:])
            ]
        return body

    def _saw(self, turn: _Turn, messages: list[Message]) -> None:
        for text in (turn.call, turn.reply):
            if text and "<" in text and text[3:] in str(messages):
                self.work[text] = turn.prompt

    def reload(self, turns: list[_Turn], kind: str) -> list[Message]:
        suffix, history = f"-{next(self.numbers)}" if self.ids == "fresh" else "", []
        for turn in turns:
            prompt = "[Working directory: /w]\n" * self.wraps_prompts + turn.prompt
            body = self._body(turn, suffix)
            history += [wire.user(prompt, None if self.ids == "none" else f"u{turn.number}{suffix}"), *body]
            self._saw(turn, [] if kind == "fail" else body)
        if kind == "newest":
            messages = self._opening("_session/read", history, {"replayFrom": {"type": "cursor"}})
        elif self.version == 2:
            ended = [*history, wire.update("replay_complete"), self._state("idle")]
            messages = self._opening("session/resume", ended, {"replayFrom": {"type": "start"}})
        else:
            messages = self._opening("session/load", history, {"mcpServers": []})
        answer = wire.error("open") if kind == "fail" else messages[-1]
        return [*wire.handshake(self.version), *messages[:-1], answer]

    def _opening(self, method: str, history: list[Message], params: Message) -> list[Message]:
        return [
            wire.request(method, "open", sessionId=wire.SESSION, cwd="/w", **params),
            *history,
            wire.result("open"),
        ]

    def _state(self, state: str, **fields: str) -> Message:
        return wire.update("state_update", state=state, **fields)


def history_case(version: int, ids: str, wraps_prompts: bool, steps: list[str], seed: int) -> HistoryCase:
    agent = _Agent(version, "stable" if version == 2 else ids, wraps_prompts, random.Random(seed))
    agent.messages += [*wire.handshake(version), *wire.new_session()]
    for step in [*steps, "reload"]:
        agent.play(step)
    return HistoryCase(agent.messages, agent.reload(agent.store, "reload"), agent.work)


def histories() -> st.SearchStrategy[HistoryCase]:
    """Repeated prompts, retries, edits, compaction, cancels, crashes and another client's turns, combined."""
    ids, steps = (
        st.sampled_from(["none", "stable", "fresh"]),
        st.lists(st.sampled_from(_STEPS), min_size=2, max_size=14),
    )
    return st.builds(
        history_case, st.sampled_from([1, 1, 2]), ids, st.booleans(), steps, st.integers(0, 2**32)
    )
