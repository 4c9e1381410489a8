"""Flags and types of argument that commands share."""

import argparse
import re

RECORDING_HELP = "a recording in any supported format; - is standard input"


def add_redaction(parser: argparse.ArgumentParser) -> None:
    """Fills `redact` and `redact_patterns`. A pattern implies the other."""
    add = parser.add_argument
    add("--redact", action="store_true", help="mask secrets and home folder names (best effort)")
    add(
        "--redact-pattern",
        dest="redact_patterns",
        metavar="REGEX",
        type=pattern,
        action="append",
        default=[],
        help="mask this too; repeatable",
    )


def file_or_stdout(name: str | None) -> str | None:
    return None if name == "-" else name


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, got {text!r}")
    return int(text)


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"not a regular expression: {error}") from error
