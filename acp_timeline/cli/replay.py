"""`acp-timeline replay`."""

import os
import re
import sys
from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Iterable, Iterator
from itertools import takewhile
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
from attrs import field, frozen

from acp_timeline.events import Decoder
from acp_timeline.projections import export, patches
from acp_timeline.projections.document import excerpts
from acp_timeline.projections.document.types import Document
from acp_timeline.projections.formats.common import Unfit
from acp_timeline.projections.formats.table import FORMATS, Style
from acp_timeline.projections.safe_text import json_text
from acp_timeline.reducer import State, reduce, replay, state_at

from .. import projections
from ..files import InputError
from ..reading import read
from ..reading.folder import Folder, is_folder
from . import flags
from .attachments import Disk, Transcript, folder_mapping, suggest_transcript
from .choices import chosen_turns, named_session, newest_turns, turn_ranges
from .destination import Destination
from .output import wants_colour, warn, warn_of
from .reading import groups_with_progress, one_group, open_folder, read_with_progress, report_unread

# Most replays need no transcript, disk or store, so the modules for those are imported where they are used.
if TYPE_CHECKING:
    from acp_timeline.projections.openclaw import Decision

EXAMPLES = [
    "replay chat.jsonl --last 3",
    "replay recordings/ --session ID",
    "replay recordings/ --format html -o site/",
    "replay chat.jsonl --transcript ~/.openclaw --explain",
    "replay chat.jsonl --transcript ~/.openclaw --save-files files",
    "replay chat.jsonl --redact -o chat.html",
]
_LINES_OF_JSON = (".jsonl", ".ndjson")


@frozen(kw_only=True)
class Options:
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
    transcript: str | None
    session_key: str | None
    ends_together: bool | None
    explain: bool
    check_files: bool
    map_folder: list[tuple[str, str]]
    embed: list[str]
    save_files: str | None

    @property
    def ending(self) -> str:
        return Path(self.output or "").suffix.lower()

    @property
    def form(self) -> str:
        by_ending = (name for name, each in FORMATS.items() if self.ending in each.endings)
        return self.format or ("html" if self.names_folder else next(by_ending, "text"))

    @property
    def names_folder(self) -> bool:
        output = os.path.expanduser(self.output or "")
        return output.endswith(("/", os.sep)) or os.path.isdir(output)

    @property
    def is_archive(self) -> bool:
        is_site = self.output is not None and not self.ending and is_folder(self.recording)
        return self.form == "html" and (self.names_folder or is_site)

    @property
    def is_in_parts(self) -> bool:
        """Whether each group of a folder's sessions can be written on its own."""
        in_lines = self.style.one_line and self.form in ("atif", "otlp")
        return in_lines or self.is_archive or self.form in ("text", "markdown")

    def mask(self, text: str) -> str:
        return text if self.masks is None else str(projections.redact(text, self.masks))

    @property
    def masks(self) -> list[re.Pattern[str]] | None:
        """None where nothing is to be masked."""
        return self.redact_patterns if self.redact or self.redact_patterns else None

    @property
    def style(self) -> Style:
        return Style(self.full, wants_colour() and not self.output, one_line=self.ending in _LINES_OF_JSON)

    @property
    def source(self) -> Transcript | None:
        if self.transcript is None:
            return None
        # `--at` stops the recording early, and the transcript goes on.
        together = bool(self.ends_together) if self.at else self.ends_together
        return Transcript(self.transcript, self.session, self.session_key, together, self.explain)

    @property
    def disk(self) -> Disk | None:
        wanted = self.check_files or self.map_folder or self.embed or self.save_files
        return Disk(dict(self.map_folder), self.embed, self.transcript) if wanted else None


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", metavar="RECORDING", help=f"{flags.RECORDING_HELP}; or a folder of them")
    add("--format", choices=list(FORMATS), help="default: by the ending of -o, else text")
    add("-o", "--output", metavar="FILE", help="write to this file; with SITE/, write an archive to browse")
    add(
        "--session",
        metavar="ID",
        help="show only this session, with its subagents; a start of its id will do",
    )
    add("--at", metavar="LINE", type=flags.positive, help="stop after this line of the recording")
    choose = parser.add_mutually_exclusive_group().add_argument
    choose("--last", metavar="N", type=flags.positive, help="show only the newest N turns")
    choose("--turns", type=turn_ranges, help="show only these turns: 3, 3-5, 3-, 1,4")
    add("--full", action="store_true", help="fold nothing, and leave no input or output out")
    add("--follow", action="store_true", help="keep showing the recording as it grows (text or patches)")
    flags.add_redaction(parser)

    add = parser.add_argument_group("recovering OpenClaw's files").add_argument
    add(
        "--transcript", metavar="PATH", help="OpenClaw's state folder, a file in it, or a saved gateway reply"
    )
    add("--session-key", metavar="KEY", help="the stored session, if the recording does not name it")
    add("--ends-together", action=BooleanOptionalAction, help="both sides end at the same prompt")
    add("--explain", action="store_true", help="say on stderr what became of each piece of evidence")

    add = parser.add_argument_group("local files, which are otherwise left alone").add_argument
    add("--check-files", action="store_true", help="look whether each attached file is there")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add(
        "--map-folder",
        metavar="RECORDED=LOCAL",
        type=folder_mapping,
        help="look in LOCAL instead",
        **repeated,
    )
    add("--embed", metavar="FOLDER", help="put attached files from FOLDER into the page", **repeated)
    add(
        "--save-files", metavar="FOLDER", help="copy the agent's files into FOLDER, in a folder for each turn"
    )


def run(options: Options) -> int:
    _refuse_conflicts(options)
    store = _store_paths(options)
    destination = Destination(options.output, options.recording, store)
    Destination(options.save_files, options.recording, store)  # It refuses a place among the inputs.
    if options.follow:
        _follow(options)
        return 0
    folder = open_folder([options.recording]) if is_folder(options.recording) else None
    diagnostics: list[Any] = []
    # Files that are embedded may be more private than the recording.
    private = bool(options.embed)
    if options.form == "patches":
        destination.write(_patch_lines(options, folder, diagnostics))
    elif options.is_archive:
        from .archive import write_archive

        write_archive(destination, _documents(options, folder, diagnostics), private=private)
    else:
        destination.write(_formatted(options, _documents(options, folder, diagnostics)), private=private)
    warn_of(options.recording, diagnostics)
    return report_unread(folder, options.mask) if folder else 0


def _states(options: Options, folder: Folder | None) -> Iterator[State]:
    """One state for each part of the output. Most outputs have a part for each group of linked sessions."""
    if folder is None:
        yield _timeline(options)
    elif options.session is not None:
        yield replay(one_group(folder, [options.session]).events)
    elif options.last:
        states = (replay(group.events) for group in groups_with_progress(folder))
        roots = (each for state in states for each in state.sessions if each.parent_id is None)
        yield replay(one_group(folder, list(newest_turns(roots, options.last))).events)
    elif options.is_in_parts and not options.turns:
        yield from (replay(group.events) for group in groups_with_progress(folder))
    else:
        yield replay(one_group(folder, []).events)


def _documents(options: Options, folder: Folder | None, diagnostics: list[Any]) -> Iterator[Document]:
    for state in _states(options, folder):
        if options.session is not None:  # Before the transcript is read.
            others = folder.session_ids() if folder else []
            session = named_session(state, options.session, options.recording, others)
            options = attrs.evolve(options, session=session.id)
        state, decisions = _with_files(state, options)
        data = _excerpt(state, options)
        if options.disk and options.embed:
            from .recovering import embed_files

            embed_files(data, state, options.disk)
        if options.disk and options.save_files:
            from .saving import save_files

            save_files(options.save_files, data, state, decisions, options.disk)
        if options.masks is not None:
            data = projections.redact(data, options.masks)
        diagnostics += data["diagnostics"]
        yield data


def _formatted(options: Options, documents: Iterable[Document]) -> Iterator[str]:
    """A part that the format cannot hold is left out, and is an error only if all are."""
    write, parts, refusals, has_turns = FORMATS[options.form].write, [], [], False
    assert write is not None
    for data in documents:
        turns = [turn for session in data["sessions"] for turn in session["turns"]]
        has_turns |= bool(turns)
        try:
            text = write(data, options.style)
        except Unfit as error:
            refusals.append(str(error))
            continue
        parts.append((min((turn["started_at"] or inf for turn in turns), default=inf), text))
    if refusals and not parts:
        raise InputError(f"{options.recording}: {refusals[0]}")
    if refusals:
        warn(f"{options.recording}: {len(refusals)} groups of sessions were left out: {refusals[0]}")
    if (options.output or options.form != "text") and not has_turns:
        warn(f"{options.recording}: the recording holds no turns")
    for place, (_, text) in enumerate(sorted(parts)):
        yield text if options.style.one_line or not place else f"\n{text}"


def _store_paths(options: Options) -> list[Path]:
    if options.transcript is None:
        return []
    from ..openclaw.source import store_paths

    return store_paths(options.transcript)


def _follow(options: Options) -> None:
    from acp_timeline.projections.views.following.screen import Screen

    from .follow import Follower, PatchPrinter

    screen = (
        Screen(sys.stdout.write, options.style, options.masks, options.session)
        if FORMATS[options.form].write
        else PatchPrinter()
    )
    Follower(screen, options.source, options.disk, options.masks).follow(options.recording)


def _timeline(options: Options) -> State:
    if options.at is not None:
        return state_at(read_with_progress(options.recording), options.at)
    journal = Path(options.recording).expanduser().resolve()
    if options.last and journal.is_file():
        from ..live.checkpoint import checkpoint_of, restore

        if checkpoint_of(journal).is_file():
            return restore(journal, Decoder())[0].state
    return replay(read_with_progress(options.recording))


def _excerpt(state: State, options: Options) -> Document:
    named = [] if options.session is None else [named_session(state, options.session, options.recording)]
    if options.turns:
        session, turns = chosen_turns(state, named, options.turns, options.recording)
        return excerpts.of_turns(state, {session.id: turns})
    if options.last:
        roots = named or [each for each in state.sessions if each.parent_id is None]
        if sum(len(each.turns) for each in roots) > options.last:
            counts = newest_turns(roots, options.last)
            return excerpts.of_turns(state, {s.id: s.turns[-counts[s.id] :] for s in roots if counts[s.id]})
    return excerpts.of_session(state, named[0]) if named else export(state)


def _with_files(state: State, options: Options) -> "tuple[State, tuple[Decision, ...]]":
    decisions: tuple[Decision, ...] = ()
    if options.source:
        from .recovering import recovered, report

        recovery, notes = recovered(state, options.source, options.masks)
        report(notes)
        state, decisions = recovery.state, recovery.decisions
    else:
        suggest_transcript(state)
    if options.disk:
        from .recovering import check_files

        state = replay(check_files(state, options.disk), state)
    return state, decisions


def _patch_lines(options: Options, folder: Folder | None, diagnostics: list[Any]) -> Iterator[str]:
    state, end = State(), options.at
    every = one_group(folder, [], read).events if folder else read_with_progress(options.recording)
    events = takewhile(lambda event: end is None or (event.line or 0) <= end, every)
    first = [json_text(export(state), compact=True) + "\n"]  # Not before the file has opened.
    for event in events:
        before, state = state, reduce(state, event)
        yield from (*first, *_patch_line(before, state))
        first = []
    yield from (*first, *_patch_line(state, _with_files(state, options)[0]))
    diagnostics += map(attrs.asdict, state.diagnostics)


def _patch_line(old: State, new: State) -> list[str]:
    operations = [] if old is new else patches(old, new)
    return [json_text(operations, compact=True) + "\n"] if operations else []


def _refuse_conflicts(options: Options) -> None:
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
            "patches carry the whole timeline as it came, and take no --redact, --session, --last or --turns"
        )
    if not options.transcript and (
        options.explain or options.session_key or options.ends_together is not None
    ):
        raise InputError("--explain, --session-key and --ends-together need --transcript")
    if options.save_files is not None and (
        not options.save_files or options.follow or options.form == "patches" or options.masks is not None
    ):
        raise InputError("--save-files needs a folder, and takes no --follow, --redact or --format patches")
    if options.embed and options.form != "html":
        raise InputError("--embed works only for a page: add --format html")
    for folder in (*options.embed, *dict(options.map_folder).values()):
        if not Path(folder).expanduser().is_dir():
            raise InputError(f"{folder}: no such folder")
