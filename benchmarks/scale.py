"""Times `memtend check` on a large made-up repository, and on a tenth of it.

The baseline is memory-gardener's method: three git calls for each cited path, timed on a sample.
Usage: python benchmarks/scale.py [--memories N] [--commits N] [--sample N]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

START = 1_600_000_000


def module(number: int, version: int, function: str = "handle") -> str:
    filler = "".join(f"def step_{number}_{step}(value):\n    return value + {step}\n\n\n" for step in range(20))
    return f"{filler}def {function}_{number}(order):\n    return order.total * {version}\n"


def path_of(number: int) -> str:
    return f"src/package{number % 40}/module{number}.py"


def write(path: str, text: str) -> str:
    return f"M 100644 inline {path}\ndata {len(text)}\n{text}\n"


def changes(memories: int, commits: int) -> Iterator[str]:
    """A file for every two memories. After the notes are written, 5% of files move and 2% of functions are renamed."""
    random, files = Random(1), memories // 2
    yield "".join(write(path_of(number), module(number, 0)) for number in range(files))
    moving, renaming, stable = range(0, files, 20), range(1, files, 50), [n for n in range(files) if n % 10 > 1]
    events = [f"R {path_of(number)} moved/{path_of(number)}\n" for number in moving]
    events += [write(path_of(number), module(number, 0, "process")) for number in renaming]
    later = dict(zip(random.sample(range(commits // 2 + 1, commits), len(events)), events, strict=True))
    for commit in range(1, commits):
        if commit == commits // 2:
            notes = [f"- `handle_{n % files}()` in `{path_of(n % files)}` has rule {n}.\n" for n in range(memories)]
            yield "".join(write(f"memory-bank/{n}.md", "".join(notes[n : n + 100])) for n in range(0, memories, 100))
        else:
            yield later.get(commit) or write(path_of(number := random.choice(stable)), module(number, commit))


def build(root: Path, memories: int, commits: int) -> None:
    header = "commit refs/heads/main\ncommitter bench <bench@example.invalid> {} +0000\ndata 6\nChange\n"
    stream = "".join(header.format(START + 600 * n) + change for n, change in enumerate(changes(memories, commits)))
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", root], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input=stream.encode(), check=True)
    subprocess.run(["git", "reset", "--quiet", "--hard"], cwd=root, check=True)


def check(root: Path, *flags: str) -> tuple[float, float, int]:
    """Seconds, peak megabytes and stale findings, with an empty cache."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "memtend", "check", "--format", "json", *flags]
    with (
        tempfile.TemporaryDirectory() as cache,
        subprocess.Popen(
            command, cwd=root, env=os.environ | {"XDG_CACHE_HOME": cache}, stdout=subprocess.PIPE
        ) as process,
    ):
        assert process.stdout
        report = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    stale = sum(finding["status"] == "stale" for finding in report["findings"])
    return time.perf_counter() - start, usage.ru_maxrss / 1024, stale


def three_calls_each(root: Path, memories: int, commits: int, sample: int) -> float:
    base, start = f"HEAD~{commits // 2 - 1}", time.perf_counter()
    for number in Random(2).sample(range(memories // 2), sample):
        path = path_of(number)
        for call in (
            ["cat-file", "-e", f"HEAD:{path}"],
            ["log", "-1", "--", path],
            ["log", f"{base}..HEAD", "--", path],
        ):
            subprocess.run(["git", *call], cwd=root, capture_output=True, check=False)
    return (time.perf_counter() - start) / sample * memories


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=10_000)
    parser.add_argument("--commits", type=int, default=10_000)
    parser.add_argument("--sample", type=int, default=50)
    parser.add_argument("--keep", type=Path, help="build the repositories here, and keep them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        large, small = (Path(options.keep or folder, name) for name in ("large", "small"))
        build(large, options.memories, options.commits)
        build(small, options.memories // 10, options.commits // 10)
        baseline = three_calls_each(large, options.memories, options.commits, options.sample)
        print(f"three git calls for each path: {baseline:.0f} s")
        for flags in ([], ["--all"]):
            (seconds, megabytes, stale), tenth = (
                sorted(check(root, *flags) for _ in range(3))[1] for root in (large, small)
            )
            print(
                f"check {' '.join(flags):<5} {seconds:.1f} s, {baseline / seconds:.0f} times faster; "
                f"{megabytes:.0f} MB; {seconds / tenth[0]:.1f} times the cost of a tenth; {stale} stale"
            )


if __name__ == "__main__":
    main()
