"""`python case.py MODULE.CASE SIZE FILE` times one case, in a process of its own.

A case takes a recording and its size, does its set-up, and returns the work to be timed.
"""

import gc
import importlib
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

Work = Callable[[], object]


def peak_megabytes() -> float:
    # On Linux `ru_maxrss` starts at the parent's figure.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


if __name__ == "__main__":
    module, name = sys.argv[1].split(".")
    work = getattr(importlib.import_module(module), name)(Path(sys.argv[3]), int(sys.argv[2]))
    gc.collect()  # Or the set-up is billed to the work.
    start = time.process_time()
    result = work()
    print(time.process_time() - start, peak_megabytes())
