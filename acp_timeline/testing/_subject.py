"""The reducer under test."""

import copy
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from attrs import frozen

from acp_timeline.events import Event, decode_lines
from acp_timeline.projections import attachments
from acp_timeline.reducer import Message, State, ToolCall, reduce, replay

from .._openclaw.recover import recover
from . import wire

Outline: TypeAlias = dict[str, list[dict[str, Any]]]


@frozen
class Subject:
    """A reducer to hold to the laws. States must compare with `==` and survive `copy.deepcopy`.

    `step` takes typed events or, with `takes_messages`, wire messages. `view` gives what a user would
    see of a state, free of lines and times; some laws need it shaped as `outline` shapes ours.
    `replay(inputs, state)` is a faster fold, and `recover(state, records)` applies a transcript.
    """

    initial: Any
    step: Callable[[Any, Any], Any]
    view: Callable[[Any], Any] = copy.deepcopy
    takes_messages: bool = False
    replay: Callable[[Iterable[Any], Any], Any] | None = None
    recover: Callable[[Any, list[Any]], Any] | None = None

    def inputs(self, messages: list[Any]) -> Iterator[Any]:
        """Fresh copies of the messages, or their events as a recording gives them."""
        return (
            iter(copy.deepcopy(messages)) if self.takes_messages else decode_lines(map(json.dumps, messages))
        )

    def fold(self, inputs: Iterable[Any], state: Any = None) -> Any:
        state = copy.deepcopy(self.initial) if state is None else state
        for each in inputs:
            state = self.step(state, each)
        return state

    def run(self, messages: list[wire.Message], *events: Event) -> Any:
        return self.fold([*self.inputs(messages), *events])


def outline(state: State) -> Outline:
    """Each session's turns: `id`, `prompt`, `items` (text and tools), `stop_reason` and `files`."""

    def items(turn_items: Iterable[object]) -> Iterator[dict[str, Any]]:
        for item in turn_items:
            if isinstance(item, ToolCall):
                yield {
                    "kind": "tool",
                    "tool_call_id": item.tool_call_id,
                    "title": item.title,
                    "status": item.status,
                }
            elif isinstance(item, Message) and item.text:
                yield {"kind": "message" if item.role == "agent" else item.role, "text": item.text}

    return {
        session.id: [
            {
                "id": turn.id,
                "prompt": turn.prompt and turn.prompt.text,
                "items": list(items(turn.items)),
                "stop_reason": turn.stop_reason,
                "files": [file.uri for file in attachments(turn, session.cwd)],
            }
            for turn in session.turns
        ]
        for session in state.sessions
    }


BUILT_IN = Subject(State(), reduce, outline, replay=replay, recover=recover)
