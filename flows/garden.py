"""The garden flow."""

import time
from pathlib import Path

from prefect import flow
from prefect.runtime import flow_run

from memtend.flows.lifecycle import FLOW, ending, running
from memtend.garden.report import GardenReport
from memtend.garden.run import GardenRun
from memtend.garden.status import record_status
from memtend.home import Home
from memtend.secrets import masked
from memtend.stores.base import LoadResult
from memtend.tasks import garden as tasks
from memtend.tasks.dask import require_dask
from memtend.tasks.housekeeping import prune
from memtend.tasks.pairs import choose_pairs, review_pairs
from memtend.tasks.reviews import review_memories
from memtend.tasks.steps import outcomes
from memtend.text import plain


def run_steps(run: GardenRun) -> GardenReport:
    """The garden's graph. The crash tests run this same function, and kill it at every write."""
    fetches = [tasks.fetch_mirror.submit(run, Path(root)) for root in run.mirrors]
    run = tasks.survey(run, outcomes(fetches))

    collected = tasks.collect_answers(run)
    applied = tasks.apply_decisions(run)

    loaded = LoadResult.joined(tasks.load_memories(run, store, title) for store, title in run.titles.items())
    groups = tasks.extract_claims(run, loaded)
    from_git = [tasks.check_git.submit(run, claims) for claims in groups]
    from_dns = tasks.check_dns.submit(run, groups)
    from_search = [tasks.find_due.submit(run, claims) for claims in groups if run.searches and claims.repository]
    triaged = tasks.triage_findings(run, loaded, groups, outcomes(from_git), from_dns.result(), outcomes(from_search))
    pairs = choose_pairs(run, loaded, triaged)

    reviews = review_memories(run, triaged)
    pair_reviews = review_pairs(run, pairs, reviews)
    asked = tasks.open_questions(run, loaded, triaged, reviews, pairs, pair_reviews)
    delivered = tasks.deliver_questions(run)
    return tasks.report(run, applied, loaded, triaged, asked, [collected, delivered])


def _run_name() -> str:
    given = flow_run.parameters
    name = f"garden {_subject(given.get('paths') or [], given.get('stores') or [], given.get('all_projects'))}"
    return f"{name} (dry run)" if given.get("dry_run") else name


def _subject(paths: list[str], stores: list[str], all_projects: bool | None) -> str:
    names = (["all projects"] if all_projects else []) + [Path(path).name for path in paths] + stores
    return ", ".join(names)[:100] or "every store"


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
    all_projects: bool = False,
    reply_tokens: int | None = None,
    reasoning_effort: str | None = None,
    review_all: bool = False,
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
        all_projects: Also every repository that agents have worked in, found at each run, and the user-level files.
        reply_tokens: The longest reply that the model may give, reasoning included.
        reasoning_effort: How hard a reasoning model thinks, such as low or high.
        review_all: Have every memory reviewed once, over as many runs as that takes.
    """
    paths, stores, home = paths or [], stores or [], Home.open()
    flags: dict[str, object] = {"base": base, "model": model, "scheduler": scheduler}
    flags |= {"exclude": exclude, "host_suffixes": host_suffixes, "nameserver": nameserver}
    flags |= {"reply_tokens": reply_tokens, "reasoning_effort": reasoning_effort}
    with (
        running("garden", quiet=dry_run),
        home.garden_lock(),
        record_status(home, _subject(paths, stores, all_projects), is_dry=dry_run) as status,
    ):
        prepared = GardenRun.prepare(
            paths,
            repo,
            stores,
            flags,
            time.time(),
            all_projects=all_projects,
            review_all=review_all,
            is_unattended=True,
        )
        if prepared.judge and prepared.settings.scheduler:
            require_dask()
        with prepared.started(dry=dry_run) as run:
            report = run_steps(run)
            tasks.publish(report)
            prune(run.settings)
        status.problems, status.warnings, status.behind_cap = report.problems, report.warnings, report.behind_cap
        status.confirmations = report.confirmations
    summary = " ".join([report.summary, *report.warnings])
    return ending(report, plain(masked(summary)), report.problems)
