"""Prints the benchmark tables, and exits 1 if a bound is missed. Figures are best CPU times."""

import argparse
import functools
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
    ("Stepping with changed ids, events", "stepping", workloads.usual, 1_000_000),
    ("Text export, events", "text_export", workloads.usual, 1_000_000),
    ("JSON export, events", "json_export", workloads.usual, 1_000_000),
]
FOLDS = [
    ("`json.loads` loop", "parse", 100_000, None),
    ("`replay(read(path))`", "fast_fold", 100_000, 1.5),
    ("`reduce`, step by step", "step_by_step", 100_000, 3.0),
    ("The official SDK's `SessionAccumulator`", "sdk", 1_000, None),
]


class Bench:
    def __init__(self, folder: Path, runs: int) -> None:
        self.folder, self.runs, self.missed = folder, runs, []

    def measure(
        self, case: str, workload: Callable[[int], Iterable[dict]], size: int, pure: bool
    ) -> tuple[float, float]:
        """Seconds, and peak megabytes."""
        path = self.folder / f"{workload.__name__}-{size}.jsonl"
        if not path.exists():
            workloads.write(path, workload(size))
        command = [sys.executable, Path(__file__).with_name("cases.py"), case, str(size), path]
        environment = os.environ | {"PYRSISTENT_NO_C_EXTENSION": "1"} if pure else None
        runs = (subprocess.check_output(command, env=environment).split() for _ in range(self.runs))
        return min((float(seconds), float(peak)) for seconds, peak in runs)

    def ratio(self, title: str, value: float, bound: float | None) -> str:
        if bound and value > bound:
            self.missed.append(f"{title}: {value:.2f}, over {bound}")
        return f"{value:,.0f}" if value >= 100 else f"{value:.2f}"

    def folds(self) -> None:
        print("| Fold | Events | µs an event | × baseline | × baseline, pure | Bound |" + RULE)
        cost = functools.cache(
            lambda case, size, pure: self.measure(case, workloads.usual, size, pure)[0] / size
        )
        for title, case, size, bound in FOLDS:
            ratios = [
                self.ratio(title, cost(case, size, pure) / cost("parse", 100_000, pure), bound)
                for pure in (False, True)
            ]
            micro = cost(case, size, False) * 1e6
            print(f"| {title} | {size:,} | {micro:,.1f} | {' | '.join(ratios)} | {bound or ''} |")

    def shapes(self, shrink: int) -> None:
        print("| Shape | Size | Seconds | × a tenth | × a tenth, pure | Peak MB |" + RULE)
        for title, case, workload, full_size in SHAPES:
            size = full_size // shrink
            pairs = [
                [self.measure(case, workload, n, pure) for n in (size // 10, size)] for pure in (False, True)
            ]
            growth = [self.ratio(title, large[0] / small[0], MAX_GROWTH) for small, large in pairs]
            seconds, peak = pairs[0][1]
            print(f"| {title} | {size:,} | {seconds:.2f} | {' | '.join(growth)} | {peak:.0f} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of each shape's size, and one run")
    quick = parser.parse_args().quick
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), 1 if quick else 3)
        bench.folds()
        print()
        bench.shapes(10 if quick else 1)
    for miss in bench.missed:
        print(f"missed: {miss}")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
