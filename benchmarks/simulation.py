"""Days of limits, prompts and crashes through the real supervisor. It stops at any broken invariant.

python -m benchmarks.simulation [--days 10000] [--seed 0]
"""

import argparse
import contextlib
import os
import tempfile
import time

from tests.simulation.days import simulate

_MEMORY_DISK = "/dev/shm"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    parent = _MEMORY_DISK if os.path.isdir(_MEMORY_DISK) else None
    with tempfile.TemporaryDirectory(dir=parent) as folder, contextlib.chdir(folder):
        os.environ.update(CHANGEOVER_STATE_HOME=folder, CHANGEOVER_CONFIG_HOME=folder)
        counts = simulate(options.days, options.seed)
    for event, count in sorted(counts.items()):
        print(f"{count:>9,}  {event}")
    print(f"{options.days:,} days in {time.process_time():.0f} s of CPU, and every invariant held.")


if __name__ == "__main__":
    main()
