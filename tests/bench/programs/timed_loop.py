"""Times the loop of one of the benchmark's Python programs, and reports as `setup.h` does."""

import resource
import sys
import time


def run(device, step):
    """Calls `step` once to warm up, and then as often as the first argument says."""
    count = int(sys.argv[1])
    step()
    start = time.monotonic_ns()
    for _ in range(count):
        step()
    each = (time.monotonic_ns() - start) / count
    print(device, each, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, sep="\n")
