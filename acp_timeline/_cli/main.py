"""The `acp-timeline` command: its arguments, and how it ends."""

import argparse
import importlib
import io
import os
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from .._files import InputError
from .output import warn

_EXAMPLES = {
    "replay": """acp-timeline replay chat.jsonl
acp-timeline replay chat.jsonl --transcript ~/.openclaw --explain
acp-timeline replay chat.jsonl --redact -o chat.html""",
    "check": "acp-timeline check chat.jsonl --ignore custom-name",
    "diff": "acp-timeline diff live.jsonl reloaded.jsonl",
    "stats": "acp-timeline stats recordings/ --jobs 4 --format csv",
    "record": "acp-timeline record -o chat.jsonl -- opencode acp",
    "play": "acp-timeline play chat.jsonl",
}
_RECORDING = "a recording in any supported format; - is standard input"


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    options = _parser().parse_args(arguments)
    try:
        # Each command loads only its own libraries.
        code: int = importlib.import_module(f".{options.command}", __package__).run(options)
        sys.stdout.flush()
    except InputError as error:
        warn(error)
        return 2
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        # Python would otherwise fail once more, flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 141
        warn(f"{error.filename or 'output'}: {error.strerror}")
        return 2
    return code


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="acp-timeline",
        description="Fold Agent Client Protocol (ACP) traffic into a timeline.",
        epilog=_epilog("\n".join(each.splitlines()[0] for each in _EXAMPLES.values()))
        + "\n\nexit codes: 0 success, 1 findings of check or diff, 2 input that cannot be used",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('acp-timeline')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        style: dict[str, Any] = {"formatter_class": parser.formatter_class, "allow_abbrev": False}
        return commands.add_parser(
            name, help=summary, description=summary, epilog=_epilog(_EXAMPLES[name]), **style
        )

    _replay_arguments(command("replay", "show a recording as a conversation"))

    add = command("check", "find where a recording breaks the protocol").add_argument
    add("recording", metavar="RECORDING", help=_RECORDING)
    add("--format", choices=("text", "json"), default="text")
    add(
        "--ignore",
        metavar="CODE",
        action="append",
        default=[],
        help="leave out a rule; repeat, or use commas",
    )

    add = command("diff", "compare two recordings turn by turn").add_argument
    add("a", metavar="A", help=_RECORDING)
    add("b", metavar="B")

    add = command("stats", "one row of figures for each session").add_argument
    add("recordings", metavar="RECORDING", nargs="+", help="files, or folders to search")
    add("--format", choices=("text", "csv", "json"), default="text")
    add("--jobs", metavar="N", type=_positive, default=1, help="read with N processes")

    add = command("record", "run an agent and record its traffic").add_argument
    add("-o", "--output", metavar="FILE", required=True, help="the recording to append to")
    add("--keep-secrets", action="store_true", help="do not mask MCP servers' env and headers, or logins")
    add("agent", metavar="AGENT", nargs="+", help="the agent's command, after --")

    add = command("play", "act as the recorded agent on stdio").add_argument
    add("recording", metavar="RECORDING", help="a recording in any supported format")
    return parser


def _replay_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", metavar="RECORDING", help=_RECORDING)
    add(
        "--format",
        choices=("text", "json", "markdown", "html"),
        help="default: by the ending of -o, else text",
    )
    add("-o", "--output", metavar="FILE", help="write here and not to standard output")
    add("--session", metavar="ID", help="show only this session")
    add("--at", metavar="LINE", type=_positive, help="stop after this line of the recording")
    add("--full", action="store_true", help="show tool input and all output (text and Markdown)")
    add("--follow", action="store_true", help="keep showing the recording as it grows")
    add("--redact", action="store_true", help="mask tokens and home folder names (best effort)")
    add(
        "--redact-pattern",
        metavar="REGEX",
        type=_pattern,
        action="append",
        default=[],
        help="mask this too; repeatable",
    )

    add = parser.add_argument_group("recovering OpenClaw's files").add_argument
    add(
        "--transcript", metavar="PATH", help="OpenClaw's state folder, a file in it, or a saved gateway reply"
    )
    add("--session-key", metavar="KEY", help="the stored session, if the recording does not name it")
    add("--ends-together", action=argparse.BooleanOptionalAction, help="both sides end at the same prompt")
    add("--explain", action="store_true", help="say on stderr what became of each piece of evidence")

    add = parser.add_argument_group("local files, which are otherwise left alone").add_argument
    add("--check-files", action="store_true", help="look whether each attached file is there")
    add(
        "--map-folder",
        metavar="RECORDED=LOCAL",
        type=_mapping,
        action="append",
        default=[],
        help="look in LOCAL instead",
    )
    add(
        "--embed",
        metavar="FOLDER",
        action="append",
        default=[],
        help="put attached files from FOLDER into the page",
    )


def _epilog(examples: str) -> str:
    return "examples:\n" + "\n".join(f"  {line}" for line in examples.splitlines())


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, got {text!r}")
    return int(text)


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"not a regular expression: {error}") from error


def _mapping(text: str) -> tuple[str, str]:
    recorded, _, local = text.partition("=")
    if not recorded or not local:
        raise argparse.ArgumentTypeError(f"expected RECORDED=LOCAL, got {text!r}")
    return recorded, local
