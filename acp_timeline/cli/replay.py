"""`acp-timeline replay`: a recording or a folder becomes states, then documents, then output."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from math import inf
from pathlib import Path
from typing import Any

import attrs
from attrs import frozen

from acp_timeline.events import Decoder
from acp_timeline.projections import export, patches
from acp_timeline.projections.document import excerpts
from acp_timeline.projections.document.types import Document
from acp_timeline.projections.formats.common import Unfit
from acp_timeline.projections.formats.table import FORMATS
from acp_timeline.projections.safe_text import json_text
from acp_timeline.reducer import State, reduce, replay, state_at

from .. import projections
from ..files import InputError
from ..openclaw.command import AgentFiles
from ..reading import read
from ..reading.folder import Folder, is_folder
from . import flags
from .choices import chosen_turns, named_session
from .destination import Destination
from .output import warn, warn_of
from .reading import groups_with_progress, one_group, open_folder, read_with_progress, report_unread
from .replay_options import Options, add_arguments, refuse_conflicts

__all__ = ["EXAMPLES", "Options", "add_arguments", "run"]

EXAMPLES = [
    "replay chat.jsonl --last 3",
    "replay recordings/ --session ID",
    "replay recordings/ --format html -o site/",
    "replay chat.jsonl --transcript ~/.openclaw --explain",
    "replay chat.jsonl --transcript ~/.openclaw --save-files files",
    "replay chat.jsonl --redact -o chat.html",
]


@frozen
class _Job:
    """One run of the command. `folder` is None for a single recording."""

    options: Options
    files: AgentFiles
    folder: Folder | None
    diagnostics: list[Any] = attrs.Factory(list)


def run(options: Options) -> int:
    refuse_conflicts(options)
    in_groups = is_folder(options.recording)
    files = AgentFiles(options, masks=options.masks, in_groups=in_groups, stops_early=bool(options.at))
    destination = Destination(options.output, options.recording, files.store_paths)
    Destination(options.save_files, options.recording, files.store_paths)  # Only to check the path.
    if options.follow:
        _follow(options, files)
        return 0
    job = _Job(options, files, open_folder([options.recording]) if in_groups else None)
    try:
        _write(job, destination)
        warn_of(options.recording, job.diagnostics)
    finally:  # A file that could not be read may be the reason that a session was not found.
        code = report_unread(job.folder, flags.text_mask(options.masks)) if job.folder else 0
    return code


def _write(job: _Job, destination: Destination) -> None:
    private = bool(job.options.embed)  # Embedded files may be more private than the recording.
    if job.options.form == "patches":
        destination.write(_patch_lines(job))
    elif job.options.is_archive:
        from .archive import write_archive

        write_archive(destination, _documents(job), private=private)
    else:
        destination.write(_formatted(job.options, _documents(job)), private=private)


def _documents(job: _Job) -> Iterator[Document]:
    options, files = job.options, job.files
    known = job.folder.session_ids() if job.folder else []
    for state in _states(options, job.folder) if job.folder else [_timeline(options)]:
        name = options.session
        name = None if name is None else named_session(state, name, options.recording, known).id
        state = files.recover(state, name)
        data = _excerpt(state, name, options)
        files.deliver(data, state)
        if options.masks is not None:
            data = projections.redact(data, options.masks)
        job.diagnostics.extend(data["diagnostics"])
        yield data
    files.finish()


def _states(options: Options, folder: Folder) -> Iterator[State]:
    """One state for each group of linked sessions if the output can be written in parts, or else just one."""
    each_group = (replay(group.events) for group in groups_with_progress(folder))
    if options.session is not None:
        yield replay(one_group(folder, [options.session]).events)
    elif options.last:
        roots = (each for state in each_group for each in state.sessions if each.parent_id is None)
        yield replay(one_group(folder, list(excerpts.newest_turns(roots, options.last))).events)
    elif options.is_in_parts and not options.turns:
        yield from each_group
    else:
        yield replay(one_group(folder, []).events)
    folder.require_recordings()


def _formatted(options: Options, documents: Iterable[Document]) -> Iterator[str]:
    """Format each document. JSON Lines are yielded immediately, and other formats at the end, oldest first.

    A document that the format cannot represent is left out. That is an error only if no document remains.
    """
    write, parts, refusals = FORMATS[options.form].write, [], []
    has_turns = has_output = False
    empty = ""  # What a part without sessions shows. It is written only if there is no other part.
    assert write is not None
    for data in documents:
        turns = [turn for session in data["sessions"] for turn in session["turns"]]
        has_turns |= bool(turns)
        try:
            text = write(data, options.style)
        except Unfit as error:
            refusals.append(str(error))
            continue
        has_output = True
        if options.style.one_line:
            yield text
        elif data["sessions"]:
            parts.append((min((turn["started_at"] or inf for turn in turns), default=inf), text))
        else:
            empty = text
    if refusals and not has_output:
        raise InputError(f"{options.recording}: {refusals[0]}")
    if refusals:
        warn(f"{options.recording}: {len(refusals)} groups of sessions were left out: {refusals[0]}")
    if (options.output or options.form != "text") and not has_turns:
        warn(f"{options.recording}: the recording holds no turns")
    yield from (
        f"\n{text}" if place else text for place, (_, text) in enumerate(sorted(parts) or [(0, empty)])
    )


def _follow(options: Options, files: AgentFiles) -> None:
    from .follow import follow

    style = options.style if FORMATS[options.form].write else None
    follow(options.recording, style, options.masks, files, options.session)


def _timeline(options: Options) -> State:
    """The state of a single recording. For `--last`, a journal's checkpoint saves reading all of it."""
    if options.at is not None:
        return state_at(read_with_progress(options.recording), options.at)
    journal = Path(options.recording).expanduser().resolve()
    if options.last and journal.is_file():
        from ..live.checkpoint import checkpoint_of, restore

        if checkpoint_of(journal).is_file():
            return restore(journal, Decoder())[0].state
    return replay(read_with_progress(options.recording))


def _excerpt(state: State, name: str | None, options: Options) -> Document:
    named = [] if name is None else [named_session(state, name, options.recording)]
    if options.turns:
        session, turns = chosen_turns(state, named, options.turns, options.recording)
        return excerpts.of_turns(state, {session.id: turns})
    if options.last:
        roots = named or [each for each in state.sessions if each.parent_id is None]
        if sum(len(each.turns) for each in roots) > options.last:
            return excerpts.of_turns(state, excerpts.newest(roots, options.last))
    return excerpts.of_session(state, named[0]) if named else export(state)


def _patch_lines(job: _Job) -> Iterator[str]:
    options, folder = job.options, job.folder
    state, end = State(), options.at
    every = one_group(folder, [], read).events if folder else read_with_progress(options.recording)
    events = takewhile(lambda event: end is None or (event.line or 0) <= end, every)
    first = [json_text(export(state), compact=True) + "\n"]  # Written only once the file has opened.
    for event in events:
        before, state = state, reduce(state, event)
        yield from (*first, *_patch_line(before, state))
        first = []
    yield from (*first, *_patch_line(state, job.files.recover(state)))
    job.files.finish()
    job.diagnostics.extend(map(attrs.asdict, state.diagnostics))


def _patch_line(old: State, new: State) -> list[str]:
    operations = [] if old is new else patches(old, new)
    return [json_text(operations, compact=True) + "\n"] if operations else []
