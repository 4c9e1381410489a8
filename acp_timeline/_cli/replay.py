"""`acp-timeline replay`."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from acp_timeline.projections import export, redact
from acp_timeline.projections._export import Data
from acp_timeline.projections._safe import json_text
from acp_timeline.projections.views import to_html, to_markdown, to_text
from acp_timeline.reducer import State, replay, state_at

from .._files import InputError, open_binary
from .._read import read_opened
from .attachments import check_files, embed_files, recover_files
from .follow import follow
from .output import progress, wants_colour, warn_of

_FORMATS = {".json": "json", ".md": "markdown", ".markdown": "markdown", ".html": "html", ".htm": "html"}
_LONG_FILE = 20 * 2**20


def run(options: Namespace) -> int:
    options.format = options.format or _FORMATS.get(Path(options.output or "").suffix.lower(), "text")
    options.output = None if options.output == "-" else options.output
    options.redact |= bool(options.redact_pattern)
    _refuse_conflicts(options)
    if options.follow:
        return follow(options)

    events = read_opened(lambda: _with_progress(options.recording), options.recording)
    state = replay(events) if options.at is None else state_at(events, options.at)
    _require_session(state, options)
    state = check_files(recover_files(state, options), options)
    data = export(state)
    data["sessions"] = [session for session in data["sessions"] if options.session in (None, session["id"])]
    embed_files(data, state, options)
    if options.redact:
        data = redact(data, options.redact_pattern)

    text = _render(data, options)
    if options.output:
        Path(options.output).write_text(text, encoding="utf-8")
    else:
        sys.stdout.write(text)
        sys.stdout.flush()
    warn_of(options.recording, data["diagnostics"])
    return 0


def _refuse_conflicts(options: Namespace) -> None:
    if options.follow and (options.format != "text" or options.output or options.at or options.transcript):
        raise InputError("--follow prints text only, and takes no --format, -o, --at or --transcript")
    if not options.transcript and (
        options.explain or options.session_key or options.ends_together is not None
    ):
        raise InputError("--explain, --session-key and --ends-together need --transcript")
    if options.embed and options.format != "html":
        raise InputError("--embed works only for a page: add --format html")
    for source in filter(None, (options.recording, options.transcript)):
        if (
            options.output
            and all(map(os.path.exists, (source, options.output)))
            and os.path.samefile(source, options.output)
        ):
            raise InputError(f"{options.output}: this is an input; it will not be overwritten")


@contextmanager
def _with_progress(path: str) -> Iterator[IO[bytes]]:
    with open_binary(path) as file:
        size = os.fstat(file.fileno()).st_size if sys.stderr.isatty() else 0
        if size < _LONG_FILE:
            yield file
        else:
            with progress() as bar:
                yield bar.wrap_file(file, size, description="Reading")  # type: ignore[arg-type]


def _require_session(state: State, options: Namespace) -> None:
    if options.session is not None and state.session(options.session) is None:
        known = ", ".join(session.id for session in state.sessions[:20]) or "none"
        raise InputError(f"{options.recording}: no session {options.session}; it has: {known}")


def _render(data: Data, options: Namespace) -> str:
    if options.format == "json":
        return json_text(data) + "\n"
    if options.format == "html":
        return to_html(data)
    if options.format == "markdown":
        return to_markdown(data, full=options.full)
    return to_text(data, colour=wants_colour() and not options.output, full=options.full)
