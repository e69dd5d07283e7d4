"""Measures how cost grows from a usual size to ten times that, and to a hundred times.

Usage: python -m benchmarks.limits

A ratio of 10 is in line with the work. It exits with 1 if one is above 20.
"""

import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from uuid import uuid4

from memtend.audit.items import generate_items, read_items
from memtend.audit.plan import make_plan
from memtend.checks.runner import extract
from memtend.scoring import score
from memtend.secrets import masked
from memtend.settings import Settings
from memtend.stores.markdown.document import Document
from memtend.stores.markdown.writer import plan_write

STEEPEST = 20
REPEATS = 3

Work = Callable[[], object]


def notes(size: int, folder: Path) -> Path:
    lines = (f"- `handle_{n}()` in `src/module{n}.py` uses port {8000 + n}; run `make test{n}`.\n" for n in range(size))
    (folder / "CLAUDE.md").write_text(f"# {uuid4()}\n" + "".join(lines))  # a text seen before is not split again
    return folder / "CLAUDE.md"


def reading(size: int, folder: Path) -> Work:
    file = notes(size, folder)
    return lambda: extract(Document.read(file, str(folder)).memories, {}, Settings())


def editing(size: int, folder: Path) -> Work:
    return partial(plan_write, Document.read(notes(size, folder), None).memories[size // 2], "New words.")


def items(size: int, folder: Path) -> Work:
    (folder / "items.csv").write_text("label,fact\n" + "".join(f"key {n},{n}\n" for n in range(size)))
    return partial(read_items, folder / "items.csv")


def cells(size: int, _: Path) -> Work:
    matrix = {"endpoints": [{"base": "model.invalid", "models": "a"}], "probes": "record", "trials": size}
    plan = make_plan(None, matrix)
    return lambda: list(plan.cells())


def scoring(size: int, _: Path) -> Work:
    facts = generate_items(size, "limits")
    return partial(score, facts, "\n".join(facts))


def masking(size: int, _: Path) -> Work:
    return partial(masked, "+    token = read_token(settings.path)  # never log it\n" * size)


USUAL: dict[str, tuple[int, Callable[[int, Path], Work]]] = {
    "memories split and read for claims": (100, reading),
    "memories in a file that is edited": (100, editing),
    "items read from CSV": (40, items),
    "cells of a matrix": (100, cells),
    "items in a reply that is scored": (10, scoring),
    "lines masked": (200, masking),
}


def cost(prepare: Callable[[], Work]) -> tuple[float, int]:
    """The least CPU time of a few runs, and the peak of bytes allocated."""
    seconds = []
    for _ in range(REPEATS):
        work = prepare()
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    work = prepare()
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak


def main() -> int:
    steepest = 0.0
    for name, (usual, prepare) in USUAL.items():
        with tempfile.TemporaryDirectory() as folder:
            sizes = (usual, usual * 10, usual * 100)
            costs = [(size, *cost(partial(prepare, size, Path(folder).resolve()))) for size in sizes]
        for (small, seconds, peak), (large, more_seconds, higher_peak) in pairwise(costs):
            slower, larger = more_seconds / seconds, higher_peak / peak
            steepest = max(steepest, slower, larger)
            print(f"{name}, {small:,} to {large:,}: time x{slower:.1f} ({more_seconds:.2f} s), memory x{larger:.1f}")
    return int(steepest > STEEPEST)


if __name__ == "__main__":
    sys.exit(main())
