"""Runs cases beside their baselines, and remembers the bounds that were missed."""

import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import workloads

Workload = Callable[[int], Iterable[dict]]

RETRIES = 2


class Job(NamedTuple):
    case: str
    traffic: Workload | Path
    size: int = 0


class Result(NamedTuple):
    seconds: list[float]
    peak: float

    @property
    def ratios(self) -> list[float]:
        """Each job's time divided by that of the first job, which is the baseline."""
        return [each / self.seconds[0] for each in self.seconds[1:]]


class Bench:
    def __init__(self, folder: Path, rounds: int) -> None:
        self.folder, self.rounds, self.missed = folder, rounds, []

    def run(self, *jobs: Job, rounds: int | None = None) -> Result:
        words = [str(word) for job in jobs for word in (job.case, job.size, self._file(job))]
        command = [sys.executable, Path(__file__).with_name("case.py"), str(rounds or self.rounds), *words]
        *seconds, peak = map(float, subprocess.check_output(command).split())
        return Result(seconds, peak)

    def bounded(
        self, title: str, jobs: Sequence[Job], bounds: Sequence[float], rounds: int | None = None
    ) -> Result:
        """Note any ratio that is over its bound. A busy machine can spoil a run, so try again first."""
        for _ in range(1 + RETRIES):
            result = self.run(*jobs, rounds=rounds)
            over = [
                f"{ratio:.1f} is over {bound:.1f}"
                for ratio, bound in zip(result.ratios, bounds, strict=False)
                if ratio > bound
            ]
            if not over:
                return result
        self.missed.append(f"{title}: {', '.join(over)}")
        return result

    def _file(self, job: Job) -> Path:
        if isinstance(job.traffic, Path):
            return job.traffic
        path = self.folder / f"{job.traffic.__name__}-{job.size}.jsonl"
        return path if path.exists() else workloads.write(path, job.traffic(job.size))
