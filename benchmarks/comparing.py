"""Cases for `diff`. Each makes its own two timelines of the given size."""

from pathlib import Path

from case import Work

from acp_timeline import State, diff
from acp_timeline.testing import wire


def differing_lines(_: Path, lines: int) -> Work:
    """One turn, in which every other line differs."""

    def timeline(word: str) -> State:
        text = "".join(f"line {n}\n{word} {n}\n" for n in range(lines))
        return wire.timeline(wire.prompt("go"), wire.say(text), wire.stop())

    return _comparing(timeline("old"), timeline("new"), 1)


def equal_turns(_: Path, turns: int) -> Work:
    """Turns that are all alike, against one more."""
    turn = [wire.prompt("continue"), wire.say("Done."), wire.stop()]
    return _comparing(wire.timeline(turn * turns), wire.timeline(turn * (turns + 1)), 1)


def _comparing(a: State, b: State, differences: int) -> Work:
    def work() -> None:
        assert len(diff(a, b)) == differences

    return work
