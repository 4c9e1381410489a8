"""`python case.py ROUNDS [MODULE.CASE SIZE FILE]…` times the cases alternately in this one process.

A case is a function that takes a recording and its size, does its set-up, and returns the work to be timed.
The output is the lowest CPU time of each case in seconds, and then the process's peak memory in MB.
"""

import gc
import importlib
import math
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

Work = Callable[[], object]

SHORTEST = 0.1


def peak_megabytes() -> float:
    # On Linux `ru_maxrss` starts at the parent process's peak.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def clock() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(work: Work) -> float:
    """Quick work is repeated, so that the clock can measure it."""
    gc.collect()  # Otherwise the work pays for collecting the set-up's garbage.
    start, times = clock(), 0
    while not times or clock() - start < SHORTEST:
        work()
        times += 1
    return (clock() - start) / times


if __name__ == "__main__":
    rounds, *words = sys.argv[1:]
    works = []
    for case, size, path in zip(words[::3], words[1::3], words[2::3], strict=True):
        module, name = case.split(".")
        works.append(getattr(importlib.import_module(module), name)(Path(path), int(size)))
    gc.freeze()  # One case's set-up must not slow another's collections.
    best = [math.inf] * len(works)
    for _ in range(int(rounds)):
        best = [min(earlier, timed(work)) for earlier, work in zip(best, works, strict=True)]
    print(*best, peak_megabytes())
