"""Every check, in the order that a garden would meet them."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from memtend.doctor.agents import check_agents
from memtend.doctor.model import check_model
from memtend.doctor.prefect import check_prefect
from memtend.doctor.result import Diagnosis, diagnose
from memtend.doctor.services import check_dns, check_inbox, check_scheduler
from memtend.doctor.settings import check_home, check_ledger, check_settings, usable_settings
from memtend.doctor.sources import SourceChecks, check_git
from memtend.errors import MemtendError
from memtend.home import Home


def examine(
    paths: Sequence[str], repo: str | None, stores: Sequence[str], flags: Mapping[str, object]
) -> Iterator[Diagnosis]:
    """Yield each diagnosis as it is made. The arguments are those of a garden."""
    settings, faults = usable_settings(flags)
    yield from diagnose("settings", check_settings(faults))
    yield from diagnose("home", check_home())
    with ExitStack() as stack:
        try:
            home = Home.open()
        except MemtendError:  # reported above; an empty one lets the rest be checked
            home = Home(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        else:
            yield from diagnose("ledger", check_ledger(home))
        yield from diagnose("git", check_git())
        sources = SourceChecks(home, settings, flags, settings_are_valid=not faults)
        yield from sources.check(paths, repo, stores)
        yield from check_agents(sources.roots)
        yield from diagnose("inbox", check_inbox(home, settings))
        yield from diagnose("dns", check_dns(settings, sources.memories))
        yield from check_model(home, settings)
        yield from diagnose("prefect", check_prefect(home))
        yield from diagnose("dask", check_scheduler(settings.scheduler))
