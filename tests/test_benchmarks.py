"""Every table of the benchmarks can be printed. Nothing is timed here."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

# Each case does its work once, on a small input, and a process of its own keeps its changes from the others.
_SMALL = """
import importlib, sys
from pathlib import Path
import measuring, run

class Once(measuring.Bench):
    def run(self, *jobs, rounds=None):
        for job in (job._replace(size=min(job.size, 200)) for job in jobs):
            if job.case.startswith("containers."):
                super().run(job, rounds=1)
            else:
                module, name = job.case.split(".")
                getattr(importlib.import_module(module), name)(self._file(job), job.size)()
        return measuring.Result([1.0] + [float(sys.argv[3])] * (len(jobs) - 1), 1.0)

run.RECORDINGS = 40
bench = Once(Path(sys.argv[1]), 1)
getattr(run, sys.argv[2])(bench, 1, [])
sys.exit(bool(bench.missed))
"""


def table(name, folder, ratio):
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1] / "benchmarks")}
    command = [sys.executable, "-c", _SMALL, folder, name, str(ratio)]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("name", ["traffic", "live", "shapes", "folders", "alternatives"])
def test_each_case_runs(name, tmp_path):
    done = table(name, tmp_path, ratio=0.1)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("\n| ") > 3


def test_a_ratio_past_its_bound_is_a_miss(tmp_path):
    done = table("live", tmp_path, ratio=50)
    assert (done.returncode, done.stderr) == (1, "")
