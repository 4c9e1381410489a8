"""Times an adapter on large timelines, at one size and at ten times it."""

from collections.abc import Callable

from .. import wire
from ..scenes.stage import written
from .adapters import Adapter, Failure
from .report import Finding, Growth
from .traffic import Line, Moves, our_outline, with_senders

_OUTPUT = {"content": [{"type": "content", "content": wire.text("output")}]}

# The moves that each shape repeats.
SHAPES: dict[str, Moves] = {
    "chunks of one message": [("say", "word ", "same")],
    "turns": [("prompt", "go"), ("say", "Hi", "new")],
    "tool calls in one turn": [("call", {}), ("patch", -1, {"status": "completed"})],
    "updates to one call": [("patch", 0, _OUTPUT)],
}
# Ten times the input costs about 10 times as much if the cost is linear, and up to 100 if it is quadratic.
_TOO_FAST = 30
# Double the smaller size until a run takes this long, so that timing noise is negligible.
_MEASURABLE_SECONDS = 0.02
_FIRST_SIZE, _MOST_MESSAGES = 25, 3000


def growth(adapter: Adapter, version: int, shape: str) -> Growth | Finding:
    """The timings for one shape, or a finding if the adapter fails on a large timeline."""
    lines: list[Line] = []

    def timer(size: int, timeout: float | None = None) -> Callable[[], float]:
        lines[:] = with_senders(written([*SHAPES[shape]] * size, version))
        return lambda: adapter.ask(lines, timeout).seconds

    try:
        size = _FIRST_SIZE
        while (small := _best(timer(size))) < _MEASURABLE_SECONDS and len(lines) < _MOST_MESSAGES:
            size *= 2
        limit = max(2 * _TOO_FAST * small, 2)
        try:
            large = _best(timer(size * 10, limit), good_enough=small * _TOO_FAST / 2)
        except Failure as failure:
            if failure.code != "hangs":
                raise
            return Growth(shape, size, small, limit, too_fast=True, timed_out=True)
    except Failure as failure:
        summary = f"On {len(lines):,} messages ({shape}), the adapter {failure.what}"
        expected = our_outline([line["msg"] for line in lines])
        return Finding(
            f"{failure.code}-at-size", "law", summary, lines, expected, None, stderr=failure.stderr
        )
    return Growth(shape, size, small, large, too_fast=large > small * _TOO_FAST)


def _best(run: Callable[[], float], good_enough: float = 0) -> float:
    """The least of up to three runs, since a busy machine only ever adds time."""
    times = [run()]
    while len(times) < 3 and min(times) > good_enough and sum(times) < 3:
        times.append(run())
    return min(times)
