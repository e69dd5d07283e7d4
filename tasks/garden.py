"""The steps of the garden flow."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from prefect import task

from memtend.checks import host, runner
from memtend.checks.anchors import Reviewed
from memtend.checks.runner import Claims
from memtend.errors import MemtendError
from memtend.findings import Checked
from memtend.garden import applying, asking, triage
from memtend.garden.report import GardenReport, make_report
from memtend.garden.run import Run, settled_tip
from memtend.inboxes import Exchange, open_inbox
from memtend.judge.case import Case, Judgement
from memtend.judge.review import review
from memtend.ledger import Ledger
from memtend.llm import Endpoint, ModelRefused, ModelUnreachable
from memtend.memory import Memory
from memtend.progress import progress
from memtend.repository import WorkingTree
from memtend.repository.mirror import Mirror, refresh_mirror, snapshot_of
from memtend.stores.base import Loaded
from memtend.stores.loading import load
from memtend.stores.markdown import loading as markdown
from memtend.targets import settings_by_repository
from memtend.tasks.policies import CACHED, FRESH, RETRIED, result_or_fault


@task(name="fetch", task_run_name="fetch {root.name}", **FRESH, **RETRIED)
def fetch(run: Run, root: Path) -> None:
    refresh_mirror(root, run.mirrors[str(root)])


def survey(run: Run) -> Run:
    """A mirror that could not be fetched says so itself, to whatever reads it."""
    for future in [fetch.submit(run, Path(root)) for root in run.mirrors]:
        result_or_fault(future.result)
    return run.surveyed()


@task(name="collect-answers", **FRESH)
def collect_answers(run: Run) -> Exchange:
    problems: list[str] = []
    if run.settings.take_over:
        from memtend.gardener.takeover import take_over

        problems = take_over(run)
    with open_inbox(run.home, {} if run.dry else run.settings.inbox) as inbox:
        heard = inbox.collect()
    return replace(heard, problems=[*problems, *heard.problems])


@task(name="apply-decisions", **FRESH)
def apply_decisions(run: Run, after: Exchange) -> applying.Applied:
    if run.dry:
        return applying.Applied()
    files = cache(partial(markdown.load, run.targets))  # read only if there is a decision to place

    def is_ours(memory: Memory) -> bool:
        return memory.store in run.stores if memory.record else files().covers(memory)

    return applying.apply_decisions(run.home, run.settings, within=is_ours)


@task(name="load-memories", **FRESH, **RETRIED)
def load_memories(run: Run, after: applying.Applied) -> Loaded:
    return load(run)


@task(name="extract-claims", **FRESH)
def extract_claims(run: Run, loaded: Loaded) -> list[Claims]:
    return runner.extract(loaded.memories, settings_by_repository(run.targets), run.settings)


@task(name="check-git", task_run_name="check git: {claims.name}", **FRESH, **RETRIED)
def check_git(run: Run, claims: Claims) -> Checked:
    if claims.repository is None:
        return Checked()
    with Ledger.open(run.ledger) as ledger:
        reviewed, identity = ledger.anchors(), ledger.identity
    settled_tip(claims.repository)
    tree = snapshot_of(Path(claims.repository))
    # Reviews are left out of the key. Each comes with the findings that it settles, so a result from
    # before it is as good, and a run that only confirmed memories does not cost the next a walk.
    return _read_history(claims, tree, reviewed, key=claims.key(identity, tree.state()))


@task(name="read-history", task_run_name="read history: {claims.name}", **CACHED)
def _read_history(claims: Claims, tree: WorkingTree | Mirror, reviewed: Reviewed, key: str) -> Checked:
    return runner.check_git(claims, tree, reviewed)


@task(name="check-dns", **FRESH)
def check_dns(run: Run, groups: list[Claims]) -> Checked:
    return host.check_hosts([claim for claims in groups for claim in claims.for_dns], run.settings.nameserver)


@task(name="triage", **FRESH, **RETRIED)
def sort_findings(run: Run, loaded: Loaded, groups: list[Claims], checked: Checked) -> triage.Triage:
    return triage.triage(run, loaded, groups, checked)


@task(name="review-memory", task_run_name="review {case.memory.place}", **CACHED, **RETRIED)
def review_memory(case: Case, endpoint: Endpoint, key: str) -> Judgement:
    return review(case, endpoint)


def review_memories(run: Run, cases: list[Case]) -> asking.Reviews:
    """One at a time, since a local model has one pair of hands."""
    reviews: dict[str, Judgement | MemtendError] = {}
    if run.endpoint is None:
        return reviews
    with progress("Reviewing memories", len(cases)) as show:
        for case in cases:
            outcome = result_or_fault(partial(review_memory, case, run.endpoint, key=case.key(run.endpoint)))
            reviews[case.memory.id] = outcome
            show(len(reviews))
            if isinstance(outcome, ModelUnreachable | ModelRefused):  # the rest would fare no better
                return {case.memory.id: outcome for case in cases} | reviews
    return reviews


@task(name="open-questions", **FRESH, **RETRIED)
def open_questions(run: Run, loaded: Loaded, sorted_out: triage.Triage, reviews: asking.Reviews) -> asking.Asked:
    return asking.open_questions(run, loaded, sorted_out, reviews)


@task(name="deliver-questions", **FRESH)
def deliver_questions(run: Run, after: asking.Asked) -> Exchange:
    with open_inbox(run.home, {} if run.dry else run.settings.inbox) as inbox:
        return inbox.deliver()


@task(name="report", **FRESH, **RETRIED)
def report(
    run: Run,
    applied: applying.Applied,
    loaded: Loaded,
    sorted_out: triage.Triage,
    asked: asking.Asked,
    exchanges: list[Exchange],
) -> GardenReport:
    return make_report(run, applied, loaded, sorted_out, asked, exchanges)
