"""Times `memtend check`, with an empty cache, against importing Prefect, which it must beat by half.

Usage: python benchmarks/startup.py REPOSITORY
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

ROUNDS = 9


def seconds(*arguments: str) -> float:
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"XDG_CACHE_HOME": cache}
        command = [sys.executable, *arguments]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode > 1 or "Traceback" in result.stderr:
        sys.exit(result.stderr)
    return time.perf_counter() - start


def main(repository: str) -> None:
    rounds = [
        (seconds("-m", "memtend", "check", repository), seconds("-c", "from prefect import flow"))
        for _ in range(ROUNDS)
    ]
    check, prefect = map(statistics.median, zip(*rounds, strict=True))
    print(f"check {check:.2f} s, importing Prefect {prefect:.2f} s, ratio {check / prefect:.2f} (medians of {ROUNDS})")


if __name__ == "__main__":
    main(*sys.argv[1:])
