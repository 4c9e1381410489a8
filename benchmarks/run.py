"""Prints the benchmark tables, and exits 1 if a bound is missed."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import workloads as w

Workload = Callable[[int], Iterable[dict]]

MAX_GROWTH = 15
# A title, the traffic, and the bounds for `replay` and for `reduce` step by step.
TRAFFIC = [
    ("opencode", w.opencode, None, None),
    ("opencode, recorded", w.opencode_recorded, None, None),
    ("OpenClaw", w.openclaw, None, None),
    ("OpenClaw, recorded", w.openclaw_recorded, None, None),
    ("Synthetic", w.usual, 1.5, 3.0),
]
# A title, the case, its recording, and the larger size.
SHAPES = [
    ("Synthetic mix, events", "folding.fast_fold", w.usual, 1_000_000),
    ("One message, chunks", "folding.fast_fold", w.one_message, 1_000_000),
    ("One message step by step, chunks", "folding.step_by_step", w.one_message, 500_000),
    ("One turn, tool calls", "folding.fast_fold", w.one_turn, 100_000),
    ("Interleaved sessions", "folding.fast_fold", w.interleaved, 10_000),
    ("Output repeated in full, updates", "folding.fast_fold", w.repeated_output, 50_000),
    ("Ten supplements into each old turn, turns", "folding.supplements", w.equal_prompts, 10_000),
    ("Alignment, equal prompts", "folding.alignment", w.equal_prompts, 10_000),
    # At 1,000 turns the collector makes no full pass, so that size would be no fair baseline.
    ("Alignment, shared key and subagents, turns", "folding.alignment_with_reports", w.shared_key, 30_000),
    ("Stepping with changed ids, events", "folding.stepping", w.usual, 200_000),
    ("Text export, events", "exporting.text_export", w.usual, 200_000),
    ("JSON export, events", "exporting.json_export", w.usual, 200_000),
    ("ATIF, events", "exporting.atif_export", w.timed, 200_000),
    ("OTLP, events", "exporting.otlp_export", w.timed, 200_000),
    ("`stats --by turn`, events", "exporting.turn_table", w.timed, 200_000),
    ("`stats --by tool`, events", "exporting.tool_table", w.timed, 200_000),
    ("`find`, events", "exporting.finding", w.timed, 200_000),
    ("Patches for one turn, tool calls", "streaming.patching", w.one_turn, 10_000),
    ("`--follow --redact` on one turn, tool calls", "following.redacted", w.one_turn, 6_000),
    ("`diff` of one turn, differing lines", "comparing.differing_lines", w.nothing, 100_000),
    ("`diff` of equal turns", "comparing.equal_turns", w.nothing, 20_000),
]


class Job(NamedTuple):
    case: str
    workload: Workload
    size: int


class Result(NamedTuple):
    ratio: float
    seconds: float
    peak: float


def table(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


class Bench:
    def __init__(self, folder: Path, rounds: int, shrink: int) -> None:
        self.folder, self.rounds, self.shrink, self.missed = folder, rounds, shrink, []

    def measure(self, job: Job, pure: bool = False) -> tuple[float, float]:
        """Seconds, and peak megabytes."""
        path = self.folder / f"{job.workload.__name__}-{job.size}.jsonl"
        if not path.exists():
            w.write(path, job.workload(job.size))
        command = [sys.executable, Path(__file__).with_name("case.py"), job.case, str(job.size), path]
        environment = os.environ | {"PYRSISTENT_NO_C_EXTENSION": "1"} if pure else None
        seconds, peak = subprocess.check_output(command, env=environment).split()
        return float(seconds), float(peak)

    def compare(self, job: Job, baseline: Job, pure: bool = False) -> Result:
        """The median. Speed drifts, so each run stands between two baselines."""
        rounds, before = [], self.measure(baseline, pure)[0]
        for _ in range(self.rounds):
            (seconds, peak), after = self.measure(job, pure), self.measure(baseline, pure)[0]
            rounds.append(Result(seconds * 2 / (before + after), seconds, peak))
            before = after
        return sorted(rounds)[len(rounds) // 2]

    def cell(self, title: str, value: float, bound: float | None = None) -> str:
        if bound and value > bound:
            self.missed.append(f"{title}: {value:.2f}, over {bound}")
        return f"{value:,.0f}" if value >= 100 else f"{value:.2f}"

    def traffic(self) -> None:
        table("Traffic", "µs a line", "`replay`", "Pure", "Step by step", "Pure")
        for title, workload, *bounds in TRAFFIC:
            cells, baseline = [], Job("folding.parse", workload, 100_000)
            for case, bound in zip(("folding.fast_fold", "folding.step_by_step"), bounds, strict=True):
                usual, pure = (
                    self.compare(baseline._replace(case=case), baseline, each) for each in (False, True)
                )
                cells += [
                    self.cell(title, usual.ratio, bound),
                    self.cell(f"{title}, pure", pure.ratio, bound),
                ]
            row(title, f"{usual.seconds / usual.ratio * 10:.1f}", *cells)

    def alternatives(self) -> None:
        table("In place of ours", "Measured on", "× ours")
        step, fold = (Job(f"folding.{case}", w.usual, 100_000) for case in ("step_by_step", "fast_fold"))
        sdk = self.compare(Job("folding.sdk", w.usual, 1_000), step).ratio * 100
        row("The official SDK's `SessionAccumulator`", "Synthetic, step by step", self.cell("", sdk))
        patching = Job("streaming.patching", w.one_turn, 10_000 // self.shrink)
        for title, case, work, ours in [
            ("attrs' own `evolve` and `__init__`", "with_evolve", "Synthetic, step by step", step),
            ("`PMap` for `Index`", "with_pmap", "Synthetic, `replay`", fold),
            ("One `PVector` with no pages", "unpaged", f"Patches for {patching.size:,} tool calls", patching),
        ]:
            ratio = self.compare(ours._replace(case=f"containers.{case}"), ours).ratio
            row(title, work, self.cell("", ratio))

    def live(self) -> None:
        table("Work", "Events", "µs an event", "Baseline", "Ratio", "Peak MB")
        for title, case, size, name, baseline in [
            ("A patch for each event", "streaming.patching", 50_000, "step by step", "folding.step_by_step"),
            ("Feeding a journal", "streaming.journal", 50_000, "a plain `Store`", "streaming.plain_store"),
            ("Opening a journal", "streaming.cold_open", 1_000_000, "`replay`", "folding.fast_fold"),
            (
                "Opening it from a checkpoint",
                "streaming.warm_open",
                1_000_000,
                "`replay`",
                "folding.fast_fold",
            ),
        ]:
            job = Job(case, w.opencode_recorded, size // self.shrink)
            got = self.compare(job, job._replace(case=baseline))
            row(
                title,
                f"{job.size:,}",
                f"{got.seconds / job.size * 1e6:.1f}",
                name,
                f"{got.ratio:.2f}",
                f"{got.peak:.0f}",
            )

    def shapes(self) -> None:
        table("Shape", "Size", "Seconds", "× a tenth of it", "Pure", "Peak MB")
        for title, case, workload, size in SHAPES:
            job = Job(case, workload, size // self.shrink)
            both = [self.compare(job, job._replace(size=job.size // 10), pure) for pure in (False, True)]
            ratios = (self.cell(title, each.ratio, MAX_GROWTH) for each in both)
            row(title, f"{job.size:,}", f"{both[0].seconds:.2f}", *ratios, f"{both[0].peak:.0f}")


def main() -> int:
    names = ["traffic", "alternatives", "live", "shapes"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=names, action="append", help="only this table; repeatable")
    parser.add_argument("--rounds", type=int, default=5, help="runs for each median")
    parser.add_argument("--quick", action="store_true", help="a tenth of each shape's size, and one run")
    options = parser.parse_args()
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), *((1, 10) if options.quick else (options.rounds, 1)))
        for name in options.table or names:
            getattr(bench, name)()
    for miss in bench.missed:
        print(f"missed: {miss}")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
