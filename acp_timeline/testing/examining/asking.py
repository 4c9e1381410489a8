"""Asks an adapter about conversations, and turns its crashes and hangs into findings."""

import json
import re

from ..outlines import Outline
from ..scenes.stage import written
from ..wire import Message
from .adapters import Adapter, Failure
from .report import Finding
from .traffic import Moves, Writing, contains, kinds_of, our_outline, shrunk, with_senders

# Each failure costs a restart, and a hang the timeout too. Past this total, nothing more is asked.
_PATIENCE, _COST_OF_A_HANG = 80, 10


class Asker:
    """`skipped` holds the conversations that were not asked, because the adapter would fail again."""

    def __init__(self, adapter: Adapter, version: int) -> None:
        self.findings: list[Finding] = []
        self.skipped: set[str] = set()
        self._adapter, self._version, self._patience = adapter, version, _PATIENCE
        self._answers: dict[str, Outline | Failure] = {}
        self._fatal: list[list[str]] = []

    @property
    def asked(self) -> int:
        return len(self._answers)

    def shown(self, moves: Moves, write: Writing = written, *, again: bool = False) -> Outline | None:
        """None if the adapter fails on it. Answers are remembered, unless it is to be asked `again`."""
        messages = write(moves, self._version)
        key = json.dumps(messages)
        if again or key not in self._answers:
            if self._patience <= 0 or any(contains(_unnumbered(messages), each) for each in self._fatal):
                self.skipped |= {key} - self._answers.keys()
                return None
            if isinstance(answer := self._ask(messages), Failure):
                self._report(moves, write, answer)
        else:
            answer = self._answers[key]
        return None if isinstance(answer, Failure) else answer

    def _ask(self, messages: list[Message]) -> Outline | Failure:
        answer: Outline | Failure
        try:
            answer = self._adapter.ask(with_senders(messages)).outline
        except Failure as failure:
            answer = failure
            self._patience -= _COST_OF_A_HANG if failure.code == "hangs" else 1
        self._answers.setdefault(json.dumps(messages), answer)
        return answer

    def _report(self, moves: Moves, write: Writing, failure: Failure) -> None:
        def fails(fewer: Moves) -> bool:
            nonlocal failure
            messages = write(fewer, self._version)
            answer = self._answers.get(json.dumps(messages))
            if answer is None and self._patience > 0:
                answer = self._ask(messages)
            if isinstance(answer, Failure) and answer.code == failure.code:
                failure = answer
                return True
            return False

        messages = write(shrunk(moves, fails, guess=2), self._version)
        self._fatal.append(_unnumbered(messages))
        found = Finding(
            failure.code,
            "law",
            f"The adapter {failure.what}",
            with_senders(messages),
            our_outline(messages),
            None,
            stderr=failure.stderr,
        )
        if not any(_is_repeat(found, earlier) for earlier in self.findings):
            self.findings.append(found)


def _without_digits(text: str) -> str:
    return re.sub(r"\d+", "", text)


def _unnumbered(messages: list[Message]) -> list[str]:
    """Ids and generated words differ only in their numbers."""
    return [_without_digits(json.dumps(each)) for each in messages]


def _is_repeat(new: Finding, earlier: Finding) -> bool:
    """It fails in the same words, on the same kinds of message."""
    words, old_words = (_without_digits(each.summary + each.stderr) for each in (new, earlier))
    kinds, old_kinds = (kinds_of([line["msg"] for line in each.messages]) for each in (new, earlier))
    return words == old_words and contains(kinds, old_kinds)
