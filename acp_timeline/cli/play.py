"""`acp-timeline play`."""

import math
import sys
from argparse import ArgumentParser, ArgumentTypeError

from attrs import frozen

from ..files import InputError
from ..reading import read_messages
from ..stdio.departures import Departure, place
from ..stdio.player import Player
from ..stdio.script import Script
from .output import warn

EXAMPLES = ["play chat.jsonl", "play chat.jsonl --strict --speed 10"]


@frozen
class Options:
    recording: str
    strict: bool
    speed: float | None
    demo: bool


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", metavar="RECORDING", help="a recording in any supported format")
    add("--strict", action="store_true", help="exit 1 when the client departs from the recording")
    add("--speed", metavar="FACTOR", type=_factor, help="keep the recorded pauses; 2 is twice as fast")
    add("--demo", action="store_true", help="for people: stream, offer only the recorded answers, and loop")


def _factor(text: str) -> float:
    try:
        factor = float(text)
    except ValueError:
        factor = math.nan
    if not factor >= 0.001:
        raise ArgumentTypeError(f"expected a number from 0.001 up, got {text!r}")
    return factor


def run(options: Options) -> int:
    if options.recording == "-":
        raise InputError("play needs a file: standard input is the client's")
    script = Script(read_messages(options.recording))
    if not script.exchanges:
        raise InputError(f"{options.recording}: no ACP requests or responses to play")
    if (
        options.speed
        and not options.demo
        and all(move.time is None for each in script.exchanges for move in each.moves)
    ):
        warn(f"{options.recording} has no times, so --speed changes nothing")
    # Use a separate file object: Python aborts at exit if a thread is still blocked on `sys.stdin`.
    client = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115
    speed = options.speed or (1 if options.demo else None)
    player = Player(script, client, _write, strict=options.strict, speed=speed, demo=options.demo)
    try:
        player.run()
    except Departure as departure:
        warn(departure)
        return 1
    if options.strict and (left := [each for each in player.unplayed if each.params is not None]):
        warn(f"the client stopped before {left[0].method}, at {place(left[0].line)}")
    return 0


def _write(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()
