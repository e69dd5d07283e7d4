"""The steps of the garden flow, in the order in which they run. The rest are in reviews.py and pairs.py."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from memtend.checks import code_version, runner
from memtend.checks.hosts import check_hosts
from memtend.checks.runner import Claims
from memtend.clients.webhook import notify_of_garden
from memtend.errors import MemtendError, TransientError
from memtend.garden import apply, proposals
from memtend.garden.due import Search
from memtend.garden.inbox import InboxResult
from memtend.garden.ledger import Ledger
from memtend.garden.load import load_store
from memtend.garden.models import Proposal
from memtend.garden.moves import follow_moves
from memtend.garden.pairs.asking import PairReviews, ask_about_pairs
from memtend.garden.pairs.triage import PairTriage
from memtend.garden.report import GardenReport, make_report
from memtend.garden.run import GardenRun, settled_snapshot
from memtend.garden.takeover import take_over
from memtend.garden.triage import Triage, triage
from memtend.git import WorkingTree
from memtend.git.mirror import Mirror, refresh_mirror
from memtend.models import CheckResult, digest
from memtend.settings import Settings
from memtend.stores.base import MARKDOWN, LoadResult
from memtend.stores.targets import settings_by_repository
from memtend.tasks.artifacts import publish_report, publish_table
from memtend.tasks.steps import kept_from_last_attempt, retry_for, step


@step("fetch", "fetch {root.name}", retried=True)
def fetch_mirror(run: GardenRun, root: Path) -> None:
    """Bring our copy of a remote repository up to date."""
    refresh_mirror(root, run.mirrors[str(root)])


@step("survey", "survey repositories")
def survey(run: GardenRun, fetched: list[MemtendError | None]) -> GardenRun:
    """Note the commit at which each repository stands, and which of them cannot be used."""
    surveyed = run.surveyed()
    faults = [str(fault) for fault in fetched if fault]
    return replace(surveyed, problems=[*surveyed.problems, *faults])


@step("collect-answers", "collect answers")
def collect_answers(run: GardenRun) -> InboxResult:
    """Bring the ledger up to date: with repositories that moved, memory-gardener's state, and the inbox's answers."""
    moves = follow_moves(run.home, run.ledger, run.repositories)
    problems = take_over(run)
    with run.open_inbox() as inbox:
        collected = inbox.collect()
    return replace(collected, problems=[*problems, *collected.problems], notices=[*moves, *collected.notices])


@step("apply-decisions", "apply decisions", retried=True)
def apply_decisions(run: GardenRun) -> apply.ApplyResult:
    """Write what a person has decided about this run's stores."""
    if run.dry:
        return apply.ApplyResult()
    files = cache(partial(load_store, run, MARKDOWN))  # read only if there is a decision to place

    def is_ours(proposal: Proposal) -> bool:
        memory = proposal.memory
        return memory.store in run.stores if memory.record else files().covers(memory)

    applied = apply.apply_decisions(run.home, run.settings, is_ours, earlier=kept_from_last_attempt())
    retry_for(applied.transient, keep=applied)
    return applied


@step("load-memories", "load {title}", retried=True)
def load_memories(run: GardenRun, store: str, title: str) -> LoadResult:
    """Read one store's memories."""
    loaded = load_store(run, store)
    retry_for(loaded.transient)
    return loaded


def _settings_for_checks(run: GardenRun) -> tuple[dict[str | None, Settings], Settings]:
    """Each repository's settings and the default, cut down to those of checks, since secrets must not be cached."""
    by_repository = {}
    for root, settings in settings_by_repository(run.targets).items():
        by_repository[root] = Settings(**settings.of_checks())
    return by_repository, Settings(**run.settings.of_checks())


def _claims_key(run: GardenRun, loaded: LoadResult) -> str:
    return digest(code_version(), loaded.memories, _settings_for_checks(run))


# Claims are of many classes, so they are pickled. The key holds the version of the code that defines them.
@step("extract-claims", "extract claims", key=_claims_key, serializer="pickle")
def extract_claims(run: GardenRun, loaded: LoadResult) -> list[Claims]:
    """Find what can be checked in each memory, and group that by repository."""
    return runner.extract(loaded.memories, *_settings_for_checks(run))


@step("check-git", "check git: {claims.name}", retried=True)
def check_git(run: GardenRun, claims: Claims) -> CheckResult:
    """Check the claims about one repository against it, as it is now."""
    if claims.repository is None:
        with Ledger.open(run.ledger) as ledger:
            return runner.check_without_repository(claims, ledger.anchors())
    tree = settled_snapshot(claims.repository)
    checked = _read_history(run, claims, tree)
    # What a check looks at outside the repository is not known beforehand, so it cannot be in the key.
    return checked if tree.outside.still_shows(checked.seen) else _read_history.afresh()(run, claims, tree)


def _history_key(run: GardenRun, claims: Claims, tree: WorkingTree | Mirror) -> str:
    # Reviews are left out of the key. Each comes with the findings that it settles, so a result from
    # before it is as good, and a run that only confirmed memories does not cost the next a walk.
    with Ledger.open(run.ledger) as ledger:
        return claims.key(ledger.identity, tree.state())


@step("read-history", "read history: {claims.name}", key=_history_key)
def _read_history(run: GardenRun, claims: Claims, tree: WorkingTree | Mirror) -> CheckResult:
    with Ledger.open(run.ledger) as ledger:
        reviewed = ledger.anchors()
    return runner.check_git(claims, tree, reviewed)


@step("find-due", "find due memories: {claims.name}")
def find_due(run: GardenRun, claims: Claims) -> CheckResult:
    """Find the memories about one repository that a judge should see, although git has nothing against them."""
    return _search_evidence(Search.prepare(run, claims))


@step("search-evidence", "search for evidence: {search.claims.name}", key=lambda search: search.key, retried=True)
def _search_evidence(search: Search) -> CheckResult:
    return search.find_due()


@step("check-dns", "check DNS", retried=True)
def check_dns(run: GardenRun, groups: list[Claims]) -> CheckResult:
    """Look up the hosts that memories cite."""
    claims = []
    for group in groups:
        claims += group.for_dns
    checked = check_hosts(claims, run.settings.nameserver)
    if checked.is_transient:
        retry_for(TransientError(checked.problems[0]))
    return checked


@step("triage", "triage", retried=True)
def triage_findings(
    run: GardenRun,
    loaded: LoadResult,
    groups: list[Claims],
    from_git: list[CheckResult | MemtendError],
    from_dns: CheckResult,
    from_search: list[CheckResult | MemtendError],
) -> Triage:
    """Choose the memories that need a question, and those that a model should see first."""
    checked = from_dns
    for claims, outcome in zip(groups, from_git, strict=True):
        checked += claims.failed(outcome) if isinstance(outcome, MemtendError) else outcome
    checked = runner.in_force(checked, groups)
    for outcome in from_search:
        checked += CheckResult(problems=(str(outcome),)) if isinstance(outcome, MemtendError) else outcome
    return triage(run, loaded, groups, checked)


@step("open-questions", "open questions", retried=True)
def open_questions(
    run: GardenRun,
    loaded: LoadResult,
    triaged: Triage,
    reviews: proposals.Reviews,
    pairs: PairTriage,
    pair_reviews: PairReviews,
) -> proposals.AskResult:
    """Record a proposal in the ledger for each memory, and each pair, that a person should look at."""
    asked = kept_from_last_attempt() or proposals.open_questions(run, loaded, triaged, reviews)
    try:
        return ask_about_pairs(run, loaded, pairs, pair_reviews, asked)
    except TransientError as fault:
        retry_for(fault, keep=asked)  # those questions are saved, and must not be opened twice
        raise


@step("deliver-questions", "deliver questions")
def deliver_questions(run: GardenRun) -> InboxResult:
    """Put the open questions in the inbox, and close those that are settled."""
    with run.open_inbox() as inbox:
        return inbox.deliver()


@step("report", "report", retried=True)
def report(
    run: GardenRun,
    applied: apply.ApplyResult,
    loaded: LoadResult,
    triaged: Triage,
    asked: proposals.AskResult,
    inbox_results: list[InboxResult],
) -> GardenReport:
    """Sum up the run, and tell the webhook."""
    made = make_report(run, applied, loaded, triaged, asked, inbox_results)
    if not run.dry:
        places = [proposal.memory.place for proposal in made.proposals]
        made.problems.extend(notify_of_garden(run.home, run.settings, made.counts, places, made.problems))
    return made


@step("publish", "publish artifacts")
def publish(report: GardenReport) -> None:
    """Show the report, the questions and the writes in the Prefect UI."""
    publish_report("garden", report.summary, report.problems, report.notices)
    opened = "a real run would open; this dry run opened none" if report.dry_run else "this run opened"
    publish_table("garden-questions", f"The questions that {opened}", report.question_rows())
    publish_table("garden-writes", "The writes since the last report", report.write_rows())
