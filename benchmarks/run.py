"""Prints the benchmark tables, and exits 1 if a bound is missed."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import workloads

MAX_GROWTH = 15
RULE = "\n|---|--:|--:|--:|--:|--:|"
# A title, the case, its recording, and the larger size.
SHAPES = [
    ("Usual mix, events", "fast_fold", workloads.usual, 1_000_000),
    ("One message, chunks", "fast_fold", workloads.one_message, 1_000_000),
    ("One message step by step, chunks", "step_by_step", workloads.one_message, 1_000_000),
    ("One turn, tool calls", "fast_fold", workloads.one_turn, 100_000),
    ("Interleaved sessions", "fast_fold", workloads.interleaved, 10_000),
    ("Output repeated in full, updates", "fast_fold", workloads.repeated_output, 50_000),
    ("Ten supplements into each old turn, turns", "supplements", workloads.equal_prompts, 10_000),
    ("Alignment, equal prompts", "alignment", workloads.equal_prompts, 10_000),
    # At 1,000 turns the collector makes no full pass, so that size would be no fair baseline.
    ("Alignment, shared key and subagents", "alignment_with_reports", workloads.shared_key, 30_000),
    ("Stepping with changed ids, events", "stepping", workloads.usual, 200_000),
    ("Text export, events", "text_export", workloads.usual, 200_000),
    ("JSON export, events", "json_export", workloads.usual, 200_000),
]
FOLDS = [
    ("`replay(read(path))`", "fast_fold", 100_000, 1.5),
    ("`reduce`, step by step", "step_by_step", 100_000, 3.0),
    ("The official SDK's `SessionAccumulator`", "sdk", 1_000, None),
]


Job = tuple[str, Callable[[int], Iterable[dict]], int]


class Bench:
    def __init__(self, folder: Path, rounds: int) -> None:
        self.folder, self.rounds, self.missed = folder, rounds, []

    def measure(self, job: Job, pure: bool) -> tuple[float, float]:
        """Seconds, and peak megabytes."""
        case, workload, size = job
        path = self.folder / f"{workload.__name__}-{size}.jsonl"
        if not path.exists():
            workloads.write(path, workload(size))
        command = [sys.executable, Path(__file__).with_name("cases.py"), case, str(size), path]
        environment = os.environ | {"PYRSISTENT_NO_C_EXTENSION": "1"} if pure else None
        seconds, peak = subprocess.check_output(command, env=environment).split()
        return float(seconds), float(peak)

    def compare(self, job: Job, baseline: Job, pure: bool) -> tuple[float, float, float]:
        """The median ratio, seconds and peak. Speed drifts, so each run stands between two baselines."""
        rounds, before = [], self.measure(baseline, pure)[0]
        for _ in range(self.rounds):
            (seconds, peak), after = self.measure(job, pure), self.measure(baseline, pure)[0]
            rounds.append((seconds * 2 / (before + after), seconds, peak))
            before = after
        return sorted(rounds)[len(rounds) // 2]

    def cell(self, title: str, value: float, bound: float | None) -> str:
        if bound and value > bound:
            self.missed.append(f"{title}: {value:.2f}, over {bound}")
        return f"{value:,.0f}" if value >= 100 else f"{value:.2f}"

    def folds(self) -> None:
        print("| Fold | Events | µs an event | × `json.loads` | The same, pure | Bound |" + RULE)
        for title, case, size, bound in FOLDS:
            both = [
                self.compare((case, workloads.usual, size), ("parse", workloads.usual, 100_000), pure)
                for pure in (False, True)
            ]
            ratios = " | ".join(self.cell(title, ratio * 100_000 / size, bound) for ratio, *_ in both)
            print(f"| {title} | {size:,} | {both[0][1] / size * 1e6:,.1f} | {ratios} | {bound or ''} |")

    def shapes(self, shrink: int) -> None:
        print("| Shape | Size | Seconds | × a tenth of it | The same, pure | Peak MB |" + RULE)
        for title, case, workload, full_size in SHAPES:
            size = full_size // shrink
            both = [
                self.compare((case, workload, size), (case, workload, size // 10), pure)
                for pure in (False, True)
            ]
            ratios = " | ".join(self.cell(title, ratio, MAX_GROWTH) for ratio, *_ in both)
            print(f"| {title} | {size:,} | {both[0][1]:.2f} | {ratios} | {both[0][2]:.0f} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of each shape's size, and one run")
    quick = parser.parse_args().quick
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), 1 if quick else 5)
        bench.folds()
        print()
        bench.shapes(10 if quick else 1)
    for miss in bench.missed:
        print(f"missed: {miss}")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
