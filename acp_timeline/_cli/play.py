"""`acp-timeline play`."""

import sys
from argparse import ArgumentParser

from attrs import frozen

from .._files import InputError
from .._read import read_messages
from ..live._player import Player
from ..live._script import exchanges

EXAMPLES = ["play chat.jsonl"]


@frozen
class Options:
    recording: str


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("recording", metavar="RECORDING", help="a recording in any supported format")


def run(options: Options) -> int:
    if options.recording == "-":
        raise InputError("play needs a file: standard input is the client's")
    script = exchanges([(frame.message, events) for frame, events in read_messages(options.recording)])
    if not script:
        raise InputError(f"{options.recording}: no ACP requests or responses to play")
    # A reader of its own: Python aborts at exit if a thread is still blocked on `sys.stdin`.
    client = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115
    Player(script, client, _write).run()
    return 0


def _write(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()
