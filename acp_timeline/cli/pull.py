"""`acp-timeline pull`."""

import functools
import hashlib
import re
import sys
from argparse import ArgumentParser
from pathlib import Path

from attrs import frozen

from acp_timeline.events import decode_lines
from acp_timeline.projections.safe_text import one_line
from acp_timeline.reducer import replay

from ..files import InputError, write_whole
from ..stdio.agent_process import NoAnswer
from ..stdio.puller import Puller
from .flags import positive
from .output import warn

EXAMPLES = ["pull -o recordings/ -- opencode acp", "pull -o recordings/ --session ses_4f2 -- opencode acp"]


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
    puller, failed = Puller(options.agent, options.timeout, functools.partial(_save, folder)), 0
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


def _save(folder: Path, agent: str, session_id: str, lines: list[bytes]) -> None:
    """The new replay takes the place of an earlier one, unless the agent has since forgotten some turns."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    path = folder / _file_name(agent, session_id)
    earlier = path.read_bytes().splitlines(keepends=True) if path.is_file() else []
    if earlier and (together := _turns(earlier + lines)) > _turns(lines):
        lines = earlier + lines if together > _turns(earlier) else earlier
    write_whole(path, lines, private=True)


def _file_name(agent: str, session_id: str) -> str:
    """An id may hold anything, so only its plain characters are used, and a digest keeps names apart."""
    plain = (
        re.sub(r"[^A-Za-z0-9_]+", "-", each).strip("-")[:24]
        for each in (agent.rpartition("/")[2], session_id)
    )
    digest = hashlib.sha256(ascii((agent, session_id)).encode()).hexdigest()[:8]
    return "-".join(filter(None, (*plain, digest))) + ".jsonl"


def _turns(lines: list[bytes]) -> int:
    state = replay(decode_lines(line.decode(errors="replace") for line in lines))
    return sum(len(session.turns) for session in state.sessions)
