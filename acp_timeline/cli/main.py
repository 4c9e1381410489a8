"""The `acp-timeline` command: the list of subcommands, and the exit code for each failure.

A command is a module with `EXAMPLES`, `add_arguments`, an `Options` class for those arguments, and `run`.
"""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

from ..files import InputError
from .output import warn

_COMMANDS = {
    "replay": "show a recording or a folder as conversations, or export them",
    "check": "find where a recording breaks the protocol",
    "diff": "compare two recordings turn by turn",
    "cut": "write chosen turns or sessions as a small recording",
    "stats": "figures for each session, turn, tool call, day or changed file",
    "find": "search what was said and done in recordings",
    "record": "run an agent and record its traffic",
    "pull": "save the sessions that an agent remembers, as recordings",
    "play": "act as the recorded agent on stdio",
    "laws": "find the faults of an ACP reducer in any language",
}
_EPILOG = """examples:
  acp-timeline replay chat.jsonl
  acp-timeline record -o chat.jsonl -- opencode acp

Each command has --help.
exit codes: 0 success, 1 findings of check, diff or laws, or no hit of find, 2 input that cannot be used"""
_STYLE: dict[str, Any] = {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}


def main(arguments: Sequence[str] | None = None) -> int:
    _prepare_stdout()
    try:
        command, options = _parse(sys.argv[1:] if arguments is None else arguments)
        code: int = command.run(options)
        sys.stdout.flush()
    except InputError as error:
        warn(error)
        return 2
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        code = -1  # The memory is freed only after this clause, so the warning must wait.
    except OSError as error:
        # Redirect stdout to the null device, or Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 141
        warn(f"{error.filename or 'output'}: {error.strerror}")
        return 2
    if code < 0:
        warn("out of memory; a timeline must fit in memory, so use a part of the recording")
    return code if code >= 0 else 2


def _prepare_stdout() -> None:
    if not isinstance(stdout := sys.stdout, io.TextIOWrapper):
        return
    if isinstance(stdout.buffer, io.RawIOBase):  # Without a buffer, a partial write would go unnoticed.
        stdout = sys.stdout = open(stdout.fileno(), "w", buffering=1, closefd=False)  # noqa: SIM115
    stdout.reconfigure(encoding=None if stdout.isatty() else "utf-8", errors="replace")


def _parse(arguments: Sequence[str]) -> tuple[Any, Any]:
    description = "Fold Agent Client Protocol (ACP) traffic into a timeline."
    parser = argparse.ArgumentParser(prog="acp-timeline", description=description, epilog=_EPILOG, **_STYLE)
    parser.add_argument("--version", action="version", version=_version() if "--version" in arguments else "")
    parsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    command: Any = None
    for name, summary in _COMMANDS.items():
        own = parsers.add_parser(name, help=summary, description=summary, **_STYLE)
        if name == next((each for each in arguments if each in _COMMANDS), None):  # Import only this command.
            command = importlib.import_module(f".{name}", __package__)
            command.add_arguments(own)
            own.epilog = "examples:\n" + "\n".join(f"  acp-timeline {line}" for line in command.EXAMPLES)
    values = vars(parser.parse_args(arguments))
    del values["command"]
    return command, command.Options(**values)


def _version() -> str:
    from importlib.metadata import version  # This import is slower than all the rest of `--help`.

    return f"%(prog)s {version('acp-timeline')}"
