"""The reducer under test."""

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from attrs import frozen

from acp_timeline.events import Event, decode_lines
from acp_timeline.projections import export, patches
from acp_timeline.reducer import State, reduce, replay

from ..live import Store
from ..openclaw.recover import recover
from . import wire
from .anything import in_envelope
from .outlines import outline


@frozen
class Subject:
    """A reducer to test. Its states must compare with `==` and survive `copy.deepcopy`.

    `step` takes typed events or, with `takes_messages`, wire messages. `view` returns what a user would
    see of a state, without line numbers or times. Some laws need the view in the shape of `outline`.

    The rest are optional. `replay(inputs, state)` is a faster fold, and `recover(state, records)` applies
    a transcript. `export(state)`, `patches(old, new)` and `open_store(path, clock=)` work like this
    package's `export`, `patches` and `Store.open`.
    """

    initial: Any
    step: Callable[[Any, Any], Any]
    view: Callable[[Any], Any] = copy.deepcopy
    takes_messages: bool = False
    replay: Callable[[Iterable[Any], Any], Any] | None = None
    recover: Callable[[Any, list[Any]], Any] | None = None
    export: Callable[[Any], Any] | None = None
    patches: Callable[[Any, Any], list[Any]] | None = None
    open_store: Callable[..., Any] | None = None

    def inputs(self, messages: list[Any], envelope: str = "bare") -> Iterator[Any]:
        """Fresh copies of the messages, or their events as a recording gives them."""
        if self.takes_messages:
            return iter(copy.deepcopy(messages))
        return decode_lines(in_envelope(messages, envelope))

    def fold(self, inputs: Iterable[Any], state: Any = None) -> Any:
        state = copy.deepcopy(self.initial) if state is None else state
        for each in inputs:
            state = self.step(state, each)
        return state

    def run(self, messages: list[wire.Message], *events: Event) -> Any:
        return self.fold([*self.inputs(messages), *events])


BUILT_IN = Subject(
    State(),
    reduce,
    outline,
    replay=replay,
    recover=recover,
    export=export,
    patches=patches,
    open_store=Store.open,
)
