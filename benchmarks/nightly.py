"""Times a garden of many memories on a running Prefect server: first, unchanged, and against its parts.

Usage: python -m benchmarks.nightly [--memories N] [--commits N] [--repeats N]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.scale import build
from tests.support.serving import serving

EMPTY_FLOW = "from prefect import flow\nflow(lambda: None, name='empty')()"


def seconds(*command: object, **variables: str) -> float:
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, command)], env=os.environ | variables, capture_output=True)
    if done.returncode not in (0, 1):  # `check` exits 1 for what it finds
        sys.exit(done.stderr.decode())
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=5000)
    parser.add_argument("--commits", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "large")
        build(root, given.memories, given.commits)
        os.environ.update(MEMTEND_HOME=f"{folder}/home", MEMTEND_CONFIG=f"{folder}/empty.toml")
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        Path(os.environ["MEMTEND_CONFIG"]).touch()
        with serving(root, "--cron", "0 0 29 2 *", log=subprocess.DEVNULL) as service:
            prefect = {"PREFECT_API_URL": f"{service.prefect}/api", "PREFECT_HOME": folder, "DO_NOT_TRACK": "1"}
            seconds("-c", EMPTY_FLOW, **prefect)  # the server's first requests are slow, whoever makes them
            first = seconds("-m", "memtend", "garden", root)
            rounds = [
                (
                    seconds("-m", "memtend", "garden", root),
                    seconds("-c", EMPTY_FLOW, **prefect),
                    seconds("-m", "memtend", "check", "--all", root),
                )
                for _ in range(given.repeats)
            ]
    unchanged, empty, bare = map(statistics.median, zip(*rounds, strict=True))
    outcome = "met" if unchanged <= max(first / 2, 3 * empty) else "missed"
    print(f"first garden {first:.1f} s, check --all {bare:.1f} s: the flow adds {first - bare:.1f} s")
    print(f"unchanged garden {unchanged:.1f} s, empty flow {empty:.1f} s")
    print(f"that is {unchanged / first:.2f} of the first and {unchanged / empty:.2f} empty flows: target {outcome}")


if __name__ == "__main__":
    main()
