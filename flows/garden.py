"""The garden flow."""

import time
from pathlib import Path

from prefect import allow_failure, flow
from prefect.runtime import flow_run

from memtend.clients.webhook import told_of_failure
from memtend.flows.outcome import FLOW, ending
from memtend.garden.report import GardenReport
from memtend.garden.run import GardenRun
from memtend.garden.status import recorded
from memtend.home import Home
from memtend.secrets import masked
from memtend.tasks import checks
from memtend.tasks import garden as step
from memtend.tasks.dask import require_dask
from memtend.tasks.history import recorded_history
from memtend.tasks.housekeeping import prune
from memtend.tasks.policies import unlinked
from memtend.tasks.reviews import review_memories
from memtend.text import plain


def _run_name() -> str:
    given = flow_run.parameters
    subject = _subject(given.get("paths") or [], given.get("stores") or [])
    return f"garden {subject}{' (dry run)' * bool(given.get('dry_run'))}"


def _subject(paths: list[str], stores: list[str]) -> str:
    return ", ".join([*(Path(path).name for path in paths), *stores])[:100] or "every store"


@flow(name="garden", flow_run_name=_run_name, **FLOW)
def garden(
    paths: list[str] | None = None,
    repo: str | None = None,
    base: str | None = None,
    model: str | None = None,
    host_suffixes: list[str] | None = None,
    nameserver: str | None = None,
    dry_run: bool = False,
    exclude: list[str] | None = None,
    stores: list[str] | None = None,
    scheduler: str | None = None,
) -> GardenReport:
    """Apply what was decided, check every memory, and ask about those that have gone stale.

    Args:
        paths: Absolute paths of repositories, folders of notes or files. With none, every store in memtend.toml.
        repo: The repository that notes kept outside it speak of.
        base: An OpenAI-compatible server, to review doubtful memories. Its key is read from the environment.
        model: The model to ask there.
        host_suffixes: Cited hosts under these are looked up.
        nameserver: The resolver to ask, as HOST:PORT.
        dry_run: Report what would be asked; apply and record nothing.
        exclude: Memory files to leave out, as in .gitignore.
        stores: Names of stores in memtend.toml.
        scheduler: A Dask scheduler, whose workers call the model.
    """
    flags = {"base": base, "model": model, "host_suffixes": host_suffixes, "nameserver": nameserver}
    flags |= {"exclude": exclude, "scheduler": scheduler}
    with (
        recorded_history(),
        told_of_failure("garden", quiet=dry_run),
        Home.open().garden_lock(),
        recorded(Home.open(), _subject(paths or [], stores or []), is_dry=dry_run) as status,
        GardenRun.prepare(paths or [], repo, stores or [], flags, time.time(), is_unattended=True).started(
            dry=dry_run
        ) as run,
    ):
        if run.endpoint and run.settings.scheduler:
            require_dask()
        fetched = [checks.fetch.submit(run, Path(root)) for root in run.mirrors]
        run = checks.survey(run, after=allow_failure(fetched), wait_for=[])
        shared = unlinked(run)
        heard = step.collect_answers(shared, wait_for=[run])
        applied = step.apply_decisions(shared, after=heard)
        parts = [step.load_store(shared, name, title, after=applied) for name, title in run.titles.items()]
        loaded, groups = checks.extract_claims(shared, parts)

        from_git = [checks.check_git.submit(shared, claims, wait_for=[loaded], return_state=False) for claims in groups]
        from_dns = checks.check_dns.submit(shared, groups)
        sorted_out = step.sort_findings(
            shared, unlinked(loaded), unlinked(groups), allow_failure(from_git), from_dns, wait_for=[]
        )

        reviews = review_memories(run, sorted_out)
        asked = step.open_questions(shared, unlinked(loaded), sorted_out, reviews)
        told = step.deliver_questions(shared, after=asked)
        report = step.report(shared, *map(unlinked, (applied, loaded, sorted_out, asked, heard)), told, wait_for=[])
        prune(unlinked(run.settings), after=report.counts)
        status.problems, status.warnings, status.behind_cap = report.problems, report.warnings, report.behind_cap
    return ending(report, plain(masked(" ".join([report.summary, *report.warnings]))), report.problems)
