"""Sends conversations to an adapter, and turns its crashes and hangs into findings.

Failures are slow, so they have a budget. Conversations that would repeat a known failure are skipped.
"""

import json
import re
from collections import Counter
from typing import TypeAlias

from acp_timeline.events.json_values import dig, dig_text

from ..outlines import Outline
from ..scenes.stage import written
from ..wire import Message
from .adapters import Adapter, Failure
from .report import Finding
from .traffic import Moves, Writing, contains, is_optional, kinds_of, our_outline, shrunk, with_senders

_Sort: TypeAlias = tuple[str, object]

# A failure costs 1, for the restart. A hang costs more, because it also waits for the timeout.
_COST_OF_A_HANG = 8
# Once the repeats of one fault have cost this much, stop sending the sort of message that causes it.
_BUDGET_FOR_ONE_FAULT = 8
# Once all failures have cost this much, stop sending anything.
_BUDGET = 64


class Asker:
    """Caches the adapter's answers. `skipped` has the conversations not sent because of earlier failures."""

    def __init__(self, adapter: Adapter, version: int) -> None:
        self.findings: list[Finding] = []
        self.skipped: set[str] = set()
        self._adapter, self._version, self._budget = adapter, version, _BUDGET
        self._answers: dict[str, Outline | Failure] = {}
        self._fatal: list[list[str]] = []
        # The cost of each fault's repeats, by its error text and the sort of message that causes it.
        self._faults: Counter[tuple[str, _Sort]] = Counter()

    @property
    def asked(self) -> int:
        return len(self._answers)

    def shown(self, moves: Moves, write: Writing = written, *, again: bool = False) -> Outline | None:
        """The adapter's outline, or None if it fails. `again` bypasses the cache."""
        messages = write(moves, self._version)
        key = json.dumps(messages)
        if again or key not in self._answers:
            if self._would_fail(messages):
                self.skipped.update([] if key in self._answers else [key])
                return None
            if isinstance(answer := self._ask(messages), Failure):
                self._report(moves, write, answer)
        else:
            answer = self._answers[key]
        return None if isinstance(answer, Failure) else answer

    def _would_fail(self, messages: list[Message]) -> bool:
        banned = {sort for (_, sort), cost in self._faults.items() if cost >= _BUDGET_FOR_ONE_FAULT}
        return (
            self._budget <= 0
            or any(contains(_unnumbered(messages), each) for each in self._fatal)
            or not banned.isdisjoint(map(_sort_of, messages))
        )

    def _ask(self, messages: list[Message]) -> Outline | Failure:
        answer: Outline | Failure
        try:
            answer = self._adapter.ask(with_senders(messages)).outline
        except Failure as failure:
            answer = failure
            self._budget -= _cost(failure)
        self._answers.setdefault(json.dumps(messages), answer)
        return answer

    def _report(self, moves: Moves, write: Writing, failure: Failure) -> None:
        for sort in map(_sort_of, write(moves, self._version)):
            if (fault := (_error_text(failure), sort)) in self._faults:
                self._faults[fault] += _cost(failure)
                return
        messages, failure = self._smallest(moves, write, failure)
        self._fatal.append(_unnumbered(messages))
        words, sort = _error_text(failure), _sort_of(messages[-1])
        is_new = not any(words == known and sort[0] == kind for known, (kind, _) in self._faults)
        self._faults.setdefault((words, sort), 0)
        if is_new:
            lines, summary = with_senders(messages), f"The adapter {failure.what}"
            level = "choice" if is_optional(messages) else "law"
            self.findings.append(
                Finding(
                    failure.code, level, summary, lines, our_outline(messages), None, stderr=failure.stderr
                )
            )

    def _smallest(self, moves: Moves, write: Writing, failure: Failure) -> tuple[list[Message], Failure]:
        """The smallest conversation that fails in the same way, ending at the message that causes it."""

        def fails(messages: list[Message]) -> bool:
            nonlocal failure
            answer = self._answers.get(json.dumps(messages))
            if answer is None and self._budget > 0:
                answer = self._ask(messages)
            if isinstance(answer, Failure) and answer.code == failure.code:
                failure = answer
                return True
            return False

        few = write(shrunk(moves, lambda fewer: fails(write(fewer, self._version)), guess=2), self._version)
        starts = (few[:end] for end in range(len(written([], self._version)), len(few)))
        return next(filter(fails, starts), few), failure


def _cost(failure: Failure) -> int:
    return _COST_OF_A_HANG if failure.code == "hangs" else 1


def _without_digits(text: str) -> str:
    return re.sub(r"\d+", "", text)


def _error_text(failure: Failure) -> str:
    return _without_digits(failure.what + failure.stderr)


def _unnumbered(messages: list[Message]) -> list[str]:
    """The messages without digits, since generated ids and words differ only in their numbers."""
    return [_without_digits(json.dumps(each)) for each in messages]


def _sort_of(message: Message) -> _Sort:
    """Classify a message by its kind, and by the traits that often crash a reducer.

    The traits are text that is missing, empty, all white space or not ASCII, a null field, and an error.
    """
    update = dig(message, "params", "update") or {}
    text = dig_text(update, "content", "text")
    traits = text and (text.isspace(), text.isascii()), None in update.values(), "error" in message
    return kinds_of([message])[0], traits
