"""Refuses reports that may cover the subagents of several turns, although their run id names only one.

OpenClaw gives a run the results of all subagents that have finished by then. The transcript does not record
when a subagent finished, so this module infers that from the later reports.
"""

import math
from collections import Counter, deque
from collections.abc import Iterator
from typing import NamedTuple

from .deliveries import named_files
from .transcript import Run, StoredTurn, Transcript


class _Span(NamedTuple):
    """Between these positions, any report may hold the result of one of `turn`'s subagents."""

    start: float
    end: float
    turn: StoredTurn | None


def refuse_shared_reports(transcript: Transcript) -> None:
    children = {each.task.id for each in transcript.subagents}
    reports = [run for run in transcript.runs if children.intersection(run.task_ids)]
    files = {run: _files(run) for run in reports}
    first_reports = {task: run for run in reversed(reports) for task in run.task_ids}
    with_new_files = set(_with_new_files(reports, files))
    finished, unreported = [], []
    for child in transcript.subagents:
        report = first_reports.get(child.task.id)
        if report in with_new_files:
            continue
        if report:  # Its report has no new file, so an earlier report may have sent this subagent's file.
            finished.append(_Span(max(child.position, report.busy_since), report.position, child.turn))
        if report is None or len(report.task_ids) > 1:
            unreported.append(_Span(child.position, report.position if report else math.inf, child.turn))
    # The transcript may begin after a subagent was started. Then only its report shows that it existed.
    strangers = (run for run in transcript.runs if run.refusal == "unproven-task" and not _files(run))
    finished += [_Span(run.busy_since, run.position, None) for run in strangers]
    # A subagent with no report of its own may still be running. So another turn's report is refused only if
    # it has a second file, which could be that subagent's.
    for spans, least in ((finished, 1), (unreported, 2)):
        for run in _inside_anothers_span(reports, spans):
            if run.turn and len(files[run]) >= least:
                run.refusal = "several-turns"
                run.turn.reported.difference_update(run.task_ids)  # A later report may settle it.


def _files(run: Run) -> set[str]:
    named = (each for record in run.records for each in named_files(record, run.workspace or "/"))
    return {each.file.uri for each in named if not each.refusal}


def _with_new_files(reports: list[Run], files: dict[Run, set[str]]) -> Iterator[Run]:
    """The reports with a file that was not already in a multi-file report of the same busy period."""
    sent: set[tuple[int, str]] = set()
    for run in reports:
        own = {(run.busy_since, uri) for uri in files[run]}
        if not own <= sent:
            yield run
        if len(own) > 1:
            sent |= own


def _inside_anothers_span(reports: list[Run], spans: list[_Span]) -> Iterator[Run]:
    edges = [(at, step, each.turn) for each in spans for at, step in ((each.start, 1), (each.end, -1))]
    ahead = deque(sorted(edges, key=lambda edge: edge[0]))
    turns: Counter[StoredTurn | None] = Counter()
    for run in reports:
        while ahead and ahead[0][0] <= run.position:
            _, step, turn = ahead.popleft()
            turns[turn] += step
            if not turns[turn]:
                del turns[turn]
        if len(turns) > (run.turn in turns):
            yield run
