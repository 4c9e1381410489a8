"""`acp-timeline pull`."""

import functools
import sys
from argparse import ArgumentParser
from pathlib import Path

from attrs import frozen

from acp_timeline.projections.safe_text import one_line

from ..files import InputError
from ..stdio.agent_process import NoAnswer
from ..stdio.pulled import save_pulled
from ..stdio.puller import Puller
from .flags import positive
from .output import warn

EXAMPLES = ["pull -o recordings/ -- opencode acp", "pull -o recordings/ --session ID -- opencode acp"]


@frozen
class Options:
    output: str
    sessions: list[str]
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
    add("--timeout", metavar="SECONDS", type=positive, default=30, help="for each answer; default: 30")
    add("agent", metavar="AGENT", nargs="+", help="the agent's command, after --")


def run(options: Options) -> int:
    folder = Path(options.output).expanduser()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{options.output}: not a folder")
    puller, failed = Puller(options.agent, options.timeout, functools.partial(save_pulled, folder)), 0
    try:
        names = puller.sessions(options.sessions)
        for number, name in enumerate(names, 1):
            print(f"{number}/{len(names)} {one_line(name, 100)}", file=sys.stderr)
            try:
                puller.pull(name)
            except NoAnswer as error:
                warn(f"session {name}: {error}")
                failed += 1
        puller.finish()
    finally:
        puller.close()
    print(f"{len(names) - failed} of {len(names)} sessions are in {one_line(options.output)}")
    return 2 if failed else 0
