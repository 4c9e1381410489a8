"""`acp-timeline pull`."""

import sys
from argparse import ArgumentParser
from pathlib import Path

from attrs import frozen

from acp_timeline.projections.safe_text import one_line

from ..files import InputError
from ..stdio.child import exit_on_signals
from ..stdio.client import RequestFailed
from ..stdio.puller import Puller
from .flags import positive
from .output import warn

EXAMPLES = ["pull -o recordings/ -- opencode acp", "pull -o recordings/ --session ID -- opencode acp"]


@frozen
class Options:
    output: str
    sessions: list[str]
    load: bool
    timeout: int
    agent: list[str]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", metavar="FOLDER", required=True, help="it gets a recording for each session")
    add(
        "--session",
        dest="sessions",
        metavar="ID",
        action="append",
        default=[],
        help="only this one; may be repeated",
    )
    add(
        "--load",
        action="store_true",
        help="allow session/load where it is not known to be harmless; the agent may act on what it loads",
    )
    add("--timeout", metavar="SECONDS", type=positive, default=30, help="for each answer; default: 30")
    add("agent", metavar="AGENT", nargs="+", help="the agent's command, after --")


def run(options: Options) -> int:
    folder = Path(options.output).expanduser()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{options.output}: not a folder")
    exit_on_signals()
    puller, saved, failed = Puller(options.agent, options.timeout, folder, warn), 0, 0
    try:
        names = puller.sessions(options.sessions, may_load=options.load)
        for number, name in enumerate(names, 1):
            print(f"{number}/{len(names)} {one_line(name, 100)}", file=sys.stderr)
            try:
                saved += puller.pull(name, force=bool(options.sessions))
            except (RequestFailed, OSError) as error:
                warn(f"session {name}: {error}")
                failed += 1
    finally:
        puller.stop()
    where = one_line(options.output)
    print(f"{len(names) - failed} of {len(names)} sessions are in {where}; {saved} new or changed")
    return 2 if failed else 0
