"""Cases for what follows the fold: exports, tables, search, checks and redaction."""

import re
from pathlib import Path

from case import Work

from acp_timeline import corpus_stats, export, read, replay


def text_export(path: Path, _: int) -> Work:
    from acp_timeline.projections.views import to_text

    state = replay(read(path))
    return lambda: to_text(export(state))


def json_export(path: Path, _: int) -> Work:
    from acp_timeline.projections.safe_text import json_text

    state = replay(read(path))
    return lambda: json_text(export(state))


def atif_export(path: Path, _: int) -> Work:
    from acp_timeline.projections.formats.atif import to_atif

    state = replay(read(path))
    return lambda: to_atif(export(state))


def otlp_export(path: Path, _: int) -> Work:
    from acp_timeline.projections.formats.otlp import to_otlp

    state = replay(read(path))
    return lambda: to_otlp(export(state), full=True)


def turn_table(path: Path, _: int) -> Work:
    return lambda: list(corpus_stats([path], by="turn"))


def tool_table(path: Path, _: int) -> Work:
    return lambda: list(corpus_stats([path], by="tool"))


def finding(path: Path, _: int) -> Work:
    from acp_timeline.projections.search import search

    state, pattern = replay(read(path)), re.compile("reducer takes|x = 1")
    return lambda: search(export(state), pattern)


def checking(path: Path, _: int) -> Work:
    from acp_timeline import check

    return lambda: check(read(path))


def redacting(path: Path, _: int) -> Work:
    from acp_timeline.projections import redact

    data = export(replay(read(path)))
    return lambda: redact(data)
