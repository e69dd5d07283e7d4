"""Reads the stores in the user's settings for `memtend check --store`, which runs no garden."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from memtend.checks.report import CheckReport, check_loaded
from memtend.errors import MemtendError
from memtend.garden.load import load_store
from memtend.garden.run import GardenRun
from memtend.git.mirror import refresh_mirror
from memtend.stores.base import LoadResult
from memtend.stores.targets import Target


def check_stores(
    names: Sequence[str], flags: Mapping[str, object], *, stale_only: bool = True
) -> tuple[CheckReport, list[Target]]:
    """Check the stores of records among those named.

    The Markdown stores come back as targets, to be checked like any other files.
    """
    run = GardenRun.prepare([], None, names, flags, time.time())
    problems = list(run.problems)
    for root, url in run.mirrors.items():
        try:
            refresh_mirror(Path(root), url)
        except MemtendError as error:
            problems.append(str(error))
    parts = [LoadResult(problems=problems), *(load_store(run, name) for name in run.stores)]
    return check_loaded(LoadResult.joined(parts), run.settings, stale_only=stale_only), run.targets
