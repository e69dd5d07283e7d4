"""The stores in the user's settings, for `memtend check --store`, which runs no garden."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from memtend.checks.report import CheckReport, check_loaded
from memtend.errors import MemtendError
from memtend.garden.load import load_store
from memtend.garden.run import GardenRun
from memtend.git.mirror import refresh_mirror
from memtend.stores.base import LoadResult


class NamedStores:
    """Some of the user's stores. The Markdown ones are `targets`, to be checked like any other files."""

    def __init__(self, names: Sequence[str], flags: Mapping[str, object]) -> None:
        """Look the names up, and fetch the mirrors that those stores may speak of."""
        self._run = GardenRun.prepare([], None, names, flags, time.time())
        self.targets = self._run.targets
        self._problems = list(self._run.problems)
        for root, url in self._run.mirrors.items():
            try:
                refresh_mirror(Path(root), url)
            except MemtendError as error:
                self._problems.append(str(error))

    def check_records(self, *, stale_only: bool = True) -> CheckReport:
        """Read and check the stores of records."""
        parts = [LoadResult(problems=self._problems), *(load_store(self._run, name) for name in self._run.stores)]
        return check_loaded(LoadResult.joined(parts), self._run.settings, stale_only=stale_only)
