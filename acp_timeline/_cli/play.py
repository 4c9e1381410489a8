"""`acp-timeline play`."""

import sys
from argparse import Namespace

from acp_timeline.events._raw import messages_with_events

from .._files import InputError, as_text, open_binary
from .._read import lines_of
from ..live._player import Player
from ..live._script import exchanges


def run(options: Namespace) -> int:
    if options.recording == "-":
        raise InputError("play needs a file: standard input is the client's")
    with open_binary(options.recording) as file, as_text(file, options.recording) as text:
        script = exchanges(messages_with_events(lines_of(text, [])))
    if not script:
        raise InputError(f"{options.recording}: no ACP requests or responses to play")
    # A reader of its own: Python aborts at exit if a thread is still blocked on `sys.stdin`.
    client = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115
    Player(script, client, _write).run()
    return 0


def _write(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()
