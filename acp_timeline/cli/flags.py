"""Flags and argument types that several commands share."""

import argparse
import re
from collections.abc import Callable

RECORDING_HELP = "a recording in any supported format; - is standard input"


def add_redaction(parser: argparse.ArgumentParser) -> None:
    """Adds the options `redact` and `redact_patterns`. Giving a pattern also turns redaction on."""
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


def text_mask(patterns: list[re.Pattern[str]] | None) -> Callable[[str], str]:
    """A function that redacts text. If `patterns` is None, redaction is off and the text is unchanged."""
    if patterns is None:
        return str
    from acp_timeline.projections.redaction import Redactor

    return Redactor(patterns).text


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
