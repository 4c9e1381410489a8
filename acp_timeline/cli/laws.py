"""`acp-timeline laws`."""

import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from acp_timeline.events.json_values import json_bytes
from acp_timeline.projections.safe_text import json_text

from ..files import InputError, write_whole
from ..stdio.child import exit_on_signals
from ..tape import tape_line
from .flags import positive
from .output import progress, warn

if TYPE_CHECKING:
    from ..testing import Finding, Report

EXAMPLES = ["laws -- node examples/adapters/adapter.mjs", "laws --growth -o findings/ -- ./my-adapter"]


@attrs.frozen
class Options:
    adapter: list[str]
    version: int
    examples: int
    growth: bool
    timeout: int
    format: str
    output: str | None


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--version", type=int, choices=(1, 2), default=1, help="the version of ACP to speak (default: 1)")
    add("--examples", metavar="N", type=positive, default=100, help="random conversations (default: 100)")
    add("--growth", action="store_true", help="also time large timelines, and name those that scale badly")
    add("--timeout", metavar="SECONDS", type=positive, default=5, help="for each answer (default: 5)")
    add("--format", choices=("text", "json"), default="text")
    add("-o", "--output", metavar="FOLDER", help="save each finding as a recording and its expected outline")
    add("adapter", metavar="ADAPTER", nargs="+", help="a command that reads conversations, after --")


def run(options: Options) -> int:
    if find_spec("hypothesis") is None:
        raise InputError('laws needs the extra `testing`: from the clone, run pip install ".[testing]"')
    folder = Path(options.output).expanduser() if options.output else None
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    report = _examined(options)
    if folder:
        for finding in report.findings:
            _save(finding, folder)
    print(json_text(attrs.asdict(report)) if options.format == "json" else report)
    return int(not report.passed)


def _examined(options: Options) -> "Report":
    from hypothesis.configuration import set_hypothesis_home_dir

    exit_on_signals()
    with tempfile.TemporaryDirectory() as caches, progress() as bars:
        set_hypothesis_home_dir(caches)  # Otherwise Hypothesis leaves a folder in the working directory.
        from ..testing import examine

        def track(stage: str, steps: Sequence[Any]) -> Iterator[Any]:
            if bars.disable:
                warn(f"{stage} ({len(steps)})")
            task = bars.add_task(stage, total=len(steps))
            for step in steps:
                yield step
                bars.advance(task)

        return examine(
            options.adapter,
            version=options.version,
            examples=options.examples,
            growth=options.growth,
            timeout=options.timeout,
            progress=track,
        )


def _save(finding: "Finding", folder: Path) -> None:
    lines = (tape_line(None, line["dir"], json_bytes(line["msg"]), []) for line in finding.messages)
    write_whole(folder / f"{finding.code}.jsonl", lines)
    write_whole(folder / f"{finding.code}.expected.json", [json_text(finding.expected).encode(), b"\n"])
