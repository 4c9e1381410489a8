"""The two ways to reach a reducer: a process that reads and writes lines, and a Python `Subject`."""

import json
import time
import traceback
from collections.abc import Sequence
from typing import Any, Protocol, TypedDict

import msgspec
from attrs import frozen

from acp_timeline.projections.safe_text import one_line

from ...files import InputError
from ...stdio.child import Child
from ..outlines import Outline
from ..subject import Subject
from .traffic import Line

_TRACEBACK_KEPT = 2000
# A start may include a build or a slow runtime, so it gets this many times the timeout.
_START_FACTOR = 4


class _Item(TypedDict, total=False):
    kind: str
    text: str | None
    tool_call_id: str | None
    title: str | None
    status: str | None
    output: str | None
    parent: str | None


class _Turn(TypedDict, total=False):
    prompt: str | None
    items: list[_Item]
    stop_reason: str | None
    files: list[str] | None
    plan: list[str] | None
    undone: bool | None


class Failure(Exception):
    """The adapter gave no outline. `what` completes the sentence "The adapter …"."""

    def __init__(self, code: str, what: str, stderr: str = "") -> None:
        super().__init__(what)
        self.code, self.what, self.stderr = code, what, stderr


@frozen
class Answer:
    outline: Outline
    seconds: float


class Adapter(Protocol):
    def ask(self, lines: list[Line], timeout: float | None = None) -> Answer:
        """What a fresh reducer shows after the conversation. Raises `Failure`."""

    def stop(self) -> None:
        """Stop the child process, if there is one. The next call of `ask` starts a new one."""


def _as_outline(value: Any) -> Outline:
    """Validate an adapter's answer as an outline. Unknown keys and each turn's `id` are dropped."""
    try:
        checked: Any = msgspec.convert(value, dict[str, list[_Turn]])
    except msgspec.ValidationError as error:
        raise Failure("no-outline", f"gave no outline ({error}): {one_line(value, 200)}") from None
    return dict(checked)


@frozen
class InProcess:
    """An adapter for a Python `Subject`. A call cannot be interrupted, so `timeout` is ignored."""

    subject: Subject

    def ask(self, lines: list[Line], timeout: float | None = None) -> Answer:
        inputs = list(self.subject.inputs([line["msg"] for line in lines]))
        start = time.perf_counter()
        try:
            shown = self.subject.view(self.subject.fold(inputs))
        except Exception as error:
            raise Failure("dies", f"raised {error!r}", traceback.format_exc()[-_TRACEBACK_KEPT:]) from error
        seconds = time.perf_counter() - start
        return Answer(_as_outline(shown), seconds)

    def stop(self) -> None:
        pass


class Process:
    """An adapter in a child process.

    `setup` is an empty conversation. It is sent at the start and after each conversation under test, and must
    always give the same outline. This ties a stray line, leftover state or a late crash to the conversation
    that caused it.
    """

    def __init__(self, command: Sequence[str], setup: list[Line], timeout: float) -> None:
        self._command, self._setup, self._timeout = command, setup, timeout
        self._running: Child | None = None
        self._blank: Outline | None = None

    def ask(self, lines: list[Line], timeout: float | None = None) -> Answer:
        child = self._running or self._start()
        try:
            child.forget_stderr()
            answer = _exchange(child, lines, timeout or self._timeout)
            if _exchange(child, self._setup, timeout or self._timeout).outline != self._blank:
                raise Failure("out-of-step", "wrote a second line, or kept state for the next conversation")
        except Failure as failure:
            raise self._stopped(child, failure) from None
        return answer

    def _start(self) -> Child:
        child = self._running = Child(self._command)
        try:
            self._blank = _exchange(child, self._setup, self._timeout * _START_FACTOR).outline
        except Failure as failure:
            self._stopped(child, failure)
            if self._blank is not None:
                raise
            stderr = f"; its stderr ends: {failure.stderr[-600:]}" if failure.stderr else ""
            raise InputError(
                f"{self._command[0]} does not work as an adapter: given a conversation with nothing but the "
                f"set-up, it {failure.what}{stderr}"
            ) from None
        return child

    def _stopped(self, child: Child, failure: Failure) -> Failure:
        failure.stderr = child.stderr()
        self.stop()
        return failure

    def stop(self) -> None:
        if self._running:
            self._running.stop()
        self._running = None


def _exchange(child: Child, lines: list[Line], timeout: float) -> Answer:
    question = json.dumps(lines, allow_nan=False).encode()
    start = time.perf_counter()
    child.write_line(question)
    try:
        reply = child.read_line(time.monotonic() + timeout)
    except TimeoutError:
        raise Failure("hangs", f"wrote no whole line in {timeout:.3g} s") from None
    except EOFError:
        raise Failure("dies", child.ending()) from None
    seconds = time.perf_counter() - start
    try:
        value = json.loads(reply)
    except (ValueError, RecursionError):
        noise = one_line(reply[:400].decode(errors="replace"), 200)
        raise Failure("noise", f"wrote a line that is not JSON (logs belong on stderr): {noise}") from None
    return Answer(_as_outline(value), seconds)
