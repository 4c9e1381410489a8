"""The flags of `acp-timeline replay`, what follows from them, and which cannot be combined."""

import re
from argparse import ArgumentParser
from pathlib import Path

from attrs import field, frozen

from acp_timeline.projections.formats.table import FORMATS, Style

from ..files import InputError
from ..openclaw.command import FileOptions, add_file_arguments
from ..reading.folder import is_folder
from . import flags
from .choices import turn_ranges
from .destination import names_folder
from .output import wants_colour

_LINES_OF_JSON = (".jsonl", ".ndjson")


@frozen(kw_only=True)
class Options(FileOptions):
    recording: str
    format: str | None
    output: str | None = field(converter=flags.file_or_stdout)
    session: str | None
    at: int | None
    last: int | None
    turns: list[tuple[int, int | None]] | None
    full: bool
    follow: bool
    redact: bool
    redact_patterns: list[re.Pattern[str]]

    @property
    def ending(self) -> str:
        return Path(self.output or "").suffix.lower()

    @property
    def form(self) -> str:
        by_ending = (name for name, each in FORMATS.items() if self.ending in each.endings)
        return self.format or ("html" if names_folder(self.output) else next(by_ending, "text"))

    @property
    def is_archive(self) -> bool:
        """Whether to write a folder of pages. If the input is a folder, `-o site` needs no final slash."""
        is_site = self.output is not None and not self.ending and is_folder(self.recording)
        return self.form == "html" and (names_folder(self.output) or is_site)

    @property
    def is_in_parts(self) -> bool:
        """Whether each group of a folder's sessions can be written on its own."""
        in_lines = self.style.one_line and self.form in ("atif", "otlp")
        return in_lines or self.is_archive or self.form in ("text", "markdown")

    @property
    def masks(self) -> list[re.Pattern[str]] | None:
        """The user's own redaction patterns, or None if redaction is off."""
        return self.redact_patterns if self.redact or self.redact_patterns else None

    @property
    def style(self) -> Style:
        return Style(self.full, wants_colour() and not self.output, one_line=self.ending in _LINES_OF_JSON)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", metavar="RECORDING", help=f"{flags.RECORDING_HELP}; or a folder of them")
    add("--format", choices=list(FORMATS), help="default: by the ending of -o, else text")
    add("-o", "--output", metavar="FILE", help="write to this file; with SITE/, write an archive to browse")
    add(
        "--session",
        metavar="ID",
        help="show only this session, with its subagents; a prefix of its id is enough",
    )
    add("--at", metavar="LINE", type=flags.positive, help="stop after this line of the recording")
    choose = parser.add_mutually_exclusive_group().add_argument
    choose("--last", metavar="N", type=flags.positive, help="show only the newest N turns")
    choose("--turns", type=turn_ranges, help="show only these turns: 3, 3-5, 3-, 1,4")
    add("--full", action="store_true", help="fold nothing, and leave no input or output out")
    add("--follow", action="store_true", help="keep showing the recording as it grows (text or patches)")
    flags.add_redaction(parser)
    add_file_arguments(parser)


def refuse_conflicts(options: Options) -> None:
    if (options.follow or options.at) and is_folder(options.recording):
        raise InputError(f"{options.recording}: --follow and --at need one file, and this is a folder")
    if options.follow and (
        options.form not in ("text", "patches")
        or options.output
        or options.at
        or options.last
        or options.turns
    ):
        raise InputError("--follow prints text or patches, and takes no -o, --at, --last or --turns")
    if options.ending in _LINES_OF_JSON and options.form in ("text", "markdown", "html"):
        raise InputError(f"{options.output}: this name is for lines of JSON, which {options.form} is not")
    if options.form == "patches" and (
        options.masks is not None or options.session or options.last or options.turns
    ):
        raise InputError(
            "patches carry the whole timeline unchanged, and take no --redact, --session, --last or --turns"
        )
    if options.save_files is not None and (
        not options.save_files or options.follow or options.form == "patches" or options.masks is not None
    ):
        raise InputError("--save-files needs a folder, and takes no --follow, --redact or --format patches")
    if options.embed and options.form != "html":
        raise InputError("--embed works only for a page: add --format html")
