"""The garden's steps that read git and DNS."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from prefect import task

from memtend.checks import hosts, runner
from memtend.checks.anchors import Reviewed
from memtend.checks.runner import Claims
from memtend.garden.ledger import Ledger
from memtend.garden.run import GardenRun, settled_snapshot
from memtend.git import WorkingTree
from memtend.git.mirror import Mirror, refresh_mirror
from memtend.models import CheckResult
from memtend.stores.base import LoadResult
from memtend.stores.targets import settings_by_repository
from memtend.tasks.policies import CACHED, FRESH, RETRIED


@task(name="fetch", task_run_name="fetch {root.name}", **FRESH, **RETRIED)
def fetch(run: GardenRun, root: Path) -> None:
    refresh_mirror(root, run.mirrors[str(root)])


@task(name="survey", task_run_name="survey repositories", **FRESH)
def survey(run: GardenRun, after: list[Exception | None]) -> GardenRun:
    """A mirror that could not be fetched says so itself, unless the fault was that it cannot be written."""
    surveyed = run.surveyed()
    return replace(surveyed, problems=[*surveyed.problems, *(str(fault) for fault in after if fault)])


@task(name="extract-claims", task_run_name="extract claims", **FRESH)
def extract_claims(run: GardenRun, parts: list[LoadResult]) -> tuple[LoadResult, list[Claims]]:
    loaded = LoadResult.joined(parts)
    return loaded, runner.extract(loaded.memories, settings_by_repository(run.targets), run.settings)


@task(name="check-git", task_run_name="check git: {claims.name}", **FRESH, **RETRIED)
def check_git(run: GardenRun, claims: Claims) -> CheckResult:
    if claims.repository is None:
        return CheckResult()
    with Ledger.open(run.ledger) as ledger:
        reviewed, identity = ledger.anchors(), ledger.identity
    tree = settled_snapshot(claims.repository)
    # Reviews are left out of the key. Each comes with the findings that it settles, so a result from
    # before it is as good, and a run that only confirmed memories does not cost the next a walk.
    return _read_history(claims, tree, lambda: reviewed, key=claims.key(identity, tree.state()))


@task(name="read-history", task_run_name="read history: {claims.name}", **CACHED)
def _read_history(
    claims: Claims, tree: WorkingTree | Mirror, reviewed: Callable[[], Reviewed], key: str
) -> CheckResult:
    """The reviews come behind a function, where Prefect does not search them for futures."""
    return runner.check_git(claims, tree, reviewed())


@task(name="check-dns", task_run_name="check DNS", **FRESH)
def check_dns(run: GardenRun, groups: list[Claims]) -> CheckResult:
    return hosts.check_hosts([claim for claims in groups for claim in claims.for_dns], run.settings.nameserver)
